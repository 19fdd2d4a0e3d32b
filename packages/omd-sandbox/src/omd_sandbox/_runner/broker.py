"""Makes the calls that neither Landlock nor mounts can judge, on the command's behalf.

A seccomp filter hands them over. The broker reads a call's arguments once, checks them and makes
the call itself, so the command cannot change them in between. It is confined like the command.
"""

import _thread
import errno
import fcntl
import os
import select
import struct

from . import calls, linux, seccomp, supervisor
from .caller import Caller
from .files import Files, LeaveToKernel, Opened
from .judge import Judge
from .metadata import Metadata
from .rules import Rules
from .sockets import Connection, Sockets
from .veil import Veil

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    from typing import Any
else:
    import _socket as socket  # The public module takes ten times as long to import.

_RECEIVE, _ANSWER, _ADD_DESCRIPTOR, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_CONTINUE, _SAME_PROCESSOR = 1, 1
_DENIED = (errno.EACCES, errno.EROFS, errno.EPERM)


def start(rules: Rules, scratch: list[str], veil: Veil | None = None) -> bool:
    """Fork, and return in the child whether it has a broker. That is the parent, until it ends."""
    linux.prctl(linux.SET_DUMPABLE, 0)
    ours, theirs = socket.socketpair()
    child = supervisor.fork(adopt_orphans=False)
    if child:
        theirs.close()
        supervisor.exit_like(_serve(Judge(rules, scratch, veil), ours, child))
    ours.close()
    if (listener := seccomp.listen(rules, veiled=bool(veil))) is not None:
        theirs.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))])
        os.close(listener)
    theirs.close()
    return listener is not None


def _serve(judge: Judge, ours: socket.socket, child: int) -> int:
    judge.adopt_streams()
    # The command alone decides when its pipes close. Nothing else may take these numbers.
    nothing = os.open(os.devnull, os.O_RDONLY)
    for stream in (0, 1):
        os.dup2(nothing, stream)
    os.umask(0)
    sent = ours.recvmsg(1, socket.CMSG_SPACE(4))[1]
    code = _Broker(judge, struct.unpack("i", sent[0][2])[0] if sent else None).serve(child)
    judge.install_drafts()
    if judge.veil:
        judge.veil.clear()
    judge.explain_held_back()
    if code:
        judge.explain_failure()
    return code


class _Broker:
    def __init__(self, judge: Judge, listener: int | None) -> None:
        self._judge, self._listener = judge, -1 if listener is None else listener
        makers: dict[type[Files | Metadata | Sockets], list[calls.Call]] = {
            Files: [*calls.OPENS, *calls.NAMES],
            Metadata: calls.METADATA,
            Sockets: [calls.SOCKET, calls.BIND, calls.CONNECT],
        }
        self._calls = {
            number: (kind, call)
            for kind, made in makers.items()
            for number, call in calls.here(made).items()
        }

    def serve(self, child: int) -> int:
        """Answer calls until ``child`` ends, and return its exit code."""
        endings, waiting = linux.child_endings(), select.poll()
        waiting.register(endings, select.POLLIN)
        if self._listener >= 0:
            waiting.register(self._listener, select.POLLIN)
            self._control(_SET_FLAGS, _SAME_PROCESSOR)  # Quicker, from Linux 6.6 on.
        while True:
            for descriptor, event in waiting.poll():
                if descriptor == endings:
                    os.read(endings, 128)
                    if (code := supervisor.reap().get(child)) is not None:
                        return code
                elif event & select.POLLIN:
                    self._answer_one()
                elif event & select.POLLHUP:
                    waiting.unregister(descriptor)

    def _answer_one(self) -> None:
        notification = bytearray(_NOTIFICATION.size)
        if not self._control(_RECEIVE, notification):
            return
        ticket, thread, _, number, _, _, *registers = _NOTIFICATION.unpack(notification)
        self._judge.install_drafts()
        caller = Caller(thread)
        kind, (name, shape) = self._calls[number]
        arguments: list[Any] = [registers[int(at)] if isinstance(at, str) else at for at in shape]
        if name == "open" and self._judge.is_plain_open(caller, *arguments[:3]):
            caller.close()
            self._answer(ticket, 0, 0, _CONTINUE)
            return
        worker = kind(self._judge, caller)
        opened, error, flags = None, 0, 0
        try:
            opened = getattr(worker, name)(*arguments)
            if self._judge.veil:
                self._judge.veil.adopt(worker.touched)
        except LeaveToKernel:
            flags = _CONTINUE
        except OSError as failure:
            error = failure.errno or errno.EIO
            for place in worker.touched if error in _DENIED else ():
                self._judge.note_denied_write(place, error)
        except (ValueError, OverflowError, RecursionError, IndexError, struct.error):
            error = errno.EINVAL
        finally:
            caller.close()
        if opened is None:
            self._answer(ticket, 0, error, flags)
        elif isinstance(opened, Connection):
            _thread.start_new_thread(self._connect, (ticket, opened))
        elif opened.waiting:
            _thread.start_new_thread(self._open_fifo, (ticket, opened))
        else:
            self._hand_over(ticket, opened)

    def _connect(self, ticket: int, connection: Connection) -> None:
        try:
            connection.make()
        except OSError as failure:
            self._answer(ticket, 0, failure.errno or errno.EIO)
        else:
            self._answer(ticket, 0, 0)

    def _open_fifo(self, ticket: int, fifo: Opened) -> None:
        """Open a FIFO for the caller. This blocks until a later call opens the other end."""
        try:
            descriptor = os.open(f"/proc/self/fd/{fifo.descriptor}", fifo.flags)
        except OSError as failure:
            self._answer(ticket, 0, failure.errno or errno.EIO)
        else:
            self._hand_over(ticket, Opened(descriptor, fifo.flags))
        os.close(fifo.descriptor)

    def _hand_over(self, ticket: int, opened: Opened) -> None:
        request = struct.pack("QIIII", ticket, 0, opened.descriptor, 0, opened.flags & os.O_CLOEXEC)
        number, error = 0, 0
        try:
            number = fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, bytearray(request))
        except OSError as failure:
            error = failure.errno or errno.EIO
        # Before the caller goes on: a program cannot start while anyone has it open for writing.
        os.close(opened.descriptor)
        self._answer(ticket, number, error)

    def _answer(self, ticket: int, value: int, error: int, flags: int = 0) -> None:
        self._control(_ANSWER, bytearray(struct.pack("QqiI", ticket, value, -error, flags)))

    def _control(self, request: int, argument: bytearray | int) -> bool:
        try:
            fcntl.ioctl(self._listener, request, argument)
        except OSError:  # The caller was killed or interrupted meanwhile.
            return False
        return True
