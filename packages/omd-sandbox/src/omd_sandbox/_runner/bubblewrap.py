"""Builds the bubblewrap command: a tree of mounts, outermost first."""

import os

from . import linux, seccomp
from .backends import bwrap
from .rules import Rules, under, within

_TEMP = "/tmp"
_READ, _WRITE, _EMPTY, _SCRATCH, _BLOCKED = (
    "--ro-bind-try",
    "--bind-try",
    "empty",
    "scratch",
    "null",
)


def command(rules: Rules, argv: list[str], env: dict[str, str]) -> list[str]:
    """Run it with no environment: ``env`` reaches only the confined command."""
    mounts = _mounts(rules, env)
    options = ["--die-with-parent", "--unshare-pid", "--unshare-ipc"]
    if os.getuid() == 0:
        options += ["--cap-drop", "ALL"]
        options += [word for name in linux.FILE_CAPABILITIES for word in ("--cap-add", name)]
    for path, kind in sorted({**mounts, "/dev": "--dev", "/proc": "--proc"}.items()):
        options += _mount(path, kind)
    for link in sorted({*rules.links, *_links_beside_hidden(rules)}):
        if _kind_at(os.path.dirname(link), mounts) in (_EMPTY, _SCRATCH):
            options += ["--symlink", os.readlink(link), link]
    here = os.getcwd()
    if _kind_at(here, mounts) in (_EMPTY, _SCRATCH):
        options += ["--dir", here]
    sealed = [path for path, kind in mounts.items() if kind == _EMPTY]
    for path in sealed if rules.temp else [*sealed, "/dev"]:
        options += ["--remount-ro", path]
    for name, value in ({**env, "TMPDIR": _TEMP} if rules.temp else env).items():
        options += ["--setenv", name, value]
    options += ["--chdir", here, "--seccomp", _descriptor(seccomp.program(rules))]
    # Through a descriptor, since every user can read a command line.
    packed = _descriptor(b"".join(os.fsencode(option) + b"\0" for option in options))
    return [bwrap(), "--args", packed, "--", *argv]


def _mounts(rules: Rules, env: dict[str, str]) -> dict[str, str]:
    mounts = {"/": _EMPTY}
    shown = [*rules.read, *rules.protect]
    if rules.temp:
        mounts[_TEMP] = _SCRATCH
        needed = (os.getcwd(), os.path.realpath(env.get("HOME", "/")))
        shown += [path for path in needed if path != _TEMP]
    guarded = rules.inside_writable()
    for path in guarded:
        _ensure_exists(path)
    for path in sorted({*shown, *rules.write}):
        kind = _WRITE if rules.writable(path) else _READ
        if rules.readable(path) and os.path.exists(path) and _kind_at(path, mounts) != kind:
            mounts[path] = kind
    for path in rules.hide:
        _hide(path, rules, mounts)
    for path in guarded:
        _pin(path, rules, mounts)
    return mounts


def _hide(path: str, rules: Rules, mounts: dict[str, str]) -> None:
    folder = os.path.dirname(path)
    if _kind_at(folder, mounts) not in (_READ, _WRITE):
        return
    if folder in rules.protect and os.path.isdir(folder):
        # A mount on the file itself would fall off when the file is saved anew, or come too early.
        mounts[folder] = _EMPTY
        for entry in os.scandir(folder):
            if entry.path not in rules.hide and not entry.is_symlink():
                mounts[entry.path] = _READ
    elif os.path.exists(path):
        mounts[path] = _EMPTY if os.path.isdir(path) else _BLOCKED


def _links_beside_hidden(rules: Rules) -> list[str]:
    folders = {os.path.dirname(path) for path in rules.hide}.intersection(rules.protect)
    shown = [folder for folder in folders if rules.readable(folder) and os.path.isdir(folder)]
    return [entry.path for folder in shown for entry in os.scandir(folder) if entry.is_symlink()]


def _pin(path: str, rules: Rules, mounts: dict[str, str]) -> None:
    """Keep a guarded path where it is. A mount point cannot be renamed or removed."""
    folder = os.path.dirname(path)
    if os.path.islink(path):
        # Nothing can be mounted on a link, so its folder takes no new names instead.
        mounts[folder] = _READ
        for entry in os.scandir(folder):
            if rules.writable(entry.path) and not entry.is_symlink():
                mounts.setdefault(entry.path, _WRITE)
    while folder != "/" and under(folder, rules.write) and rules.writable(folder):
        mounts.setdefault(folder, _WRITE)
        folder = os.path.dirname(folder)


def _ensure_exists(path: str) -> None:
    """Only what exists can be mounted on, and what does not the command could create."""
    if os.path.lexists(path):
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if path.endswith(".json"):
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write("{}\n")
    else:
        os.makedirs(path, mode=0o700, exist_ok=True)


def _kind_at(path: str, mounts: dict[str, str]) -> str:
    return mounts[max((mount for mount in mounts if within(path, mount)), key=len)]


def _mount(path: str, kind: str) -> list[str]:
    if kind in (_READ, _WRITE):
        return [kind, path, path]
    if kind == _BLOCKED:
        return ["--ro-bind", os.devnull, path]
    return ["--tmpfs" if kind in (_EMPTY, _SCRATCH) else kind, path]


def _descriptor(content: bytes) -> str:
    descriptor = os.memfd_create("omd-sandbox", 0)
    os.pwrite(descriptor, content, 0)
    return str(descriptor)
