"""What a confined command may do."""

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

import attrs


def _paths(paths: Iterable[str | Path]) -> tuple[Path, ...]:
    if isinstance(paths, str):
        raise TypeError(f"expected a list of paths, not the text {paths!r}")
    names = (os.fspath(path) for path in paths)
    return _tidied(*(p if p.startswith("/") else os.path.abspath(p) for p in names))


# Policies are rebuilt for every tool call, from mostly the same paths.
@lru_cache(maxsize=256)
def _tidied(*paths: str) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(Path(os.path.normpath(path)) for path in paths))


def _paths_or_none(paths: Iterable[str | Path] | None) -> tuple[Path, ...] | None:
    return None if paths is None else _paths(paths)


def texts(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(values)


def _texts_or_none(values: Iterable[str | Path] | None) -> tuple[str, ...] | None:
    return None if values is None else tuple(map(str, values))


def _pairs(variables: Mapping[str, str] | Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    return tuple(dict(variables).items())


@attrs.frozen(kw_only=True)
class Policy:
    """Each path covers everything below it, and links in it are followed.

    ``read``: ``None`` is everything. The program and the system's libraries are always added.
    ``write``: readable too. A path that does not exist grants nothing.
    ``exact``: paths of ``read`` and ``write`` that must not lead through a link, even one that
    appears as the command starts.
    ``protect``: never writable, whatever ``write`` says.
    ``hide``: unreadable. A ``read`` or ``write`` path deeper inside a hidden folder shows
    through, unless that folder is protected too.
    ``hide_globs``: absolute globs of what is unreadable, even in a writable folder or if it is
    created later. They slow down every open.
    ``freeze_globs``: absolute globs of what cannot be made, changed, moved or removed, even in a
    writable folder.
    ``veil``: under Landlock, hide other processes, their shared memory and the names in hidden
    folders, as bubblewrap always does. Every open then takes 20 to 40 µs longer.
    ``guard_git``: keep Git's hooks, and settings that run code, from being written anywhere. The
    value lists the user's own settings files, the one in their home first. It also lets
    pseudo-terminals open under Landlock. No other sandbox can start inside such a command.
    ``sockets``: the Unix sockets of other programs that it may connect to, besides those where it
    can write: paths, and abstract ones as ``@name``. ``None`` is every socket that it can read.
    ``env``: variables that the command gets on top of those it is given.
    ``network``: without it there are no sockets of any kind, except a connected stream pair.
    ``subprocesses``: without it the command can start threads but no processes.
    ``temp``: a private, writable ``$TMPDIR`` that goes when the command ends.
    ``memory``: bytes of address space for each process.
    ``backend``: use this one; by default the best that works.
    """

    read: tuple[Path, ...] | None = attrs.field(default=None, converter=_paths_or_none)
    write: tuple[Path, ...] = attrs.field(default=(), converter=_paths)
    exact: tuple[Path, ...] = attrs.field(default=(), converter=_paths)
    hide: tuple[Path, ...] = attrs.field(default=(), converter=_paths)
    protect: tuple[Path, ...] = attrs.field(default=(), converter=_paths)
    hide_globs: tuple[str, ...] = attrs.field(default=(), converter=texts)
    freeze_globs: tuple[str, ...] = attrs.field(default=(), converter=texts)
    veil: bool = False
    guard_git: tuple[Path, ...] | None = attrs.field(default=None, converter=_paths_or_none)
    sockets: tuple[str, ...] | None = attrs.field(default=None, converter=_texts_or_none)
    env: tuple[tuple[str, str], ...] = attrs.field(default=(), converter=_pairs)
    network: bool = True
    subprocesses: bool = True
    temp: bool = False
    memory: int | None = None
    backend: str | None = None
