"""Keeps a caller from the Unix sockets of programs outside, and marks its TCP sockets.

A daemon does what it is asked with its own rights, and takes its socket's mode for a password.
"""

import errno
import os
import struct

from . import SHARED_MEMORY, linux, socket_list
from .caller import Caller, Place, failure, signed
from .calls import HERE
from .files import LeaveToKernel, Opened
from .git_files import GitFiles
from .judge import Judge
from .mark import SOCKET_MARK
from .rules import within

_AF_UNIX, _MAX_ADDRESS = b"\1\0", 128
_TCP, _SCTP = 6, 132
_SOL_SOCKET, _SO_TYPE, _SO_RCVBUF, _DATAGRAM, _LISTENING = 1, 3, 8, 2, 10
# A Unix socket makes no use of its receive buffer, so this size can say "bound in a sandbox".
_OWN_SIZE = 0x6F6D
# From <linux/unix_diag.h>: every Unix socket, with its name and its buffers.
_LIST_ALL, _NAME, _BUFFERS = struct.pack("=B3xI4xI8x", 1, 0xFFFFFFFF, 0x21), 0, 5
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438


class Connection:
    """A ``connect`` that may block. It owns its descriptors."""

    def __init__(self, socket: int, address: bytes, file: int | None = None) -> None:
        self._held = [os.dup(each) for each in (socket, file) if each is not None]
        self._address = address if file is None else _AF_UNIX + b"/proc/self/fd/%d" % self._held[1]

    def make(self) -> None:
        try:
            linux.call("connect", self._held[0], self._address, len(self._address))
        finally:
            for descriptor in self._held:
                os.close(descriptor)


class Sockets:
    """Makes socket calls for a caller. Arguments are its registers."""

    def __init__(self, judge: Judge, caller: Caller) -> None:
        self._judge, self._caller = judge, caller
        self.touched: list[Place] = []

    def socket(self, family: int, kind: int, protocol: int) -> Opened:
        """A TCP socket with the mark by which the web server knows it, wherever it is hidden."""
        if self._has_own_network():
            raise LeaveToKernel
        if signed(protocol) not in (0, _TCP, _SCTP):  # MPTCP connects through unmarked sockets.
            raise failure(errno.EPROTONOSUPPORT)
        made = linux.call("socket", signed(family), signed(kind), signed(protocol))
        try:
            linux.call("setsockopt", made, *SOCKET_MARK, struct.pack("i", 1), 4)
        except OSError as error:
            if error.errno != errno.ENOPROTOOPT:  # Which omd reports at start.
                os.close(made)
                raise
        return Opened(made, signed(kind))

    def bind(self, socket: int, address: int, size: int) -> None:
        """Bind a socket after checking its path: Git accepts a socket file in place of a folder."""
        caller = self._caller
        named = caller.read(address, min(size & 0xFFFF, _MAX_ADDRESS))
        if path := _path_in(named):
            place = caller.place(HERE, path, follow=False)
            GitFiles(self._judge, caller).before_bind(place)
            self.touched += [] if place.status else [place]
            if path.startswith("/proc/self/"):
                named = _AF_UNIX + os.fsencode(caller.proc + path.removeprefix("/proc/self"))
        try:
            own = self._borrow(socket)
        except LeaveToKernel:
            self._judge.bound_by_kernel.add(named)
            raise
        os.fchdir(caller.descriptor(HERE))
        os.umask(0o777 & ~caller.without_umask(0o777))
        try:
            linux.call("bind", own, named, len(named))
        finally:
            os.umask(0)
        if named.startswith(_AF_UNIX) and not path:
            linux.call("setsockopt", own, _SOL_SOCKET, _SO_RCVBUF, struct.pack("i", _OWN_SIZE), 4)

    def connect(self, socket: int, address: int, size: int) -> Connection:
        """Unless Landlock checks it again, the broker connects, so the address cannot change."""
        checked_again = self._judge.landlock_guards_sockets
        try:
            named = self._caller.read(address, min(size & 0xFFFF, _MAX_ADDRESS))
        except PermissionError:  # It has made its memory unreadable.
            if checked_again:
                raise LeaveToKernel from None
            raise
        file = None
        if path := _path_in(named):
            file = self._judge.require_connectable(self._caller, path)
        elif named.startswith(_AF_UNIX + b"\0") and named not in self._judge.bound_by_kernel:
            return self._to_abstract(socket, named)
        # Behind the veil, Landlock would refuse even the command's own socket.
        if checked_again and not (self._judge.veil and within(path, SHARED_MEMORY)):
            raise LeaveToKernel
        return Connection(self._borrow(socket), named, file)

    def _to_abstract(self, socket: int, address: bytes) -> Connection:
        """Landlock would refuse one that another of the agent's commands has bound."""
        name = "@" + os.fsdecode(address[3:].rstrip(b"\0"))
        if name not in self._judge.rules.sockets:
            is_own = _bound_in_sandbox(address[2:])
            if not all(is_own.values()):
                self._judge.note_denied_socket(name)
            # Each type of socket has abstract names of its own.
            if not (any(is_own.values()) and is_own.get(_type_of(self._borrow(socket)))):
                # As if nobody listened: X11's clients then try the socket file.
                raise failure(errno.ECONNREFUSED)
        return Connection(self._borrow(socket), address)

    def _borrow(self, socket: int) -> int:
        try:
            return self._caller.keep(borrow(int(self._caller.status(b"Tgid")), signed(socket)))
        except OSError:
            if can_borrow():
                raise
            raise LeaveToKernel from None

    def _has_own_network(self) -> bool:
        try:
            return os.readlink(f"{self._caller.proc}/ns/net") != os.readlink("/proc/self/ns/net")
        except OSError:
            return False


def borrow(pid: int, descriptor: int) -> int:
    process = linux.call("syscall", _PIDFD_OPEN, pid, 0)
    try:
        return linux.call("syscall", _PIDFD_GETFD, process, descriptor, 0)
    finally:
        os.close(process)


def can_borrow() -> bool:
    """Containers often forbid taking another process's descriptor."""
    try:
        os.close(borrow(os.getpid(), -1))
    except OSError as error:
        return error.errno == errno.EBADF
    return True


def _path_in(address: bytes) -> str:
    return os.fsdecode(address[2:].partition(b"\0")[0]) if address.startswith(_AF_UNIX) else ""


def _type_of(socket: int) -> int:
    kind = bytes(bytearray(4))
    linux.call("getsockopt", socket, _SOL_SOCKET, _SO_TYPE, kind, struct.pack("i", 4))
    return int.from_bytes(kind, "little")


def _bound_in_sandbox(name: bytes) -> dict[int, bool]:
    """For each type of socket that serves this abstract name, whether a broker bound it."""
    return {
        found[1]: struct.unpack_from("=4xI", attributes[_BUFFERS])[0] == 2 * _OWN_SIZE
        for found, attributes in socket_list.ask(_LIST_ALL, 16, every=True)
        if attributes.get(_NAME) == name and (found[1] == _DATAGRAM or found[2] == _LISTENING)
    }
