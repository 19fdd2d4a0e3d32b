"""Keeps a folder equal to a list of files, by rewriting only what has changed."""

import itertools
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ._git import Blob
from ._trees import LINK, File, remove


class Copy(NamedTuple):
    """A file that is copied from ``path``, with its mode and its time.

    One with another ``version`` is copied again.
    """

    path: str
    version: int = 0


EMPTY_FOLDER = File(b"", stat.S_IFDIR)
Source = File | Blob | Copy
Layout = Mapping[str, Source]


class Mirror:
    """``laid`` is what was put in ``root``. Nothing may be running there while a method works.

    A file counts as changed when its inode or its change time has, which no program can set.
    """

    def __init__(self, root: Path, store: Path) -> None:
        self.root, self.laid = root, dict[str, Source]()
        self._clock = store / "clock"
        # Each entry's stamp, by folder. A folder's path is empty or ends in a slash.
        self._stamps: dict[str, dict[str, int]] = {"": {}}

    def differences(self) -> list[str]:
        """The files and whole folders that were added, changed or removed."""
        if self.root.is_symlink() or not self.root.is_dir():
            remove(self.root)
            self.root.mkdir(parents=True)
        self.root.chmod(0o755)
        found: list[str] = []
        queue = [""]
        for folder in queue:
            known, now = self._stamps[folder], _list(f"{self.root}/{folder}")
            if now != known:
                found += {folder + name for name, _ in now.items() ^ known.items()}
            queue += [f"{folder}{n}/" for n, s in known.items() if s < 0 and now.get(n) == s]
        return found

    def is_intact(self, path: str) -> bool:
        folder, name = _split(path)
        try:
            return _stamp(os.lstat(self.root / path)) == self._stamps[folder][name]
        except (OSError, KeyError):
            return False

    def laid_below(self, path: str) -> Iterator[str]:
        if path in self.laid:
            yield path
        for name in self._stamps.get(f"{path}/", ()):
            yield from self.laid_below(f"{path}/{name}")

    def present_below(self, path: str) -> Iterator[str]:
        """The files, links and empty folders that are at ``path`` or below it now."""
        queue = [path] if os.path.lexists(self.root / path) else []
        for each in queue:
            names = []
            if stat.S_ISDIR(os.lstat(self.root / each).st_mode):
                os.chmod(self.root / each, 0o755)
                names = os.listdir(self.root / each)
            queue += [f"{each}/{name}" for name in names]
            if not names:
                yield each

    def discard(self, paths: Sequence[str]) -> None:
        """Remove files or whole folders. The next ``lay`` puts back those that belong."""
        for path in paths:
            remove(self.root / path)
            self._forget(path)

    def lay(self, layout: Layout, check_out: Callable[[list[str]], None]) -> None:
        """Go from ``laid`` to ``layout``. ``check_out`` writes the blobs at the given paths."""
        laid = self.laid
        outdated = [path for path, source in laid.items() if layout.get(path) != source]
        self.discard(outdated)
        for folder in [folder for folder, entries in self._stamps.items() if not entries]:
            self._prune(folder)
        missing = [path for path in layout if path not in laid]
        blobs = []
        for path in missing:
            self._make_folder(_split(path)[0])
            if isinstance(source := layout[path], Blob):
                blobs.append(path)
            elif source == EMPTY_FOLDER:
                self._make_folder(f"{path}/")
            else:
                _write(f"{self.root}/{path}", source)
        if blobs:
            check_out(blobs)
        for path in missing:
            self._record(path)
            laid[path] = layout[path]
        if missing:
            self._let_the_clock_tick()

    def adopt(self, kept: Path) -> dict[str, Source | None]:
        """Accept the differences, with a copy of each in ``kept``. ``None`` is a removed file."""
        changes: dict[str, Source | None] = {}
        numbers = itertools.count()
        kept.mkdir()
        for top in self.differences():
            changes |= dict.fromkeys(self.laid_below(top))
            self._forget(top)
            for path in self.present_below(top):
                if source := _keep(f"{self.root}/{path}", f"{kept}/{next(numbers)}"):
                    self._make_folder(f"{path}/" if source == EMPTY_FOLDER else _split(path)[0])
                    self._record(path)
                    changes[path] = self.laid[path] = source
        self._let_the_clock_tick()
        return changes

    def _record(self, path: str) -> None:
        folder, name = _split(path)
        self._stamps[folder][name] = _stamp(os.lstat(f"{self.root}/{path}"))

    def _forget(self, path: str) -> None:
        for name in list(self._stamps.get(f"{path}/", ())):
            self._forget(f"{path}/{name}")
        folder, name = _split(path)
        self._stamps.pop(f"{path}/", None)
        self._stamps.get(folder, {}).pop(name, None)
        self.laid.pop(path, None)

    def _make_folder(self, folder: str) -> None:
        if folder not in self._stamps:
            self._make_folder(_split(folder[:-1])[0])
            (self.root / folder).mkdir(exist_ok=True)
            self._stamps[folder] = {}
            self._record(folder[:-1])

    def _prune(self, folder: str) -> None:
        while folder and self._stamps.get(folder) == {} and folder[:-1] not in self.laid:
            if os.path.isdir(path := f"{self.root}/{folder}") and os.listdir(path):
                return
            self.discard([folder[:-1]])
            folder = _split(folder[:-1])[0]

    def _let_the_clock_tick(self) -> None:
        """Wait until file times advance, so that the next change gets a different time."""
        self._clock.touch()
        last = self._clock.stat().st_ctime_ns
        while self._clock.stat().st_ctime_ns == last:
            time.sleep(0.001)
            self._clock.touch()


def _split(path: str) -> tuple[str, str]:
    folder, slash, name = path.rpartition("/")
    return folder + slash, name


def _stamp(status: os.stat_result) -> int:
    """A number that changes when a file does. For a folder it is the negated mode."""
    return -status.st_mode if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns + status.st_ino


def _list(folder: str) -> dict[str, int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with os.scandir(descriptor) as entries:
            return {entry.name: _stamp(entry.stat(follow_symlinks=False)) for entry in entries}
    finally:
        os.close(descriptor)


def _write(path: str, source: File | Copy) -> None:
    if isinstance(source, Copy):
        shutil.copy2(source.path, path)
    elif source.mode == LINK:
        os.symlink(source.content, path)
    else:
        with open(path, "xb") as file:
            os.fchmod(file.fileno(), stat.S_IMODE(source.mode))
            file.write(source.content)


def _keep(path: str, copy: str) -> Source | None:
    mode = os.lstat(path).st_mode
    if stat.S_ISREG(mode):
        return Copy(shutil.copy2(path, copy))
    if stat.S_ISLNK(mode):
        return File(os.fsencode(os.readlink(path)), LINK)
    return EMPTY_FOLDER if stat.S_ISDIR(mode) else None
