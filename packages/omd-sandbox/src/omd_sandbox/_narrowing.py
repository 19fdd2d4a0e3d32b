"""What a session may not read or change inside the paths that a policy grants."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from omd_core import App, Session

from . import hooks
from ._defaults import own_policy
from ._links import linked_definitions
from ._opened import opened_paths
from ._runner.rules import under, within


def hidden_globs(session: Session) -> list[str]:
    """For ``Policy.hide_globs``."""
    return _real_globs(session.app.collect(hooks.omd_hidden_paths, session=session))


def frozen_globs(session: Session) -> list[str]:
    """For ``Policy.freeze_globs``, in a policy of your own that may write anywhere."""
    opened = opened_paths(session.app, session.workspace).writable
    return [*shared_globs(session.app, [Path("/")], opened), *frozen_by_plugins(session)]


def frozen_by_plugins(session: Session) -> list[str]:
    app = session.app
    globs = _real_globs(app.collect(hooks.omd_frozen_paths, session=session))
    if shared := app.collect(hooks.omd_shared_definitions, session=session):
        opened = opened_paths(app, session.workspace).writable
        globs += _unless_settled(app, map(os.path.realpath, shared), opened)
    return globs


def shared_globs(app: App, write: Sequence[Path], opened: Sequence[str]) -> list[str]:
    """What the user's own definitions link to, as far as it can be reached from ``write``."""
    roots = list(map(str, write))
    near = (
        path
        for path in linked_definitions(app)
        if under(path, roots) or any(within(root, path) for root in roots)
    )
    return _unless_settled(app, near, opened)


def _unless_settled(app: App, paths: Iterable[str], opened: Sequence[str]) -> list[str]:
    """Leave out what is protected anyway, and what the user has opened."""
    settled = [*map(str, app.shared(own_policy).protect), *opened]
    return [glob.escape(path) for path in dict.fromkeys(paths) if not under(path, settled)]


def _real_globs(patterns: Iterable[str]) -> list[str]:
    return [os.path.join(glob.escape(start), *rest) for start, rest in map(split_glob, patterns)]


def split_glob(pattern: str) -> tuple[str, list[str]]:
    """The real path before the first wildcard, and the names from there on."""
    names = pattern.removesuffix("/**").split("/")
    fixed = next((at for at, name in enumerate(names) if glob.has_magic(name)), len(names))
    return os.path.realpath("/".join(names[:fixed]) or "/"), names[fixed:]
