"""What several agents' restricting files have in common."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from .._scan import Scan, table
from .._settings import InteropSettings
from .paths import glob_covers
from .record import Permission, ignore_glob


def system_folder(scan: Scan, name: str, on_macos: str = "") -> Path:
    """Where an administrator keeps an agent's settings."""
    root = Path(scan.app.settings.get("interop", InteropSettings).system_root)
    is_mac = on_macos and sys.platform == "darwin"
    return root / (f"Library/Application Support/{on_macos}" if is_mac else f"etc/{name}")


def name_unread(scan: Scan, path: Path, settings: Mapping[str, Any], keys: Iterable[str]) -> None:
    """Have the user told about each of these dotted keys that is set, and miscased ones."""
    for key in (key for key in settings if key.lower() in {"hooks", "permissions"} - {key}):
        scan.unenforced(path, f"{key!r}, because its name must be in lower case")
    for key in keys:
        value: object = dict(settings)
        for name in key.split("."):
            value = table(value).get(name)
        if settings.get(key, value) not in (None, False, {}):
            scan.unenforced(path, key)


def denied_servers(scan: Scan, path: Path, settings: Mapping[str, Any]) -> Iterator[Permission]:
    """The ``deniedMcpServers`` that are given by name."""
    listed = settings.get("deniedMcpServers")
    for entry in map(table, listed if isinstance(listed, list) else ()):
        if name := entry.get("serverName"):
            yield Permission(path, "deny", f"deniedMcpServers {name}", tool=f"mcp__{name}__*")
        else:
            scan.unenforced(path, "deniedMcpServers that are given by command or URL")


def base_of(scan: Scan) -> str:
    """What the globs of this level's files start with."""
    return "" if scan.user else re.sub(r"[*?[]", r"[\g<0>]", scan.relative(scan.folder))


def read_ignore_file(scan: Scan, path: Path) -> Iterator[Permission]:
    """A deny rule on reading for each pattern. A later ``!pattern`` is an exception to it."""
    lines = [re.sub(r"(?<!\\)\s+(#.*)?$", "", line) for line in scan.text(path).splitlines()]
    rules = [
        Permission(path, "deny", line, "read", ignore_glob(line.removeprefix("!"), base_of(scan)))
        for line in lines
        if line.strip("!") and not line.startswith("#")
    ]
    exceptions = [rule for rule in rules if rule.written.startswith("!")]
    for rule in rules:
        if rule.written.startswith("!"):
            exceptions.remove(rule)
            continue
        # As in Git, nothing comes back out of a folder that is itself excluded.
        unless = (
            other
            for other in exceptions
            if glob_covers(rule.pattern, other.pattern.replace("**/", ""), below=False)
            or glob_covers(rule.pattern, other.pattern.removesuffix("/*"), below=False)
        )
        yield rule if rule.written.endswith("/") else attrs.evolve(rule, unless=tuple(unless))
