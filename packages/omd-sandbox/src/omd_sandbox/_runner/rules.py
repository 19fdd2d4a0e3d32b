"""A policy as the runner receives it, with every path made real."""

import os

_LIBRARIES = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", "/System/Library"),
)
_PROGRAMS = ("/bin", "/sbin", "/usr", "/etc/alternatives")
# The C library asks these for the addresses of hosts and the names of users.
_NAME_SERVICES = (
    *("/var/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve", "/run/systemd/userdb"),
    *("/var/lib/sss/pipes/nss", "/run/nslcd/socket", "/run/avahi-daemon/socket"),
)
_MAX_LINKS = 40
# What root keeps, to work in a project that another user owns. None of them lifts a rule.
FILE_CAPABILITIES = {"CAP_CHOWN": 0, "CAP_DAC_OVERRIDE": 1, "CAP_FOWNER": 3}


class Unenforceable(Exception):
    """The command must not start."""


def moved(path: str) -> Unenforceable:
    return Unenforceable(f"{path} now leads through a link")


def hold(path: str, exact: list[str]) -> int:
    """A descriptor for ``path``, which below ``exact`` is known to have passed no link."""
    held = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    if under(path, exact) and os.readlink(f"/proc/self/fd/{held}") != path:
        raise moved(path)
    return held


def within(path: str, folder: str) -> bool:
    return path.startswith(folder) and (folder == "/" or path[len(folder) : len(folder) + 1] in "/")


def under(path: str, folders: list[str]) -> bool:
    # The first test is much quicker, and settles most cases.
    return path.startswith(tuple(folders)) and any(within(path, folder) for folder in folders)


def outermost(paths: list[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(paths):
        if not under(path, kept):
            kept.append(path)
    return kept


def resolve(path: str, links: list[str], seen: dict[str, str] | None = None) -> str:
    """The real path. Every link that was followed to reach it is added to ``links``.

    Paths that are resolved together can share ``seen``, so that each folder is looked at once.
    """
    seen = {} if seen is None else seen
    real, parts, followed = "", path.split("/")[::-1], 0
    while parts:
        name = parts.pop()
        if name == "..":
            real = real.rpartition("/")[0]
        elif name and name != ".":
            step = f"{real}/{name}"
            if step not in seen:
                seen[step] = _link_target(step)
            if followed < _MAX_LINKS and (target := seen[step]):
                links.append(step)
                followed += 1
                parts += target.split("/")[::-1]
                real = "" if target.startswith("/") else real
            else:
                real = step
    return real or "/"


def _link_target(path: str) -> str:
    try:
        return os.readlink(path)
    except (OSError, ValueError):
        return ""


class Rules:
    """``links`` lead to what is readable; ``pinned`` are those that lead to guarded paths."""

    def __init__(self, options: list[str], program: str = "") -> None:
        given: dict[str, list[str]] = {}
        for option in options:
            name, _, value = option.removeprefix("--").partition("=")
            given.setdefault(name, []).append(value)
        self.given = given
        self.network = "network" in given
        self.subprocesses = "subprocesses" in given
        self.temp = "temp" in given
        self.globs = given.get("hide-glob", [])
        self.frozen = given.get("freeze-glob", [])
        self.git_settings = given.get("guard-git", [])
        self.guards_files = bool(self.globs or self.frozen or self.git_settings)
        self.guards_sockets = self.network and "guard-sockets" in given
        self.needs_broker = self.guards_files or self.guards_sockets
        self.env = dict(pair.split("=", 1) for pair in given.get("setenv", []))
        self.exact = given.get("exact", [])
        self.links: list[str] = []
        self.pinned: list[str] = []
        self._seen: dict[str, str] = {}
        self.protect = outermost(self._real(given.get("protect", []), self.pinned))
        self.hide = sorted(set(self._real(given.get("hide", []), self.pinned)))
        self._sealed = [path for path in self.hide if under(path, self.protect)]
        self.write = [
            p for p in self._granted(given.get("write", [])) if not under(p, self.protect)
        ]
        read = given.get("read", [])
        self.reads_everything = "/" in read
        if not self.reads_everything:
            read = [*read, *_LIBRARIES, *(_PROGRAMS if self.subprocesses else ())]
        self.read = self._granted([*read, *given.get("write", []), *filter(None, [program])])

    @property
    def sockets(self) -> list[str]:
        """Where a command may connect besides what it can write: real paths, and ``@names``."""
        named = (*self.given.get("socket", []), *_NAME_SERVICES)
        return [name if name[0] == "@" else resolve(name, [], self._seen) for name in named]

    def _real(self, paths: list[str], links: list[str]) -> list[str]:
        return [resolve(path, links, self._seen) for path in paths]

    def _granted(self, paths: list[str]) -> list[str]:
        real = self._real(paths, self.links)
        for path, found in zip(paths, real, strict=True):
            if path != found and path in self.exact:
                raise moved(path)
        return sorted(
            path
            for path in set(real)
            if os.path.exists(path) and path not in self.hide and not under(path, self._sealed)
        )

    @property
    def has_landlock_broker(self) -> bool:
        return bool(self.write or self.temp or self.needs_broker or self.needs_veil)

    @property
    def needs_veil(self) -> bool:
        """Whether Landlock's rules alone would show processes or the names in a hidden folder."""
        shows = any(under(path, self.read) for path in ("/proc", *self.hide))
        return "veil" in self.given and (shows or self.temp)

    def last(self, name: str) -> str:
        return self.given.get(name, [""])[-1]

    def readable(self, path: str) -> bool:
        return self._reaches(path, self.read)

    def writable(self, path: str) -> bool:
        return self._reaches(path, self.write) and not under(path, self.protect)

    def _reaches(self, path: str, grants: list[str]) -> bool:
        """Whether the deepest grant above the path lies deeper than any hidden folder above it."""
        if not under(path, grants):
            return False
        granted = max(len(grant) for grant in grants if within(path, grant))
        return granted > max((len(hide) for hide in self.hide if within(path, hide)), default=0)

    def inside_writable(self) -> list[str]:
        """The guarded paths that only a backend able to take access away can guard."""
        candidates = dict.fromkeys([*self.protect, *self.hide, *self.pinned])
        inside = (path for path in candidates if under(path, self.write))
        return [path for path in inside if self.writable(os.path.dirname(path))]
