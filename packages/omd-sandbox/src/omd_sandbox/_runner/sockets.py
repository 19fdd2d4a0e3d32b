"""Keeps a caller from the Unix sockets of programs outside, and marks its TCP sockets.

A daemon does what it is asked with its own rights, and takes its socket's mode for a password.
"""

import errno
import os
import select
import struct

from . import linux
from .caller import Caller, Place, failure, signed
from .calls import HERE
from .files import LeaveToKernel, Opened
from .git_files import GitFiles
from .judge import Judge
from .mark import SOCKET_MARK

_AF_UNIX, _MAX_ADDRESS = b"\1\0", 128
_TCP, _SCTP = 6, 132
_SOL_SOCKET, _SO_TYPE = 1, 3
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


class OwnNames:
    """The abstract names that the command has bound. Once it lets go, anyone can take one."""

    def __init__(self) -> None:
        self._inodes: dict[tuple[bytes, bytes], int] = {}
        self._open = select.epoll()  # It forgets a socket when the last holder closes it.
        self.asked_for: set[bytes] = set()

    def add(self, socket: int) -> None:
        name, size = bytes(bytearray(_MAX_ADDRESS)), struct.pack("i", _MAX_ADDRESS)
        linux.call("getsockname", socket, name, size)
        name = name[: struct.unpack("i", size)[0]]
        if name.startswith(_AF_UNIX + b"\0"):
            self.asked_for.add(name)
            self._inodes[name, _type_of(socket)] = os.fstat(socket).st_ino
            self._open.register(socket, 0)

    def holds(self, name: bytes, client: int) -> bool:
        with open(f"/proc/self/fdinfo/{self._open.fileno()}", "rb") as listing:
            return b" ino:%x " % self._inodes.get((name, _type_of(client)), -1) in listing.read()


class Sockets:
    """Makes socket calls for a caller. Arguments are its registers."""

    def __init__(self, judge: Judge, caller: Caller, own: OwnNames) -> None:
        self._judge, self._caller, self._own = judge, caller, own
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
            GitFiles(self._judge, caller).before_bind(caller.place(HERE, path, follow=False))
            if path.startswith("/proc/self/"):
                named = _AF_UNIX + os.fsencode(caller.proc + path.removeprefix("/proc/self"))
        try:
            own = self._borrow(socket)
        except LeaveToKernel:
            self._own.asked_for.add(named)
            raise
        os.fchdir(caller.descriptor(HERE))
        os.umask(0o777 & ~caller.without_umask(0o777))
        try:
            linux.call("bind", own, named, len(named))
        finally:
            os.umask(0)
        self._own.add(own)

    def connect(self, socket: int, address: int, size: int) -> Connection:
        """Unless Landlock checks it again, the broker connects, so the address cannot change."""
        checked_again = self._judge.landlock_guards_sockets
        try:
            named = self._caller.read(address, min(size & 0xFFFF, _MAX_ADDRESS))
        except PermissionError:  # It has made its memory unreadable.
            if checked_again:
                raise LeaveToKernel from None
            raise
        file, abstract = None, named.startswith(_AF_UNIX + b"\0")
        if path := _path_in(named):
            file = self._judge.require_connectable(self._caller, path)
        elif abstract:
            name = "@" + os.fsdecode(named[3:].rstrip(b"\0"))
            if name in self._judge.rules.sockets:
                return Connection(self._borrow(socket), named)
            if named not in self._own.asked_for:
                self._judge.note_denied_socket(name)
                # As if nobody listened: X11's clients then try the socket file.
                raise failure(errno.ECONNREFUSED)
        if checked_again:
            raise LeaveToKernel
        own = self._borrow(socket)
        if abstract and not self._own.holds(named, own):
            raise failure(errno.ECONNREFUSED)
        return Connection(own, named, file)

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


def _type_of(socket: int) -> bytes:
    """Each type of socket has abstract names of its own."""
    kind = bytes(bytearray(4))
    linux.call("getsockopt", socket, _SOL_SOCKET, _SO_TYPE, kind, struct.pack("i", 4))
    return kind
