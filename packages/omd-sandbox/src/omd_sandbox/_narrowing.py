"""What plugins hide from a session, for a program that runs under a policy of its own."""

import glob
import os

from omd_core import Session

from .hooks import omd_hidden_paths


def hidden_globs(session: Session) -> list[str]:
    """For ``Policy.hide_globs``, which also holds inside the paths that a policy grants."""
    globs = []
    for pattern in session.app.collect(omd_hidden_paths, session=session):
        start, rest = split_glob(pattern)
        globs.append(os.path.join(glob.escape(start), *rest))
    return globs


def split_glob(pattern: str) -> tuple[str, list[str]]:
    """The real path before the first wildcard, and the names from there on."""
    names = pattern.removesuffix("/**").split("/")
    fixed = next((at for at, name in enumerate(names) if glob.has_magic(name)), len(names))
    return os.path.realpath("/".join(names[:fixed]) or "/"), names[fixed:]
