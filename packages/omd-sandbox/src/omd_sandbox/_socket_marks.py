"""Reads the mark that the broker puts on each TCP socket made in a sandbox. Linux only."""

import os
import socket
import struct
from ipaddress import IPv4Address, IPv6Address

from ._runner import seccomp
from ._runner.mark import SOCKET_MARK

Address = tuple[IPv4Address | IPv6Address, int]

# From <linux/sock_diag.h> and <linux/inet_diag.h>.
_SOCK_DIAG, _BY_FAMILY, _REQUEST, _ALL_STATES = 4, 20, 1, 0xFFFFFFFF
_ANY_COOKIE = b"\xff" * 8
_INODE_AT, _ATTRIBUTES_AT, _OPTIONS = 84, 88, 22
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
    request += _ANY_COOKIE
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHH8x", 16 + len(request), _BY_FAMILY, _REQUEST) + request)
        reply = kernel.recv(8192)
    is_found = struct.unpack_from("=H", reply, 4)[0] == _BY_FAMILY
    at = _ATTRIBUTES_AT
    while is_found and at < len(reply) and struct.unpack_from("=I", reply, _INODE_AT)[0] == inode:
        size, kind = struct.unpack_from("=HH", reply, at)
        if kind == _OPTIONS:
            return bool(reply[at + 4 + _MARK_BYTE] & _MARK_BIT)
        at += size + 3 & ~3
    return None
