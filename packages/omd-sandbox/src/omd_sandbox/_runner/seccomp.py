"""A system-call filter for what neither mounts nor Landlock can forbid."""

import errno
import os
import struct

from .rules import Rules

# The audit code of each architecture, and its column in _NUMBERS.
ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_NUMBERS = {
    "ioctl": (16, 29),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "clone": (56, 220),
    "clone3": (435, 435),
    "fork": (57, None),
    "vfork": (58, None),
    "io_uring_setup": (425, 425),
    "truncate": (76, 45),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
}
# Changing a file's mode, owner, times or attributes, which Landlock does not govern.
_METADATA = (
    (90, 91, 92, 93, 94, 132, 188, 189, 190, 197, 198, 199, 235, 260, 261, 268, 280, 452, 463, 466),
    (5, 6, 7, 14, 15, 16, 52, 53, 54, 55, 88, 452, 463, 466),
)
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
_CLONE_THREAD, _SOCKET_TYPE, _SOCK_STREAM = 0x10000, 0xF, 1


def program(rules: Rules, *, no_metadata: bool = False, no_truncate: bool = False) -> bytes:
    """The filter as classic BPF."""
    architecture, column = ARCHITECTURES[os.uname().machine]
    number = {name: numbers[column] for name, numbers in _NUMBERS.items()}
    steps = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, architecture, then=1),
        _step(_RETURN, _FAIL | errno.ENOSYS),
        _step(_LOAD, _NUMBER),
        _step(_IF_AT_LEAST, _X32_CALLS, otherwise=1),
        _step(_RETURN, _FAIL | errno.ENOSYS),
        # Both type into a terminal as if the user had.
        _refuse_if(number["ioctl"], 1, 0xFFFFFFFF, _TIOCSTI),
        _refuse_if(number["ioctl"], 1, 0xFFFFFFFF, _TIOCLINUX),
        # A ring makes calls that no filter sees.
        _refuse(number["io_uring_setup"], errno.ENOSYS),
    ]
    if not rules.network:
        # Event loops need a stream pair; a datagram pair could send to any address.
        pair = _refuse_if(number["socketpair"], 1, _SOCKET_TYPE, _SOCK_STREAM, equal=False)
        steps += [_refuse(number["socket"]), pair]
    if not rules.subprocesses:
        # The flags of clone3 are out of a filter's sight; without it the C library uses clone.
        steps += [_refuse(number["fork"]), _refuse(number["vfork"])]
        steps += [_refuse(number["clone3"], errno.ENOSYS)]
        steps += [_refuse_if(number["clone"], 0, _CLONE_THREAD, 0)]
    if no_metadata:
        steps += map(_refuse, _METADATA[column])
    if no_truncate:
        steps += [_refuse(number["truncate"]), _refuse(number["openat2"], errno.ENOSYS)]
        for name, flags in (("open", 1), ("openat", 2)):
            steps += [_refuse_if(number[name], flags, os.O_ACCMODE | os.O_TRUNC, os.O_TRUNC)]
    return b"".join([*steps, _step(_RETURN, _ALLOW)])


def _step(code: int, value: int, then: int = 0, otherwise: int = 0) -> bytes:
    return struct.pack("HBBI", code, then, otherwise, value)


def _refuse(call: int | None, error: int = errno.EPERM) -> bytes:
    if call is None:
        return b""
    return _step(_IF_EQUAL, call, otherwise=1) + _step(_RETURN, _FAIL | error)


def _refuse_if(call: int | None, argument: int, mask: int, value: int, equal: bool = True) -> bytes:
    if call is None:
        return b""
    return (
        _step(_IF_EQUAL, call, otherwise=5)
        + _step(_LOAD, _ARGUMENTS + 8 * argument)
        + _step(_AND, mask)
        + _step(_IF_EQUAL, value, then=not equal, otherwise=equal)
        + _step(_RETURN, _FAIL | errno.EPERM)
        + _step(_LOAD, _NUMBER)
    )
