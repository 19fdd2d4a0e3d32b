"""The Linux calls that Python does not wrap."""

import ctypes
import os
import struct

SET_PARENT_DEATH_SIGNAL, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVILEGES = 1, 36, 38
SET_DUMPABLE = 4
_SIGCHLD = 17
LANDLOCK_CREATE, LANDLOCK_ADD, LANDLOCK_RESTRICT = 444, 445, 446
# The Landlock versions that brought renames, truncation, scopes and Unix socket files.
RENAMES_SINCE, TRUNCATE_SINCE, SCOPES_SINCE, SOCKET_FILES_SINCE = 2, 3, 6, 9

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}({arguments[0]!r}): {os.strerror(number)}")
    return result


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    call("prctl", option, first, second, 0, 0)


def add_filter(program: bytes, flags: int = 0) -> int:
    """Put this process under a seccomp filter. Some flags make the result a descriptor."""
    prctl(SET_NO_NEW_PRIVILEGES, 1)
    buffer = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    return call("syscall", 277 if _on_arm() else 317, 1, flags, header)


def rename_call() -> int:
    """The number of renameat2, which older C libraries lack."""
    return 276 if _on_arm() else 316


def child_endings() -> int:
    """A descriptor that becomes readable when a child ends. SIGCHLD must be blocked."""
    return call("signalfd", -1, struct.pack("16Q", 1 << _SIGCHLD - 1, *[0] * 15), 0)


def _on_arm() -> bool:
    return os.uname().machine == "aarch64"


def landlock_version() -> int:
    try:
        return call("syscall", LANDLOCK_CREATE, 0, 0, 1)
    except OSError:
        return 0
