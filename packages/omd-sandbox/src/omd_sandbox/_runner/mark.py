"""Marks a confined process in a way that its descendants inherit and cannot undo."""

import sys

# A hard limit can only be lowered, and Linux has not enforced the one on file locks since 2.4.
_RLIMIT_LOCKS = 10
MARK = 0x6F6D64
# IP_RECVERR_RFC4884 at the level of IP. It means nothing to TCP, and any user can see it.
SOCKET_MARK = (0, 26)


def is_marked() -> bool:
    import resource

    return sys.platform == "linux" and resource.getrlimit(_RLIMIT_LOCKS)[1] == MARK


def mark() -> None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(_RLIMIT_LOCKS)[1]
        if hard == resource.RLIM_INFINITY or hard > MARK:
            resource.setrlimit(_RLIMIT_LOCKS, (MARK, MARK))
