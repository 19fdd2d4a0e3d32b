"""Matches paths against the globs of rules."""

import functools
import glob
import os
from collections.abc import Callable, Iterator, Sequence

from omd_core import Session

from .._scan import user_home
from .record import Permission

# People deny these to save tokens. Hiding them from programs would break every build.
_BUILD_NAMES = (
    ".cache .git .gradle .mypy_cache .next .nuxt .pytest_cache .ruff_cache .tox .turbo .venv "
    "__pycache__ build coverage dist node_modules obj out target vendor venv *.class *.d.ts "
    "*.map *.min.js *.o *.pyc *.so go.sum package-lock.json pnpm-lock.yaml"
)
_BUILD_FILES = frozenset(_BUILD_NAMES.split())
_MAX_LISTED = 50_000


def glob_covers(pattern: str, path: str, *, below: bool = True) -> bool:
    """Whether ``path`` matches, or with ``below`` lies under a match."""
    return _compiled(pattern, below)(path)


@functools.lru_cache(maxsize=4096)
def _compiled(pattern: str, below: bool) -> Callable[[str], bool]:
    from wcmatch import glob as globbing

    patterns = [pattern, f"{pattern}/**"] if below else [pattern]
    return globbing.compile(
        patterns, flags=globbing.GLOBSTAR | globbing.DOTGLOB | globbing.BRACE
    ).match


def absolute_globs(session: Session, rule: Permission) -> list[str]:
    """A rule's glob made absolute. A relative one starts at the root and the launch folder."""
    if rule.pattern.startswith("/"):
        return [rule.pattern]
    workspace, rest = session.workspace, rule.pattern.removeprefix("~/")
    if rest != rule.pattern:
        starts = [session.app.shared(user_home)]
    else:
        starts = [workspace.root] + [workspace.folder] * (not rest.startswith("**"))
    globs = (os.path.normpath(f"{glob.escape(str(start))}/{rest}") for start in starts)
    return list(dict.fromkeys(globs))


def covers_path(session: Session, rule: Permission, path: str) -> bool:
    if os.path.isdir(path):  # A folder is covered when all that it may hold is.
        path = os.path.join(path, "\1")
    return any(glob_covers(pattern, path) for pattern in absolute_globs(session, rule)) and not any(
        covers_path(session, exception, path) for exception in exceptions(session, rule)
    )


def exceptions(session: Session, rule: Permission) -> Sequence[Permission]:
    """A sandbox shows the workspace and its allowed paths, but only inside a denied folder."""
    if not (rule.binds_programs and rule.target == "read"):
        return rule.unless
    denied = absolute_globs(session, rule)
    workspace = Permission(rule.path, "deny", "", "read", glob.escape(str(session.workspace.root)))
    return [
        each
        for each in (*rule.unless, workspace)
        if any(glob_covers(g, os.path.dirname(absolute_globs(session, each)[0])) for g in denied)
    ]


def covered_among(session: Session, rule: Permission, files: list[str]) -> Iterator[str]:
    for pattern in absolute_globs(session, rule):
        likely = filter(_compiled(pattern, True), files)
        yield from (path for path in likely if covers_path(session, rule, path))


def holds_covered_file(session: Session, rule: Permission, folder: str) -> bool:
    """A folder too large to search counts. Removing a dependency or build folder is harmless."""
    if os.path.basename(folder) in _BUILD_FILES or os.path.islink(folder):
        return False
    return any(True for _ in covered_files(session, rule, folder))


def covered_files(session: Session, rule: Permission, start: str) -> Iterator[str | None]:
    """The files below ``start`` that a rule covers, and then ``None`` if there were too many."""
    listed = 0
    for folder, children, files in os.walk(start):
        children[:] = [name for name in children if name not in _BUILD_FILES]
        yield from covered_among(session, rule, [os.path.join(folder, name) for name in files])
        if (listed := listed + len(files)) > _MAX_LISTED:
            yield None
            return


def is_about_build_files(rule: Permission) -> bool:
    name = rule.pattern.removesuffix("/*").rpartition("/")[2]
    return not rule.binds_programs and (name in _BUILD_FILES or name.endswith(".lock"))
