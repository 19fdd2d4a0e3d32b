"""The rules of Claude Code's sandbox, which bind every program that a command starts."""

import glob
import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs

from omd_interop import adapter as kit
from omd_interop._claude_settings import SETTINGS, managed_files, user_folder
from omd_interop._permissions.paths import is_about_build_files
from omd_interop._permissions.record import Target
from omd_interop.adapter import Permission, Scan, strings, table

Files = dict[Path, dict[str, Any]]
Reader = Callable[[Path, dict[str, Any], bool], Iterator[Permission]]


def rules(scan: Scan, own: Files, listed: Reader) -> Iterator[Permission]:
    """One file turns the sandbox on for the rules of all. ``listed`` reads a file's deny list."""
    paths = [*(user_folder(scan) / name for name in SETTINGS), *managed_files(scan)]
    users = {} if scan.user else {path: scan.data(path) for path in paths}
    here, above = _turns_it_on(own), _turns_it_on(users)
    for path, settings in own.items() if here or above else ():
        yield from _of_file(scan, path, settings, scan.user, listed)
    # These count as the project's, so that turning its sandbox off waits for review.
    if here and not above:
        for path, settings in users.items():
            for rule in _of_file(scan, path, settings, True, listed):
                yield attrs.evolve(rule, path=here, written=f"{rule.written} of {path}")


def _turns_it_on(files: Files) -> Path | None:
    enabled = (p for p, each in files.items() if table(each.get("sandbox")).get("enabled") is True)
    return next(enabled, None)


def _of_file(
    scan: Scan, path: Path, settings: dict[str, Any], is_users: bool, listed: Reader
) -> Iterator[Permission]:
    lists = table(table(settings.get("sandbox")).get("filesystem"))
    anchor = glob.escape(str(path.parent)) if is_users else kit.base_of(scan)

    def named(key: str, target: Target) -> Iterator[Permission]:
        for name in filter(None, strings(lists.get(key))):
            pattern = _glob(name, anchor)
            yield Permission(path, "deny", f"{key} {name}", target, pattern, binds_programs=True)

    allowed = tuple(attrs.evolve(each, binds_programs=False) for each in named("allowRead", "read"))
    yield from (attrs.evolve(rule, unless=allowed) for rule in named("denyRead", "read"))
    yield from named("denyWrite", "write")
    # The sandbox takes these over. Other rules on reading bind programs here in any case.
    for rule in listed(path, settings, is_users):
        is_about_files = rule.effect == "deny" and rule.pattern
        if is_about_files and (
            rule.target == "write" or (rule.target == "read" and is_about_build_files(rule))
        ):
            yield attrs.evolve(rule, binds_programs=True)


def _glob(name: str, anchor: str) -> str:
    """One slash starts an absolute path here, and a path covers all that is below it."""
    path = re.sub(r"(?<=.)/\*{1,2}$", "", re.sub("^/+", "/", name))
    path = posixpath.normpath(path if path[0] in "/~" else posixpath.join(anchor, path))
    return "~/." if path == "~" else path
