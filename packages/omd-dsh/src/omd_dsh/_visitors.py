"""Keeps sandboxed processes away from the web server, whatever cookie or token they bring.

A connection from this machine is admitted only when a process outside the sandbox is seen to hold
it, since a process can hide a socket or drop it after sending its request. The SSH server hides
its sockets too, so over SSH it is enough that the socket lacks the sandbox's mark.

A program outside may be a proxy that the agent sends its request through. So a cookie counts only
from a program that has itself logged in with the token.
"""

import errno
import ipaddress
import json
import os
import re
import socket
import struct
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from omd_core import App, digest, file_lock, write_atomically
from omd_sandbox import is_sandboxed, is_sandboxed_socket, marks_sockets

_SANDBOXED = "oh-my-dsh: programs in the sandbox cannot use the web UI. It is the user's."
_UNSEEN = (
    "oh-my-dsh cannot see which program opened this connection. Open the address in a browser "
    "on this machine, or start omd over SSH and forward its port."
)
_ESTABLISHED = "01"
_REMEMBERED = 100
_INTERPRETER = re.compile(r"(python|pypy|node|nodejs|bun|deno|java|ruby|perl|php)[\d.]*")

_Address = tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]


class _Refused(Exception):
    pass


class _Socket(NamedTuple):
    user: int
    inode: int


def identify(app: App, params: Mapping[str, Any], _cancelled: Event) -> dict[str, object]:
    """A ``refusal``, or the ``program`` at the other end and whether it ``has_logged_in``."""
    if sys.platform != "linux":
        return {"program": "", "has_logged_in": True}
    try:
        program = _program(app, params)
    except _Refused as refusal:
        return {"refusal": str(refusal)}
    return {"program": program, "has_logged_in": program in _logged_in(app)}


def remember(app: App, params: Mapping[str, Any], _cancelled: Event) -> None:
    """Record a login, since the cookie outlasts this process."""
    with file_lock(app.home.locks / "visitors"):
        programs = [each for each in _logged_in(app) if each != params["program"]]
        text = json.dumps([*programs, params["program"]][-_REMEMBERED:], indent=2)
        write_atomically(app.home.state / "visitors.json", f"{text}\n", mode=0o600)


def _logged_in(app: App) -> list[str]:
    try:
        return list(json.loads((app.home.state / "visitors.json").read_bytes()))
    except (OSError, ValueError, TypeError):  # The next login writes it anew.
        return []


def _program(app: App, params: Mapping[str, Any]) -> str:
    """Its executable or, where that cannot be seen, its user or its machine."""
    if not all((*params["client"], *params["server"])):
        raise _Refused(_UNSEEN)
    client, server = _address(*params["client"]), _address(*params["server"])
    theirs = _connected(client, server)
    if theirs is None:
        # Under WSL a browser on Windows arrives from the loopback address.
        elsewhere = not _is_ours(client) or "microsoft" in os.uname().release.lower()
        if elsewhere and _connected(server, client):
            return f"machine {client[0]}"
    if not (theirs and theirs.inode):
        raise _Refused(_UNSEEN)
    if (holder := _holder(theirs.inode, app.shared(_recent_holders))) is not None:
        try:
            program = _name_of(holder)
        except OSError:
            raise _Refused(_UNSEEN) from None
        if is_sandboxed(holder):
            raise _Refused(_SANDBOXED)
        return program
    # The mark comes first, since a sandbox of root's can give its socket to another user.
    if app.shared(_has_marks) and is_sandboxed_socket(client, server, theirs.inode):
        raise _Refused(_SANDBOXED)
    if theirs.user == os.getuid() and not app.environ.get("SSH_CONNECTION"):
        raise _Refused(_UNSEEN)
    return f"user {theirs.user}"


def _name_of(pid: int) -> str:
    """The executable, and for an interpreter a digest of the script that it was given."""
    executable = os.readlink(f"/proc/{pid}/exe").removesuffix(" (deleted)")
    if not _INTERPRETER.fullmatch(os.path.basename(executable)):
        return executable
    title, *words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
    script = next((word for word in words if word and not word.startswith(b"-")), title)
    return f"{executable} {digest(script)[:16]}"


def _has_marks(_app: App) -> bool:
    return marks_sockets()


def _recent_holders(_app: App) -> set[int]:
    return set()


def _address(host: str | bytes, port: int) -> _Address:
    address = ipaddress.ip_address(host.partition("%")[0] if isinstance(host, str) else host)
    return getattr(address, "ipv4_mapped", None) or address, port


def _connected(local: _Address, remote: _Address) -> _Socket | None:
    """The open socket with these two ends, from the kernel's tables."""
    port = f":{local[1]:04X} "
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{table}", encoding="ascii") as rows:
            for row in (line.split() for line in rows if port in line):
                if (_parse(row[1]), _parse(row[2]), row[3]) == (local, remote, _ESTABLISHED):
                    return _Socket(int(row[7]), int(row[9]))
    return None


def _parse(field: str) -> _Address:
    """The kernel prints an address as 32-bit words in the machine's byte order."""
    host, port = field.split(":")
    words = (int(host[at : at + 8], 16) for at in range(0, len(host), 8))
    return _address(b"".join(struct.pack("=I", word) for word in words), int(port, 16))


def _is_ours(client: _Address) -> bool:
    with socket.socket(socket.AF_INET if client[0].version == 4 else socket.AF_INET6) as probe:
        try:
            probe.bind((str(client[0]), 0))
        except OSError as error:
            return error.errno != errno.EADDRNOTAVAIL
    return True


def _holder(inode: int, recent: set[int]) -> int | None:
    """A browser opens many connections, so the processes seen before are searched first."""
    newest_first = sorted(map(int, filter(str.isdigit, os.listdir("/proc"))), reverse=True)
    for pid in sorted(newest_first, key=lambda pid: pid not in recent):
        if f"socket:[{inode}]" in _open_files(pid):
            recent.add(pid)
            return pid
    return None


def _open_files(pid: int) -> Iterator[str]:
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                yield os.readlink(descriptor)
