"""Builds the bubblewrap command: a tree of mounts, outermost first."""

import os
import stat
import sys

from . import WRAPPED, seccomp
from .backends import bwrap
from .rules import FILE_CAPABILITIES, Rules, hold, moved, under

_TEMP = "/tmp"
_FOR_BROKER = (
    *("read", "write", "hide", "hide-glob", "guard-git", "guard-sockets", "socket"),
    *("freeze-glob", "temp", "network", "subprocesses"),
)
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_READ, _WRITE, _EMPTY, _SCRATCH, _BLOCKED = (
    "--ro-bind-try",
    "--bind-try",
    "empty",
    "scratch",
    "null",
)


def command(rules: Rules, argv: list[str], env: dict[str, str]) -> list[str]:
    """The bubblewrap command line. Run it with no environment: ``env`` is passed inside."""
    here = os.getcwd()
    words = options(rules, [os.path.realpath(env.get("HOME", "/"))], here)
    env = {**env, **_own_variables(rules)}
    if rules.needs_broker:
        # A variable such as LD_PRELOAD must not act on the broker.
        env = {WRAPPED + name: value for name, value in env.items()}
        env |= {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    words += [word for pair in env.items() for word in ("--setenv", *pair)]
    words += ["--chdir", here]
    if not rules.needs_broker:  # Else the command alone gets the filter, once the broker is there.
        words += ["--seccomp", _descriptor(seccomp.program(rules))]
    # Through a descriptor, since every user can read a command line.
    packed = _descriptor(b"".join(os.fsencode(word) + b"\0" for word in words))
    return [bwrap(), "--args", packed, "--", *broker_prefix(rules, "--wrapped"), *argv]


def broker_prefix(rules: Rules, *more: str) -> list[str]:
    """What goes between bubblewrap and the command."""
    if not rules.needs_broker:
        return []
    given = [f"--{name}={value}" for name in _FOR_BROKER for value in rules.given.get(name, [])]
    python = os.path.realpath(sys.executable)  # A link on the way may lie in the hidden /tmp.
    return [python, "-IS", f"{_PACKAGE}/_start.py", "--inside", *given, *more, "--"]


def _own_variables(rules: Rules) -> dict[str, str]:
    return {**rules.env, "TMPDIR": _TEMP} if rules.temp else rules.env


def options(rules: Rules, needed: list[str], here: str = "/") -> list[str]:
    mounts = _mounts(rules, [*needed, here])
    words = ["--die-with-parent", "--unshare-pid", "--unshare-ipc"]
    if rules.needs_broker:
        # Bubblewrap's own first process would be outside the filter, and could be taken over.
        words.append("--as-pid-1")
    if os.getuid() == 0:
        words += ["--cap-drop", "ALL"]
        words += [word for name in FILE_CAPABILITIES for word in ("--cap-add", name)]
    for path, kind in sorted({**mounts, "/dev": "--dev", "/proc": "--proc"}.items()):
        is_exact = kind in (_READ, _WRITE) and under(path, rules.exact) and _binds_descriptors()
        words += _mount_held(path, kind) if is_exact else _mount(path, kind)
    for link in sorted({*rules.links, *rules.pinned, *_links_beside_hidden(rules)}):
        if _kind_at(os.path.dirname(link), mounts) in (_EMPTY, _SCRATCH):
            words += ["--symlink", os.readlink(link), link]
    if _kind_at(here, mounts) in (_EMPTY, _SCRATCH):
        words += ["--dir", here]
    sealed = [path for path, kind in mounts.items() if kind == _EMPTY]
    for path in sealed if rules.temp else [*sealed, "/dev"]:
        words += ["--remount-ro", path]
    return [
        *words,
        *(word for pair in _own_variables(rules).items() for word in ("--setenv", *pair)),
    ]


def _mounts(rules: Rules, needed: list[str]) -> dict[str, str]:
    mounts = {"/": _EMPTY}
    paths = {*rules.read, *rules.write, *rules.protect, *rules.hide}
    if rules.temp:
        mounts[_TEMP] = _SCRATCH
        paths.update(path for path in needed if path != _TEMP)
    guarded = rules.inside_writable()
    for path in guarded:
        _ensure_exists(path)
    for path in sorted(paths):
        kind = _WRITE if rules.writable(path) else _READ
        if path in rules.hide:
            _hide(path, rules, mounts)
        elif _kind_at(path, mounts) != kind and rules.readable(path) and os.path.exists(path):
            mounts[path] = kind
    for path in _broker_needs() if rules.needs_broker else ():
        if _kind_at(path, mounts) in (_EMPTY, _SCRATCH):
            mounts[path] = _READ
    for path in guarded:
        _pin(path, rules, mounts)
    return mounts


def _broker_needs() -> list[str]:
    """The broker starts inside, even where the command itself may read little."""
    return [_PACKAGE, *map(os.path.realpath, (sys.executable, f"{sys.base_prefix}/lib"))]


def _hide(path: str, rules: Rules, mounts: dict[str, str]) -> None:
    folder = os.path.dirname(path)
    if _kind_at(folder, mounts) not in (_READ, _WRITE):
        return
    if _is_rebuilt_without(path, rules):
        # A mount on the file itself would fall off when the file is saved anew, or come too early.
        mounts[folder] = _EMPTY
        for entry in os.scandir(folder):
            if entry.path not in rules.hide and not entry.is_symlink():
                mounts.setdefault(entry.path, _READ)
    elif os.path.exists(path):
        mounts[path] = _EMPTY if os.path.isdir(path) else _BLOCKED


def _is_rebuilt_without(path: str, rules: Rules) -> bool:
    """Elsewhere Landlock hides what replaces ``path``, but all of a private /tmp is readable."""
    folder = os.path.dirname(path)
    in_temp = rules.temp and folder.startswith(f"{_TEMP}/") and not rules.writable(folder)
    return os.path.isdir(folder) if folder in rules.protect else in_temp and os.path.isfile(path)


def _links_beside_hidden(rules: Rules) -> list[str]:
    folders = {os.path.dirname(path) for path in rules.hide if _is_rebuilt_without(path, rules)}
    shown = filter(rules.readable, folders)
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
    """Create a missing guarded path, so that it can be mounted on before the command makes it."""
    if os.path.lexists(path):
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if path.endswith(".json"):
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write("{}\n")
    else:
        os.makedirs(path, mode=0o700, exist_ok=True)


def _kind_at(path: str, mounts: dict[str, str]) -> str:
    while path not in mounts:
        path = path.rpartition("/")[0] or "/"
    return mounts[path]


def _mount(path: str, kind: str) -> list[str]:
    if kind in (_READ, _WRITE):
        return [kind, path, path]
    if kind == _BLOCKED:
        return ["--ro-bind", os.devnull, path]
    return ["--tmpfs" if kind in (_EMPTY, _SCRATCH) else kind, path]


def _mount_held(path: str, kind: str) -> list[str]:
    held = hold(path, [path])
    if stat.S_ISLNK(os.fstat(held).st_mode):
        raise moved(path)
    os.set_inheritable(held, True)
    return [kind.replace("-try", "-fd"), str(held), path]


def _binds_descriptors() -> bool:
    """The option came with bubblewrap 0.10, and distributions added it to older versions."""
    with open(bwrap(), "rb") as program:
        return b"--bind-fd" in program.read()


def _descriptor(content: bytes) -> str:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("omd-sandbox", 0)
    else:  # Conda's Python is built against a C library from before that call.
        import ctypes

        descriptor = ctypes.CDLL(None).memfd_create(b"omd-sandbox", 0)
    os.pwrite(descriptor, content, 0)
    return str(descriptor)
