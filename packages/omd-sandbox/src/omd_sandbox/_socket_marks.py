"""Reads the mark that the broker puts on each TCP socket made in a sandbox. Linux only."""

import os
import socket
import struct
from ipaddress import IPv4Address, IPv6Address

from ._runner import seccomp, socket_list
from ._runner.mark import SOCKET_MARK

Address = tuple[IPv4Address | IPv6Address, int]

# From <linux/inet_diag.h>.
_ALL_STATES, _ANY_COOKIE, _DESCRIPTION, _OPTIONS = 0xFFFFFFFF, b"\xff" * 8, 72, 22
_MARK_BYTE, _MARK_BIT = 1, 2


def is_sandboxed_socket(local: Address, remote: Address, inode: int) -> bool:
    """Whether the TCP socket with these ends was made in a sandbox. True if it cannot be found."""
    return _has_mark(local, remote, inode) is not False


def marks_sockets() -> bool:
    """Whether this kernel lets sandboxes mark their sockets, and shows the mark."""
    try:
        with socket.create_server(("127.0.0.1", 0)) as trial:
            trial.setsockopt(*SOCKET_MARK, 1)
            ends = (IPv4Address("127.0.0.1"), trial.getsockname()[1]), (IPv4Address(0), 0)
            is_shown = _has_mark(*ends, os.fstat(trial.fileno()).st_ino)
    except OSError:
        return False
    return bool(is_shown) and seccomp.broker_possible()


def _has_mark(local: Address, remote: Address, inode: int) -> bool | None:
    family = socket.AF_INET if local[0].version == 4 else socket.AF_INET6
    request = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, _ALL_STATES)
    request += struct.pack("!HH16s16s4x", local[1], remote[1], local[0].packed, remote[0].packed)
    for found, attributes in socket_list.ask(request + _ANY_COOKIE, _DESCRIPTION):
        if struct.unpack("=I", found[-4:])[0] == inode and _OPTIONS in attributes:
            return bool(attributes[_OPTIONS][_MARK_BYTE] & _MARK_BIT)
    return None
