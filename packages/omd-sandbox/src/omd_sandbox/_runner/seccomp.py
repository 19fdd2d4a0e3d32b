"""A system-call filter for what neither mounts nor Landlock can forbid."""

import errno
import os
import struct

from . import calls
from .mark import SOCKET_MARK
from .rules import Rules

# The audit code of each architecture, and its column in _NUMBERS.
ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_NUMBERS = {
    "ioctl": (16, 29),
    "socket": (41, 198),
    "setsockopt": (54, 208),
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
    "landlock_create_ruleset": (444, 444),
}
_UNSEEN_BY_BROKER = ("openat2", "io_uring_setup", "landlock_create_ruleset")
# Newer ways to change attributes. Programs fall back to the calls that the broker knows.
_NEW_METADATA = (463, 466, 469)
_SET_FLAGS_AND_VERSIONS = (0x40086602, 0x40046602, 0x401C5820, 0x40087602, 0x40806685)
# A new mount would show a guarded file under another path.
_MOUNTS = ((165, 155, 428, 429, 430, 432, 433, 467), (40, 41, 428, 429, 430, 432, 433, 467))
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _FAIL, _TO_BROKER = 0x7FFF0000, 0x00050000, 0x7FC00000
_NEW_LISTENER, _NO_INTERRUPTS = 8, 32
_X32_CALLS = 0x40000000
_TIOCSTI, _TIOCLINUX, _TIOCGPTPEER = 0x5412, 0x541C, 0x5441
# The mask leaves out the one bit in which SOCK_SEQPACKET differs from SOCK_STREAM.
_CLONE_THREAD, _SOCKET_TYPE, _SOCK_STREAM = 0x10000, 0xB, 1
_AF_INET, _AF_INET6, _AF_SMC = 2, 10, 43


def program(rules: Rules, *, no_metadata: bool = False, no_truncate: bool = False) -> bytes:
    """The filter as classic BPF."""
    number = _numbers()
    steps = [
        *_this_architecture_only(),
        # Both type into a terminal as if the user had.
        _refuse_if(number["ioctl"], 1, 0xFFFFFFFF, _TIOCSTI),
        _refuse_if(number["ioctl"], 1, 0xFFFFFFFF, _TIOCLINUX),
        # io_uring makes system calls that no filter sees.
        _refuse(number["io_uring_setup"], errno.ENOSYS),
    ]
    if not rules.network:
        # Event loops and Rust need a connected pair; a datagram pair could send to any address.
        pair = _refuse_if(number["socketpair"], 1, _SOCKET_TYPE, _SOCK_STREAM, equal=False)
        steps += [_refuse(number["socket"]), pair]
    if not rules.subprocesses:
        # The flags of clone3 are out of a filter's sight; without it the C library uses clone.
        steps += [_refuse(number["fork"]), _refuse(number["vfork"])]
        steps += [_refuse(number["clone3"], errno.ENOSYS)]
        steps += [_refuse_if(number["clone"], 0, _CLONE_THREAD, 0)]
    if no_metadata:
        steps += [*map(_refuse, calls.here(calls.METADATA)), *_no_other_metadata()]
    if no_truncate:
        steps += [_refuse(number["truncate"]), _refuse(number["openat2"], errno.ENOSYS)]
        for name, flags in (("open", 1), ("openat", 2)):
            steps += [_refuse_if(number[name], flags, os.O_ACCMODE | os.O_TRUNC, os.O_TRUNC)]
    return b"".join([*steps, _step(_RETURN, _ALLOW)])


def listen(rules: Rules, *, veiled: bool = False) -> int | None:
    """Hand this process's calls to whoever gets the descriptor; ``None`` if the kernel cannot."""
    from . import linux

    if not _can_hand_over():
        return None
    for flags in (_NEW_LISTENER | _NO_INTERRUPTS, _NEW_LISTENER):
        try:
            return linux.add_filter(_brokered(rules, veiled), flags)
        except OSError as error:
            # A process has one broker at most. Inside another sandbox, that one's stays in charge.
            if error.errno not in (errno.EINVAL, errno.EBUSY):
                raise
    return None


def broker_possible() -> bool:
    """Whether a broker would work here. A filter binds one thread, so a spare one tries it."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as spare:
        listener = spare.submit(listen, Rules([])).result()
    if listener is not None:
        os.close(listener)
    return listener is not None


def _can_hand_over() -> bool:
    """Whether a broker can run: it needs Linux 5.9 and to read its own children's memory."""
    major, minor = (int(part) for part in os.uname().release.replace("-", ".").split(".")[:2])
    try:
        with open("/proc/sys/kernel/yama/ptrace_scope", "rb") as setting:
            return (major, minor) >= (5, 9) and int(setting.read()) < 2
    except OSError:
        return (major, minor) >= (5, 9)


def _brokered(rules: Rules, veiled: bool) -> bytes:
    number, column = _numbers(), ARCHITECTURES[os.uname().machine][1]
    steps = [*_this_architecture_only(), *_no_other_metadata(), *map(_refuse, _MOUNTS[column])]
    handed_over = calls.METADATA
    if rules.guards_sockets:
        handed_over = [*handed_over, calls.BIND, calls.CONNECT]
        steps += _marked_sockets()
    if rules.guards_files or (veiled and rules.temp):
        handed_over = [*handed_over, calls.BIND, *calls.NAMES]
    if rules.guards_files or veiled:
        for call, (_, shape) in calls.here(calls.OPENS).items():
            reads = veiled or bool(rules.globs)
            steps.append(_open_in_broker(call, int(shape[2] or 0), reads=reads, folders=veiled))
    if rules.guards_files:
        # These include Landlock's calls, since new rules would not bind the broker.
        steps += [_refuse(number[name], errno.ENOSYS) for name in _UNSEEN_BY_BROKER]
        # The C library then opens a new terminal by its name, which the broker can judge.
        steps.append(_refuse_if(number["ioctl"], 1, 0xFFFFFFFF, _TIOCGPTPEER))
    for call in calls.here(handed_over):
        steps.append(_step(_IF_EQUAL, call, otherwise=1) + _step(_RETURN, _TO_BROKER))
    return b"".join([*steps, _step(_RETURN, _ALLOW)])


def _marked_sockets() -> list[bytes]:
    """The broker makes every TCP socket, and its mark cannot be taken off."""
    number, everything = _numbers(), 0xFFFFFFFF
    level, option = SOCKET_MARK
    unmarking = (1, everything, level), (2, everything, option)
    return [
        *(
            _when(number["socket"], _TO_BROKER, (0, everything, family), (1, 0xF, _SOCK_STREAM))
            for family in (_AF_INET, _AF_INET6)
        ),
        _when(number["setsockopt"], _FAIL | errno.ENOPROTOOPT, *unmarking),
        # It connects through a TCP socket that the kernel makes.
        _when(number["socket"], _FAIL | errno.EAFNOSUPPORT, (0, everything, _AF_SMC)),
    ]


def _when(call: int | None, verdict: int, *conditions: tuple[int, int, int]) -> bytes:
    """Give ``verdict`` if each of these arguments, under its mask, has its value."""
    assert call is not None
    steps = _step(_RETURN, verdict)
    for argument, mask, value in conditions:
        test = _step(_IF_EQUAL, value, otherwise=len(steps) // 8)
        steps = _step(_LOAD, _ARGUMENTS + 8 * argument) + _step(_AND, mask) + test + steps
    steps += _step(_LOAD, _NUMBER)
    return _step(_IF_EQUAL, call, otherwise=len(steps) // 8) + steps


def _open_in_broker(call: int, flags: int, *, reads: bool, folders: bool) -> bytes:
    return (
        _step(_IF_EQUAL, call, otherwise=6)
        + _step(_LOAD, _ARGUMENTS + 8 * flags)
        + _step(_IF_ANY, os.O_PATH, then=3)
        + _step(_IF_ANY, calls.WRITING, then=1)
        + _step(_IF_ANY, os.O_DIRECTORY, then=not folders, otherwise=not reads)
        + _step(_RETURN, _TO_BROKER)
        + _step(_RETURN, _ALLOW)
    )


def _no_other_metadata() -> list[bytes]:
    ioctl = _numbers()["ioctl"]
    return [
        *(_refuse(call, errno.ENOSYS) for call in _NEW_METADATA),
        *(_refuse_if(ioctl, 1, 0xFFFFFFFF, request) for request in _SET_FLAGS_AND_VERSIONS),
    ]


def _numbers() -> dict[str, int | None]:
    column = ARCHITECTURES[os.uname().machine][1]
    return {name: numbers[column] for name, numbers in _NUMBERS.items()}


def _this_architecture_only() -> list[bytes]:
    return [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, ARCHITECTURES[os.uname().machine][0], then=1),
        _step(_RETURN, _FAIL | errno.ENOSYS),
        _step(_LOAD, _NUMBER),
        _step(_IF_AT_LEAST, _X32_CALLS, otherwise=1),
        _step(_RETURN, _FAIL | errno.ENOSYS),
    ]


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
