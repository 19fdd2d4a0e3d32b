"""The installed versions, and the one rename that switches between them.

``current`` and ``previous`` are fixed links into ``active``, itself a link to a folder in
``pairs`` that holds a link to each of the two versions. Replacing ``active`` changes both.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omd_core import OmdError, file_lock, write_atomically

from ._formats import Distribution
from ._layout import DISTRIBUTION, root_of, running_version

_ROLES = ("current", "previous")


class Installation:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.staging = root / "staging"
        self._state = root / "install-state.json"

    @classmethod
    def running(cls, otherwise: str) -> "Installation":
        """The one this process runs from. ``otherwise`` is the advice for a pip install."""
        version = running_version()
        if version is None:
            raise OmdError(f"This is not a portable installation. {otherwise}")
        if (root := root_of(version)) is None:
            raise OmdError(f"{version} was unpacked by hand. Install it with install.sh.")
        return cls(Path(root))

    def folder(self, role: str) -> Path | None:
        link = self.root / role
        return link.resolve() if link.exists() else None

    @property
    def location(self) -> str:
        """Where ``install.sh`` found its release."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads(self._state.read_bytes())["releases"])
        return ""

    def remember(self, location: str) -> None:
        write_atomically(self._state, json.dumps({"format": 1, "releases": location}) + "\n")

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold the lock, and afterwards remove what this or an interrupted change left over."""
        with file_lock(self.root / "update.lock", wait=0):
            try:
                yield
            finally:
                self.tidy()

    def adopt(self, unpacked: Path) -> None:
        """Make a checked archive the current version, and the current one the previous."""
        version, now = Distribution.of(unpacked).version, self.folder("current")
        # A name of its own, so that reinstalling never writes over a version that is running.
        folder = self.root / "versions" / f"{version}-{os.urandom(4).hex()}"
        repairs = now is not None and now.name.rpartition("-")[0] == version
        folder.parent.mkdir(exist_ok=True)
        unpacked.rename(folder)
        self.switch(folder, self.folder("previous") if repairs else now)

    def switch(self, current: Path, previous: Path | None) -> None:
        pair = self.root / "pairs" / os.urandom(4).hex()
        pair.mkdir(parents=True)
        for role, folder in zip(_ROLES, (current, previous), strict=True):
            if folder is not None:
                (pair / role).symlink_to(f"../../versions/{folder.name}")
            if not (self.root / role).is_symlink():
                (self.root / role).symlink_to(f"active/{role}")
        (pair / "draft").symlink_to(pair.relative_to(self.root))
        os.sync()  # After a power cut the link must not lead to files that were never written.
        (pair / "draft").replace(self.root / "active")

    def tidy(self) -> None:
        kept = {self.folder(name) for name in (*_ROLES, "active")}
        unused = {*self.root.glob("versions/*"), *self.root.glob("pairs/*")} - kept
        for folder in (self.staging, *sorted(unused)):
            if not _is_running(folder):
                shutil.rmtree(folder, ignore_errors=True)


def _is_running(version: Path) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError), open(version / DISTRIBUTION) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
