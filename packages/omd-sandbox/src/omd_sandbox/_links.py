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


class _Search:
    """One look below a folder. It is out of date once any folder that it listed has changed."""

    def __init__(self, top: str) -> None:
        self._listed: dict[str, int | None] = {}
        self.paths = [step for link in self._links(top, _DEPTH) for step in _steps(link)]

    def is_current(self) -> bool:
        return all(_changed(folder) == seen for folder, seen in self._listed.items())

    def _links(self, folder: str, depth: int) -> Iterator[str]:
        self._listed[folder] = _changed(folder)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield entry.path
                is_content = entry.name[0] != "." and entry.name != "node_modules"
                if depth > 1 and is_content and entry.is_dir():
                    yield from self._links(entry.path, depth - 1)


def linked_definitions(app: App) -> list[str]:
    """The real paths that such links lead to, and each link on the way."""
    searches, paths = app.shared(_searches), []
    for settings in filter(os.path.isdir, settings_folders(app.home, app.environ)):
        for folder in (f"{settings}/{name}" for name in _DEFINITIONS):
            if os.access(folder, os.F_OK):
                if folder not in searches or not searches[folder].is_current():
                    searches[folder] = _Search(folder)
                paths += searches[folder].paths
    return paths


def _searches(_app: App) -> dict[str, _Search]:
    return {}


def _changed(folder: str) -> int | None:
    with suppress(OSError):
        return os.stat(folder).st_mtime_ns
    return None


def _steps(link: str) -> list[str]:
    followed: list[str] = []
    return [resolve(link, followed), *followed]
