"""A policy's answers, for code that touches files on the agent's behalf without being confined."""

from functools import lru_cache
from pathlib import Path

from ._confine import options_of
from ._policy import Policy
from ._runner.rules import Rules, resolve, under, within

# Seen from outside the sandbox, these hold the environment, files and terminals of our processes.
_OF_THE_PROCESS = ["/proc", "/dev"]
_SHARED_MEMORY = "/dev/shm"


def can_read(policy: Policy, path: Path) -> bool:
    """Whether ``path`` is readable once every link is followed."""
    real = _real(path)
    return real is not None and _rules(policy).readable(real)


def can_search(policy: Policy, folder: Path) -> bool:
    """Whether all below ``folder`` is readable, for a search that follows no further links."""
    real, rules = _real(folder), _rules(policy)
    if real is None or not rules.readable(real):
        return False
    return not any(within(hidden, real) for hidden in rules.hide)


def can_write(policy: Policy, path: Path) -> bool:
    """Whether ``path`` is writable once every link is followed."""
    real = _real(path)
    return real is not None and _rules(policy).writable(real)


def is_protected(policy: Policy, path: Path) -> bool:
    """Whether ``path`` would stay unwritable even if a folder around it were made writable."""
    real, rules = _real(path), _rules(policy)
    return real is None or under(real, rules.protect) or not rules.readable(real)


def _real(path: Path) -> str | None:
    absolute, links = str(path.absolute()), list[str]()
    if "\0" in absolute:
        return None
    real = resolve(absolute, links)
    steps = (step for step in (real, *links) if not within(step, _SHARED_MEMORY))
    return None if any(under(step, _OF_THE_PROCESS) for step in steps) else real


@lru_cache(maxsize=64)
def _rules(policy: Policy) -> Rules:
    return Rules(options_of(policy))
