"""Finds where the user's own skills, commands and hooks are links into a writable folder.

They load without review in every project, so the agent must not change them in this one.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

from omd_core import App

from ._places import settings_folders
from ._runner.rules import resolve

_DEFINITIONS = (
    *("skills", "commands", "agents", "hooks", "rules", "prompts", "policies"),
    *("extensions", "plugins/local", "forged-plugins"),
)
_DEPTH = 4  # As far as skills/GROUP/NAME/scripts/FILE.


def linked_definitions(app: App) -> list[str]:
    """The real paths that such links lead to, and each link on the way."""
    state = []
    for settings in filter(os.path.isdir, settings_folders(app.home, app.environ)):
        for folder in (f"{settings}/{name}" for name in _DEFINITIONS):
            if os.access(folder, os.F_OK):
                state.append((folder, os.stat(folder).st_mtime_ns))
    known = app.shared(_known)
    for folder, changed in state:
        if known.get(folder, (None,))[0] != changed:
            known[folder] = changed, [step for link in _links(folder) for step in _steps(link)]
    return [path for folder, _ in state for path in known[folder][1]]


def _known(_app: App) -> dict[str, tuple[int, list[str]]]:
    return {}


def _links(folder: str, depth: int = _DEPTH) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield entry.path
            is_content = entry.name[0] != "." and entry.name != "node_modules"
            if depth > 1 and is_content and entry.is_dir():
                yield from _links(entry.path, depth - 1)


def _steps(link: str) -> list[str]:
    followed: list[str] = []
    return [resolve(link, followed), *followed]
