"""Confines this process with Landlock, whose rules can only add access."""

import os
import stat
import struct

from . import DEVICES, PROCESSES, SHARED_MEMORY, linux, seccomp
from .backends import cannot_protect
from .rules import FILE_CAPABILITIES, Rules, Unenforceable, hold, outermost, within

_EXECUTE, _WRITE_FILE, _READ_FILE, _LIST = 1, 1 << 1, 1 << 2, 1 << 3
_MAKE_DEVICES = 1 << 6 | 1 << 11
_REFER, _TRUNCATE, _DEVICE_IOCTL, _CONNECT = 1 << 13, 1 << 14, 1 << 15, 1 << 16
_READ = _EXECUTE | _READ_FILE | _LIST | _CONNECT
_WRITE = (1 << 17) - 1 & ~_MAKE_DEVICES
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _DEVICE_IOCTL | _CONNECT
# The number of access rights, by the Landlock version that introduced the last of them.
_RIGHTS_SINCE = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
_OWN_ABSTRACT_SOCKETS, _OWN_SIGNALS = 1, 2


def restrict(rules: Rules, temp: str) -> None:
    """Confine this process. A writer goes on in a child, and the parent is its broker."""
    if exposed := rules.inside_writable():
        raise Unenforceable(cannot_protect(exposed[0]))
    version = linux.landlock_version()
    known = _known_rights(version)
    scopes = _OWN_ABSTRACT_SOCKETS | _OWN_SIGNALS if version >= linux.SCOPES_SINCE else 0
    scratch = _scratch(rules, temp)
    writes = [(path, _WRITE) for path in (*rules.write, *scratch, *(f"/dev/{n}" for n in DEVICES))]
    hidden = [*rules.hide, "/dev"]
    grants = [*_reads(rules, hidden), *_connects(rules, hidden), *writes]
    withheld = list(filter(_shows_too_much, grants)) if rules.needs_veil else []
    ruleset = _ruleset(known, scopes, [grant for grant in grants if grant not in withheld], rules)
    linux.prctl(linux.SET_NO_NEW_PRIVILEGES, 1)
    if os.geteuid() == 0:
        _drop_capabilities()
    writing = bool(rules.write or temp)
    no_truncate = version < linux.TRUNCATE_SINCE
    program = seccomp.program(rules, no_metadata=not writing, no_truncate=no_truncate)
    # Landlock does not govern modes, owners, times and attributes, so any writer needs a broker.
    if rules.has_landlock_broker:
        from . import broker
        from .veil import Veil

        folders = [path for path, access in withheld if access == _LIST]
        folders += ["/dev"] * rules.reads_everything
        veil = Veil(rules, folders, shared_memory=SHARED_MEMORY in scratch) if withheld else None
        terminals = [("/dev/ptmx", _WRITE), ("/dev/pts", _WRITE)]
        enforce(_ruleset(known & ~_READ & ~_DEVICE_IOCTL, 0, [*writes, *terminals], rules))
        if not broker.start(rules, scratch, veil):
            for path, access in withheld:
                _allow(ruleset, path, access & known, rules.exact)
    enforce(ruleset)
    linux.add_filter(program)
    linux.prctl(linux.SET_DUMPABLE, 1)  # So that the broker can list folders for a standby.


def beyond_mounts(rules: Rules, scratch: list[str]) -> int | None:
    """A ruleset for ``enforce`` inside bubblewrap; ``None`` if the kernel has none to offer.

    No mount covers an abstract socket, and one on a file falls off when the file is saved anew.
    """
    if (version := linux.landlock_version()) < linux.RENAMES_SINCE:
        return None
    handled = _known_rights(version) & (_READ_FILE | _REFER | _CONNECT)
    scopes = _OWN_ABSTRACT_SOCKETS if rules.guards_sockets and version >= linux.SCOPES_SINCE else 0
    writes = [(path, _WRITE) for path in (*rules.write, *scratch, "/dev", "/proc")]
    reads = _reads(rules, rules.hide) if rules.reads_everything else [("/", _READ_FILE)]
    return _ruleset(handled, scopes, [*reads, *_connects(rules, rules.hide), *writes], rules)


def _shows_too_much(grant: tuple[str, int]) -> bool:
    """The right to list a folder reaches into the hidden ones below it."""
    return grant[1] == _LIST or grant[0] in (PROCESSES, SHARED_MEMORY)


def _known_rights(version: int) -> int:
    return (1 << max(count for since, count in _RIGHTS_SINCE.items() if since <= version)) - 1


def _reads(rules: Rules, hidden: list[str]) -> list[tuple[str, int]]:
    around = (grant for path in rules.read for grant in _read_around(path, hidden))
    return [(path, access & ~_CONNECT) for path, access in around]


def _connects(rules: Rules, hidden: list[str]) -> list[tuple[str, int]]:
    places = rules.sockets if rules.guards_sockets else rules.read
    shown = (path for path in places if path[0] == "/" and rules.readable(path))
    around = (grant for path in shown for grant in _read_around(path, hidden))
    return [(path, _CONNECT) for path, access in around if access & _CONNECT]


def _scratch(rules: Rules, temp: str) -> list[str]:
    guarded = [*rules.hide, *rules.protect]
    # Semaphores live there; without them Python's multiprocessing fails.
    shared = rules.reads_everything and not any(within(path, SHARED_MEMORY) for path in guarded)
    return [temp, *([SHARED_MEMORY] if shared else [])] if temp else []


def _ruleset(handled: int, scopes: int, grants: list[tuple[str, int]], rules: Rules) -> int:
    attributes = struct.pack("QQQ", handled, 0, scopes)
    ruleset = linux.call("syscall", linux.LANDLOCK_CREATE, attributes, len(attributes), 0)
    for path, access in grants:
        _allow(ruleset, path, access & handled, rules.exact)
    return ruleset


def enforce(ruleset: int) -> None:
    linux.call("syscall", linux.LANDLOCK_RESTRICT, ruleset, 0)
    os.close(ruleset)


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


def _allow(ruleset: int, path: str, access: int, exact: list[str]) -> None:
    try:
        target = hold(path, exact)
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
