"""The files as one call sees them. Each is read once, so all its offsets agree."""

import os
from collections.abc import Sequence
from pathlib import Path

from omd_core import OmdError
from omd_sandbox import Policy, can_read

from ._text import MAX_FILE_BYTES, Text
from ._tree import Tree


class Sources:
    """Reads and keeps files for one call. Nothing ``hidden`` or ``denied`` is read."""

    def __init__(self, folder: Path, hidden: frozenset[str], denied: Sequence[str] = ()) -> None:
        self.folder, self.denied = folder, tuple(denied)
        self.tree = Tree.scan(str(folder), hidden)
        self.paths: dict[str, str] = {}
        self._hidden = tuple(f"{path}/" for path in hidden)
        self._rules = Policy(hide_globs=denied) if denied else None
        self._texts: dict[str, Text] = {}

    def name(self, path: str) -> str:
        """A path as it is shown: relative, if it is in the workspace."""
        return path.removeprefix(f"{self.folder}/")

    def is_own(self, path: str) -> bool:
        """Whether a file is the project's own, not a library's."""
        return self.name(path) != path and not self.tree.is_dependency(path)

    def is_denied(self, path: str) -> bool:
        return self._rules is not None and not can_read(self._rules, Path(path))

    def data(self, path: str) -> bytes:
        if f"{path}/".startswith(self._hidden):
            raise OmdError(f"{path} is inside OMD's own state or a store of credentials.")
        if self.is_denied(path):
            raise OmdError(f"A rule denies reading {self.name(path)}.")
        if not os.path.isfile(path):
            raise OmdError(f"{self.name(path)} is not a file.")
        try:
            if os.path.getsize(path) > MAX_FILE_BYTES:
                raise OmdError(f"{self.name(path)} is over {MAX_FILE_BYTES >> 20} MiB.")
            with open(path, "rb") as file:
                return file.read()
        except OSError as error:
            raise OmdError(f"Cannot read {self.name(path)}: {error.strerror}.") from None

    def text(self, path: str) -> Text:
        if path not in self._texts:
            self._texts[path] = Text.decode(self.data(path), self.name(path))
        return self._texts[path]

    def readable(self, path: str) -> Text | None:
        try:
            return self.text(path)
        except OmdError:
            return None

    def place(self, path: str, offset: int) -> str:
        text = self.readable(path)
        return f"{self.name(path)}:{text.place(offset)}" if text else self.name(path)

    def line(self, path: str, offset: int) -> str:
        """``path:line:column: the text there``."""
        text = self.readable(path)
        return self.place(path, offset) + (f": {text.excerpt(offset)}" if text else "")

    def forget(self) -> None:
        """Free the texts at the end of a call."""
        self._texts.clear()
        self.paths.clear()
