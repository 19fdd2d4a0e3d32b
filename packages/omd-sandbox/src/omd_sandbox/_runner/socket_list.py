"""Asks the kernel about sockets, as ``ss`` does. The layouts are those of <linux/sock_diag.h>."""

import os
import struct

from . import linux

_NETLINK, _RAW, _SOCK_DIAG = 16, 3, 4
_BY_FAMILY, _REQUEST, _EVERY_MATCH = 20, 1, 0x300
_HEADER = struct.Struct("=IHH8x")


def ask(request: bytes, fixed: int, *, every: bool = False) -> list[tuple[bytes, dict[int, bytes]]]:
    """The first ``fixed`` bytes of each socket's description, and its attributes by number."""
    found: list[tuple[bytes, dict[int, bytes]]] = []
    kernel = linux.call("socket", _NETLINK, _RAW | os.O_CLOEXEC, _SOCK_DIAG)
    with open(kernel, "r+b", buffering=0) as channel:
        flags = _REQUEST | (_EVERY_MATCH if every else 0)
        channel.write(_HEADER.pack(_HEADER.size + len(request), _BY_FAMILY, flags) + request)
        while every or not found:
            for kind, body in _parts(channel.read(1 << 16), _HEADER):
                if kind != _BY_FAMILY:  # The end, or an error.
                    return found
                found.append((body[:fixed], dict(_parts(body[fixed:], struct.Struct("=HH")))))
    return found


def _parts(data: bytes, header: struct.Struct) -> list[tuple[int, bytes]]:
    parts, at = [], 0
    while at < len(data):
        size, kind, *_ = header.unpack_from(data, at)
        parts.append((kind, data[at + header.size : at + size]))
        at += size + 3 & ~3
    return parts
