"""Tells when a cache of what the plugins said is out of date."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from omd_core import App, Home


def installation_stamp(home: Home, files: Iterable[str] = ()) -> str:
    """Text that changes with the installed packages, the settings or one of ``files``.

    It costs a few ``stat`` calls, so a cache keyed on it saves loading every plugin.
    """
    # The script's own folder depends on how omd was started, and holds no plugins.
    folders = [entry for entry in sys.path if entry != os.path.dirname(sys.executable)]
    parts = [sys.prefix]
    for path in (*folders, str(home.config), str(home.choices), *files):
        try:
            status = os.stat(path)
        except OSError:
            continue
        parts.append(f"{path}:{status.st_mtime_ns}:{status.st_size}")
    return "\n".join(parts)


def cacheable_sources(app: App) -> list[str] | None:
    """Files whose change outdates what the hooks said; ``None`` while anything is broken."""
    if app.problems or any(plugin.status == "broken" for plugin in app.plugins):
        return None
    files = [plugin.file for plugin in app.plugins] + [x.file for x in app.settings.layers]
    return list(filter(None, files))


def load_entry_points(home: Home) -> None:
    """Give the core its entry points from a cache. Reading every package's metadata is slow."""
    from omd_core import installed_points, write_atomically

    def cached(read: Callable[[], object]) -> object:
        file, stamp = home.cache / "entry-points.json", list(_metadata_stamps())
        with suppress(OSError, ValueError, TypeError):
            saved, points = json.loads(file.read_bytes())
            if saved == stamp:
                return points
        points = read()
        if home.state.is_dir():
            with suppress(OSError):
                write_atomically(file, json.dumps([stamp, points]), sync=False)
        return points

    installed_points(via=cached)


def _metadata_stamps() -> Iterator[str]:
    for entry in map(os.path.abspath, sys.path):
        names = os.listdir(entry) if os.access(f"{entry}/.", os.R_OK) else []
        lists = (f"{entry}/{n}/entry_points.txt" for n in names if n.lower().endswith("-info"))
        for file in filter(os.path.isfile, (entry, *lists)):  # The entry may be an archive.
            status = os.stat(file)
            yield f"{file}:{status.st_ctime_ns}:{status.st_size}"
