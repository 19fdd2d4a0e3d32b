"""A policy's answers, for code that touches files on the agent's behalf without being confined."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from ._confine import options_of
from ._policy import Policy
from ._runner import SHARED_MEMORY, git_lock
from ._runner.git_guard import GitGuard, completes
from ._runner.git_pointers import why_not_unchecked
from ._runner.globs import Globs
from ._runner.mark import is_marked
from ._runner.rules import Rules, resolve, under, within

# Seen from outside the sandbox, these hold the environment, files and terminals of our processes.
_OF_THE_PROCESS = ["/proc", "/dev"]


def can_read(policy: Policy, path: Path) -> bool:
    """Whether ``path`` is readable once every link is followed."""
    real = _real(path)
    return real is not None and _is_readable(policy, real)


def can_search(policy: Policy, folder: Path) -> bool:
    """Whether all below ``folder`` is readable, for a search that follows no further links."""
    real, rules = _real(folder), _rules(policy)
    if real is None or not _is_readable(policy, real):
        return False
    return not any(within(hidden, real) for hidden in rules.hide)


def can_write(policy: Policy, path: Path) -> bool:
    """Whether ``path`` is writable once every link is followed."""
    real = _real(path)
    if real is None or not (_rules(policy).writable(real) and _is_readable(policy, real)):
        return False
    return not (is_frozen(policy, path) or git_objection(policy, path))


def is_frozen(policy: Policy, path: Path) -> bool:
    """Whether ``policy.freeze_globs`` cover ``path`` once every link is followed."""
    return Globs(list(policy.freeze_globs)).cover(_real(path) or "")


def git_objection(policy: Policy, path: Path) -> str:
    """Why writing ``path``, and making its folders, could make Git run a program; else empty."""
    if (real := _real(path)) is None or not policy.guard_git:
        return ""
    guard = GitGuard(_rules(policy))
    missing = [folder for folder in Path(real).parents if not os.path.lexists(folder)]
    try:
        for new in map(str, (real, *missing)):
            # Only the broker can check a folder as it becomes a repository.
            if completes(new) or (new != real and new.lower().endswith("/.git")):
                return f"{real} would turn a folder into a Git repository; use the shell for that"
            if new != real and (reason := guard.why_not_folder(new)):
                return reason
        return guard.why_not_write(real) or why_not_unchecked(real)
    except OSError as error:
        return f"{error.filename} cannot be checked for Git hooks: {error.strerror}"


@contextmanager
def commands_paused() -> Iterator[None]:
    """No confined command creates or moves a file meanwhile, so ``can_write`` stays true."""
    lock = git_lock.open_lock()
    try:
        if not is_marked():  # Or its own broker would wait for it.
            git_lock.take(lock, alone=True)
        yield
    finally:
        os.close(lock)


def is_protected(policy: Policy, path: Path) -> bool:
    """Whether ``path`` would stay unwritable even if a folder around it were made writable."""
    real, rules = _real(path), _rules(policy)
    return real is None or under(real, rules.protect) or not _is_readable(policy, real)


def _is_readable(policy: Policy, real: str) -> bool:
    return _rules(policy).readable(real) and not Globs(list(policy.hide_globs)).cover(real)


def _real(path: Path) -> str | None:
    absolute, links = str(path.absolute()), list[str]()
    if "\0" in absolute:
        return None
    real = resolve(absolute, links)
    steps = (step for step in (real, *links) if not within(step, SHARED_MEMORY))
    return None if any(under(step, _OF_THE_PROCESS) for step in steps) else real


@lru_cache(maxsize=64)
def _rules(policy: Policy) -> Rules:
    return Rules(options_of(policy))
