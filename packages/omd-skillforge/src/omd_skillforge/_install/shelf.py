"""Reads and swaps whole skills in one of the harness's skill folders, following no link."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from omd_contracts.secrets import is_secret_file
from omd_contracts.skills import MAX_FILES, MAX_PROJECT_BYTES, NOT_CONTENT
from omd_core import App, OmdError, Stale, digest, open_without_links, write_atomically

from .._folders import Folder
from .records import Content, Origins

_NEW, _OLD = ".omd-new-", ".omd-old-"


class Shelf:
    def __init__(self, app: App, folder: Folder) -> None:
        self.app, self.folder, self.path = app, folder, folder.path
        self._base = folder.base.resolve()
        self._real = self._base / folder.path.relative_to(folder.base)

    def read(self, name: str, *, keep: bool = False) -> Content:
        """What the folder ``name`` holds now. With ``keep``, its files are stored for an undo."""
        files: dict[str, str] = {}
        programs, size = [], 0
        for path in self._files(top := self._real / name):
            status, relative = path.lstat(), path.relative_to(top).as_posix()
            if len(files) == MAX_FILES or (size := size + status.st_size) > MAX_PROJECT_BYTES:
                raise Stale(f"{top} is too large to keep for an undo. Move it away yourself.")
            with open_without_links(path) as file:
                files[relative] = (self.app.ledger.put_blob if keep else digest)(file.read())
            programs += [relative] * bool(status.st_mode & 0o100)
        origin = Origins(self.app).get(self.path / name) if files else None
        return Content(files, tuple(sorted(programs)), origin)

    def _files(self, top: Path) -> Iterator[Path]:
        if top.resolve() != top or top.is_file():
            raise Stale(f"{top} is a file or is behind a link, so it is not changed.")
        queue = [top] if top.is_dir() else []
        for path in queue:
            if path.name == ".git" or path.is_symlink() or not (path.is_dir() or path.is_file()):
                raise Stale(f"An undo could not bring back {path}. Move it away yourself.")
            if path.is_dir():
                queue += (c for c in path.iterdir() if c.name not in NOT_CONTENT - {".git"})
            else:
                yield path

    def put(self, contents: Mapping[str, Content]) -> None:
        """Give each folder its content. All are written out first, then renamed into place."""
        with self._opened() as shelf, ExitStack() as on_failure:
            for name, content in contents.items():
                for file, key in content.files.items():
                    mode = 0o755 if file in content.programs else 0o644
                    mode &= 0o700 if is_secret_file(file) else mode
                    path, data = self._real / (_NEW + name) / file, self.app.ledger.get_blob(key)
                    write_atomically(path, data, mode=mode, below=self._base)
            for name, content in contents.items():
                moves = [(name, _OLD + name)] * os.path.lexists(self._real / name)
                for old, new in moves + [(_NEW + name, name)] * bool(content.files):
                    os.rename(old, new, src_dir_fd=shelf, dst_dir_fd=shelf)
                    on_failure.callback(os.rename, new, old, src_dir_fd=shelf, dst_dir_fd=shelf)
            os.fsync(shelf)
            on_failure.pop_all()

    @contextmanager
    def _opened(self) -> Iterator[int]:
        """The folder's descriptor. Drafts are cleared away before and after."""
        try:
            with ExitStack() as cleanup:
                self._base.mkdir(parents=True, exist_ok=True)
                cleanup.callback(os.close, shelf := os.open(self._base, os.O_DIRECTORY))
                for part in self._real.relative_to(self._base).parts:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=shelf)
                    shelf = os.open(part, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=shelf)
                    cleanup.callback(os.close, shelf)
                _clear_drafts(shelf)
                cleanup.callback(_clear_drafts, shelf)
                yield shelf
        except OSError as error:
            raise OmdError(f"Cannot change {self.path}: {error}") from None


def _clear_drafts(shelf: int) -> None:
    for name in os.listdir(shelf):
        if name.startswith((_NEW, _OLD)):
            shutil.rmtree(name, ignore_errors=True, dir_fd=shelf)
