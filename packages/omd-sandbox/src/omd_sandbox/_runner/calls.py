"""The system calls that the broker carries out, each rewritten to its most general form."""

import os

HERE, NO_FOLLOW, REMOVE_FOLDER, FOLLOW, EMPTY_PATH = -100, 0x100, 0x200, 0x400, 0x1000
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CREATE = os.O_CREAT | os.O_WRONLY | os.O_TRUNC

# Numbers on x86-64 and arm64, the method that does the work, and its arguments. A digit in
# quotes is one of the caller's own. A path of None means the descriptor itself.
Call = tuple[int, int | None, str, tuple[str | int | None, ...]]

OPENS: list[Call] = [
    (2, None, "open", (HERE, "0", "1", "2")),
    (257, 56, "open", ("0", "1", "2", "3")),
]
NAMES: list[Call] = [
    (85, None, "open", (HERE, "0", _CREATE, "1")),
    (76, 45, "truncate", ("0", "1")),
    (83, None, "mkdir", (HERE, "0", "1")),
    (258, 34, "mkdir", ("0", "1", "2")),
    (133, None, "mknod", (HERE, "0", "1")),
    (259, 33, "mknod", ("0", "1", "2")),
    (88, None, "symlink", ("0", HERE, "1")),
    (266, 36, "symlink", ("0", "1", "2")),
    (86, None, "link", (HERE, "0", HERE, "1", 0)),
    (265, 37, "link", ("0", "1", "2", "3", "4")),
    (82, None, "rename", (HERE, "0", HERE, "1", 0)),
    (264, 38, "rename", ("0", "1", "2", "3", 0)),
    (316, 276, "rename", ("0", "1", "2", "3", "4")),
    (87, None, "unlink", (HERE, "0", 0)),
    (263, 35, "unlink", ("0", "1", "2")),
]
BIND: Call = (49, 200, "bind", ("0", "1", "2"))
CONNECT: Call = (42, 203, "connect", ("0", "1", "2"))
SOCKET: Call = (41, 198, "socket", ("0", "1", "2"))
METADATA: list[Call] = [
    (90, None, "chmod", (HERE, "0", 0, "1")),
    (91, 52, "chmod", ("0", None, 0, "1")),
    (268, 53, "chmod", ("0", "1", 0, "2")),
    (452, 452, "chmod", ("0", "1", "3", "2")),
    (92, None, "chown", (HERE, "0", 0, "1", "2")),
    (93, 55, "chown", ("0", None, 0, "1", "2")),
    (94, None, "chown", (HERE, "0", NO_FOLLOW, "1", "2")),
    (260, 54, "chown", ("0", "1", "4", "2", "3")),
    (132, None, "utime", (HERE, "0", 0, "1", 0)),
    (235, None, "utime", (HERE, "0", 0, "1", 1000)),
    (261, None, "utime", ("0", "1", 0, "2", 1000)),
    (280, 88, "utime", ("0", "1", "3", "2", 1)),
    (188, 5, "setxattr", (HERE, "0", 0, "1", "2", "3", "4")),
    (189, 6, "setxattr", (HERE, "0", NO_FOLLOW, "1", "2", "3", "4")),
    (190, 7, "setxattr", ("0", None, 0, "1", "2", "3", "4")),
    (197, 14, "removexattr", (HERE, "0", 0, "1")),
    (198, 15, "removexattr", (HERE, "0", NO_FOLLOW, "1")),
    (199, 16, "removexattr", ("0", None, 0, "1")),
]


def here(calls: list[Call]) -> dict[int, tuple[str, tuple[str | int | None, ...]]]:
    """The method and arguments of each call by its number on this machine."""
    on_arm = os.uname().machine == "aarch64"
    numbered = ((arm if on_arm else intel, name, shape) for intel, arm, name, shape in calls)
    return {number: (name, shape) for number, name, shape in numbered if number is not None}
