"""Confines this process with Landlock, whose rules can only add access."""

import ctypes
import os
import stat
import struct

from . import linux, seccomp
from .backends import cannot_protect
from .rules import FILE_CAPABILITIES, Rules, Unenforceable, outermost, within

_EXECUTE, _WRITE_FILE, _READ_FILE, _LIST = 1, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE, _DEVICE_IOCTL, _CONNECT = 1 << 14, 1 << 15, 1 << 16
_READ = _EXECUTE | _READ_FILE | _LIST | _CONNECT
_WRITE = (1 << 17) - 1 & ~_MAKE_DEVICES
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _DEVICE_IOCTL | _CONNECT
# From which version of Landlock on how many rights exist.
_RIGHTS_SINCE = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
_TRUNCATE_SINCE, _SCOPES_SINCE = 3, 6
_OWN_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_SHARED_MEMORY = "/dev/shm"


def restrict(rules: Rules, temp: str) -> None:
    if exposed := rules.inside_writable():
        raise Unenforceable(cannot_protect(exposed[0]))
    version = linux.landlock_version()
    known = (1 << max(count for since, count in _RIGHTS_SINCE.items() if since <= version)) - 1
    scopes = _OWN_SIGNALS_AND_ABSTRACT_SOCKETS if version >= _SCOPES_SINCE else 0
    attributes = struct.pack("QQQ", known, 0, scopes)
    ruleset = linux.call("syscall", linux.LANDLOCK_CREATE, attributes, len(attributes), 0)
    for path, access in _grants(rules, temp):
        _allow(ruleset, path, access & known)
    linux.prctl(linux.SET_NO_NEW_PRIVILEGES, 1)
    linux.call("syscall", linux.LANDLOCK_RESTRICT, ruleset, 0)
    os.close(ruleset)
    if os.geteuid() == 0:
        _drop_capabilities()
    no_metadata = not rules.write and not temp
    _filter(seccomp.program(rules, no_metadata=no_metadata, no_truncate=version < _TRUNCATE_SINCE))


def _grants(rules: Rules, temp: str) -> list[tuple[str, int]]:
    # Most devices stay shut: the user's terminals are among them.
    hidden = [*rules.hide, "/dev"]
    grants = [grant for path in rules.read for grant in _read_around(path, hidden)]
    writable = [*rules.write, *(f"/dev/{name}" for name in _DEVICES)]
    if temp:
        writable.append(temp)
        guarded = [*rules.hide, *rules.protect]
        # Semaphores live there; without them Python's multiprocessing fails.
        if rules.reads_everything and not any(within(path, _SHARED_MEMORY) for path in guarded):
            writable.append(_SHARED_MEMORY)
    return grants + [(path, _WRITE) for path in writable]


def _read_around(path: str, hidden: list[str]) -> list[tuple[str, int]]:
    """Leave out what is hidden below ``path`` by granting everything beside it."""
    below = outermost([hide for hide in hidden if within(hide, path)])
    if not below:
        return [(path, _READ)]
    if path in below:
        return []
    try:
        names = os.listdir(path)
    except OSError:
        return []
    grants = [(path, _LIST)]
    for name in names:
        grants += _read_around(os.path.join(path, name), below)
    return grants


def _allow(ruleset: int, path: str, access: int) -> None:
    try:
        target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    mode = os.fstat(target).st_mode
    access &= -1 if stat.S_ISDIR(mode) else _FOR_FILES
    if access and not stat.S_ISLNK(mode):
        rule = struct.pack("=Qi", access, target)
        linux.call("syscall", linux.LANDLOCK_ADD, ruleset, 1, rule, 0)
    os.close(target)


def _drop_capabilities() -> None:
    header = struct.pack("Ii", 0x20080522, 0)
    held = bytes(24)
    linux.call("capget", header, held)
    kept = struct.unpack("6I", held)[1] & sum(1 << bit for bit in FILE_CAPABILITIES.values())
    linux.call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))


def _filter(program: bytes) -> None:
    buffer = ctypes.create_string_buffer(program)
    linux.prctl(
        linux.SET_SECCOMP, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    )
