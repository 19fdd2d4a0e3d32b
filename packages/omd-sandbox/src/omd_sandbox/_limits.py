"""What this machine's kernel cannot enforce."""

import os
from collections.abc import Iterator, Mapping

from ._confine import backend
from ._runner import seccomp

_BUBBLEWRAP = "Install bubblewrap, for example with `sudo apt install bubblewrap`."
_WITHOUT_BROKER = (
    ", change modes and times outside it, use other programs' shared memory, and see their "
    "command lines and the names in hidden folders"
)


def kernel_limits(environ: Mapping[str, str] = os.environ) -> list[str]:
    """One sentence with a remedy for each promise that the sandbox cannot keep here."""
    name = backend(environ)
    if name == "seatbelt":
        return [
            "Seatbelt is untested. It guards the hooks and settings of folders named .git, but "
            "not files that those settings name, and it cannot hide paths by glob."
        ]
    limits = []
    if name and not seccomp.broker_possible():
        more = _WITHOUT_BROKER if name == "landlock" else ""
        limits.append(
            "The sandbox cannot inspect system calls here, so the agent can write Git hooks and "
            f"settings, pass rules on files inside the workspace{more}. It needs Linux 5.9, "
            "kernel.yama.ptrace_scope below 2, and no other seccomp supervisor around omd."
        )
    if name and (gaps := list(_gaps(name))):
        remedy = _BUBBLEWRAP if name == "landlock" else "A newer Linux closes that."
        limits.append(f"Under {name} on this kernel, the agent can {'; '.join(gaps)}. {remedy}")
    return limits


def _gaps(name: str) -> Iterator[str]:
    from ._runner import linux

    version = linux.landlock_version()
    if name == "landlock":
        yield "learn the size and times of a hidden file whose name it guesses"
        if version < linux.SCOPES_SINCE:
            yield "signal your other processes"
    elif version < linux.RENAMES_SINCE:
        yield "read a hidden file that is saved anew while its command runs"
    if version < linux.SOCKET_FILES_SINCE:
        from ._runner import sockets

        is_brokered = seccomp.broker_possible() and sockets.can_borrow()
        kind = "datagram sockets, such as the system log" if is_brokered else "Unix sockets"
        yield f"use your {kind} (until Landlock {linux.SOCKET_FILES_SINCE})"
