"""Turns rules on files into what the sandbox hides and keeps from change."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress

from omd_core import Session
from omd_sandbox import git_folder, git_settings, python_paths

from .paths import absolute_globs, covered_files, exceptions, is_about_build_files
from .record import Permission

# Claude Code runs these outside its sandbox, and its file tools read them.
_CLAUDES_OWN = ("hooks", "plugins", "skills")


def hidden_globs(session: Session, rule: Permission) -> Iterator[str]:
    """What the sandbox hides for a rule. It knows no exceptions, so those are worked out here."""
    if rule.effect != "deny" or rule.target != "read" or not rule.pattern:
        return
    if is_about_build_files(rule):
        return
    patterns = absolute_globs(session, rule)
    if rule.binds_programs and not any(map(glob.has_magic, patterns)):
        spared = _spared(session, rule)
        for path in map(os.path.realpath, patterns):
            yield from map(glob.escape, _all_but(path, spared))
    elif rule.binds_programs or not rule.unless:
        yield from patterns
    else:
        for found in covered_files(session, rule, str(session.workspace.root)):
            yield from [glob.escape(found)] if found else patterns


def frozen_globs(session: Session, rule: Permission) -> list[str]:
    is_binding = rule.binds_programs and rule.target == "write"
    return absolute_globs(session, rule) if is_binding else []


def _spared(session: Session, rule: Permission) -> list[str]:
    """What stays readable inside a denied folder: the exceptions, and what commands run on."""
    home = session.app.home
    paths = [
        *(path for each in exceptions(session, rule) for path in absolute_globs(session, each)),
        *(git_folder(session.workspace) or session.workspace.root, home.downloads, *python_paths()),
        *git_settings(session.app.environ),  # Git stops at one that it cannot read.
        *(home.user / ".claude" / name for name in _CLAUDES_OWN),
    ]
    return [os.path.realpath(str(path)) for path in paths]


def _all_but(path: str, spared: list[str]) -> Iterator[str]:
    """``path``, or if spared paths lie below it, everything beside them."""
    if not (below := [each for each in spared if each.startswith(f"{path.rstrip('/')}/")]):
        yield path
        return
    with suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            if entry.path not in below and not entry.is_symlink():
                yield from _all_but(entry.path, below)
