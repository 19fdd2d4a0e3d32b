"""The workspace's own files, found afresh for each call so that any tool's edits are seen."""

import glob
import os
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import attrs
from pathspec import GitIgnoreSpec

from omd_core import OmdError

from ._text import MAX_FILE_BYTES

MAX_FILES = 200_000
_SKIPPED = frozenset({".git", ".hg", ".svn", ".jj", "__pycache__"})
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
# File times advance in ticks, so a file written this lately could change again unseen.
_TICK_NS = 20_000_000

Stamp = tuple[int, int, int]
_Ignores = tuple[tuple[str, Stamp], ...]


@attrs.define
class Tree:
    """``files`` and ``dependencies`` map absolute paths to what changes when they do.

    Dependencies are ``node_modules`` folders and Python environments; they are not entered.
    """

    files: dict[str, Stamp] = attrs.Factory(dict)
    dependencies: dict[str, tuple[int, ...]] = attrs.Factory(dict)
    ignored: list[str] = attrs.Factory(list)

    @classmethod
    def scan(cls, folder: str, hidden: frozenset[str]) -> "Tree":
        tree, now = cls(), time.time_ns()
        pending: list[tuple[str, _Ignores]] = [(folder, ())]
        while pending:
            current, ignores = pending.pop()
            subfolders = []
            with suppress(OSError), os.scandir(current) as entries:
                for entry in entries:
                    if (path := entry.path) in hidden:
                        continue
                    if entry.is_file(follow_symlinks=False):
                        try:
                            status = entry.stat()
                        except OSError:
                            continue
                        recent = abs(now - status.st_ctime_ns) < _TICK_NS
                        changed = -now if recent else status.st_ctime_ns
                        tree.files[path] = (changed, status.st_size, status.st_ino)
                    elif entry.name not in _SKIPPED and entry.is_dir():
                        subfolders.append(entry)
            if len(tree.files) > MAX_FILES:
                raise OmdError(
                    f"{folder} holds over {MAX_FILES:,} files. Start in a project's own folder, "
                    "or name the large folders in .gitignore."
                )
            if stamp := tree.files.get(f"{current}/.gitignore"):
                ignores = (*ignores, (current, stamp))
            pending += [(e.path, ignores) for e in subfolders if tree._enters(e, ignores)]
        return tree

    def _enters(self, entry: os.DirEntry[str], ignores: _Ignores) -> bool:
        path = entry.path
        if entry.name == "node_modules":
            self.dependencies[path] = (entry.stat().st_mtime_ns,)
        elif any(os.access(f"{path}/{marker}", os.F_OK) for marker in _ENVIRONMENT_MARKERS):
            sites = glob.glob(f"{glob.escape(path)}/lib/*/site-packages")
            self.dependencies[path] = tuple(os.stat(site).st_mtime_ns for site in sites)
        elif not entry.is_symlink():
            # Patterns such as build/ often catch a package that is in fact tracked.
            if not _ignored(path, ignores) or os.path.exists(f"{path}/__init__.py"):
                return True
            self.ignored.append(path)
        return False

    def is_dependency(self, path: str) -> bool:
        return any(path.startswith(f"{folder}/") for folder in self.dependencies)

    def containing(
        self, word: str, suffixes: tuple[str, ...] = ("",), *, code: tuple[str, ...] = ()
    ) -> Iterator[str]:
        """The text files with one of these endings in which ``word`` occurs, in order.

        A NUL marks a file as binary, unless it is UTF-16 or has an ending in ``code``.
        """
        wanted = word.encode()
        for path, (_, size, _) in sorted(self.files.items()):
            if size > MAX_FILE_BYTES or not path.lower().endswith(suffixes):
                continue
            try:
                file = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
                try:
                    data = os.read(file, 65536)
                    wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
                    is_text = wide or path.lower().endswith(code)
                    if len(data) == 65536 and (is_text or b"\0" not in data):
                        data += os.read(file, MAX_FILE_BYTES)
                finally:
                    os.close(file)
            except OSError:
                continue
            found = word in data.decode("utf-16", "replace") if wide else wanted in data
            if found and (is_text or b"\0" not in data):
                yield path


@lru_cache(maxsize=1 << 15)
def _ignored(path: str, ignores: _Ignores) -> bool:
    for folder, stamp in reversed(ignores):
        verdict = _patterns(folder, stamp).check_file(f"{path[len(folder) + 1 :]}/").include
        if verdict is not None:
            return verdict
    return False


@lru_cache(maxsize=1024)
def _patterns(folder: str, stamp: Stamp) -> GitIgnoreSpec:
    try:
        with open(f"{folder}/.gitignore", encoding="utf-8-sig", errors="replace") as file:
            return GitIgnoreSpec.from_lines(file)
    except (OSError, ValueError):
        # Searching too much is the safe side.
        return GitIgnoreSpec.from_lines([])
