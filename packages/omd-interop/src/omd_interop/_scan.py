"""One look at one folder's files, which remembers enough to tell when it is out of date."""

import functools
import os
import stat
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from omd_contracts.frontmatter import split_frontmatter
from omd_core import App, Definition, OmdError, Workspace, inside

from ._formats import parse, read_text

MAX_TEXT_BYTES = 1 << 20
MAX_DATA_BYTES = 128 << 20  # ~/.claude.json also holds history.
MAX_ENTRIES = 20_000
_CLOCK_TICK_NS = 20_000_000

T = TypeVar("T")
_Signature = tuple[int, int, int, int]


def table(value: object) -> dict[str, Any]:
    """``value`` if it is a mapping, or else an empty one."""
    return value if isinstance(value, dict) else {}


def strings(value: object) -> tuple[str, ...]:
    """A string or a list of them, as a tuple."""
    items = value if isinstance(value, list) else [value]
    return tuple(item for item in items if isinstance(item, str))


def user_home(app: App) -> Path:
    return app.home.user.resolve()


@functools.lru_cache(maxsize=256)
def project_folders(root: Path, folder: Path) -> tuple[Path, ...]:
    """From ``root`` down to ``folder``."""
    return tuple(path for path in (*reversed(folder.parents), folder) if path.is_relative_to(root))


def _signature(path: str) -> _Signature | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mode, status.st_ino, status.st_size, status.st_ctime_ns


class Scan:
    """``folder`` is the home folder when ``user`` is true, and otherwise one in the project.

    A file that is missing reads as empty. So does one that is broken, which is reported, and
    one outside the project that the project points to, until that link is reviewed.
    """

    def __init__(self, app: App, workspace: Workspace, folder: Path | None = None) -> None:
        self.app, self.workspace, self.environ = app, workspace, app.environ
        self.home = app.shared(user_home)
        self.user = folder is None
        self.folder = folder or self.home
        self.errors: dict[str, None] = {}
        self.notes: dict[str, None] = {}
        self.restrictions: dict[str, None] = {}
        # Why a file could not be used, and as much of its text as was read.
        self.broken: dict[Path, tuple[str, str]] = {}
        self.links: dict[Definition, bool] = {}
        self._watched: dict[str, _Signature | None] = {}
        self._followed: list[tuple[Callable[[], object], object]] = []
        self._settled = True

    @property
    def project(self) -> Path:
        """What the project variables of this level's files stand for."""
        return self.workspace.root if self.user else self.folder

    @property
    def project_folders(self) -> tuple[Path, ...]:
        return project_folders(self.workspace.root, self.workspace.folder)

    def user_config(self, name: str, variable: str = "") -> Path:
        """An agent's folder under the home, unless ``variable`` moves it."""
        moved = self.environ.get(variable)
        return self.locate(moved, self.home) if moved else self.home / name

    def config(self, name: str, variable: str = "") -> Path:
        """An agent's folder at this level."""
        return self.user_config(name, variable) if self.user else self.folder / name

    def locate(self, written: str, base: Path) -> Path:
        """A path as a file spells it: relative, absolute or under ``~``."""
        path = self.home / written[2:] if written.startswith("~/") else base / written
        return Path(os.path.normpath(path))

    def error(self, path: Path, reason: str) -> None:
        """Report what could not be read. The user is told in the session too."""
        self.errors[f"{path}: {reason}"] = None

    def note(self, path: Path, remark: str) -> None:
        """Tell ``omd doctor`` about something that is valid but has no effect here."""
        self.notes[f"{path}: {remark}"] = None

    def unenforced(self, path: Path, what: str) -> None:
        """Name a restriction that does not hold here. The user is told when a session starts."""
        self.restrictions[f"{path}: {what}"] = None

    def in_project(self, path: Path) -> bool:
        """Whether the agent could have written the file, or the link to it."""
        root = self.workspace.root
        return path.is_relative_to(root) or inside(path, root)

    def relative(self, path: Path) -> str:
        root = self.workspace.root
        return os.path.relpath(path if path.is_relative_to(root) else path.resolve(), root)

    def may_follow(self, path: Path, named_by: Path | None = None) -> bool:
        """False while the project points outside itself here and nobody has agreed to that."""
        root, source = self.workspace.root, named_by
        if inside(path, root):
            return True
        if path.is_relative_to(root):
            # Agreeing to a link to a folder covers what is in it.
            source = path = next(p for p in project_folders(root, path) if not inside(p, root))
        if source is None or not self.in_project(source):
            return True
        target = os.path.realpath(path)
        name = f"{self.relative(source)} -> {target}"
        link = Definition("outside link", name, f"Read {target} and give it to the model.\n")
        self.links[link] = self.app.trust.approved(self.workspace, link)
        return self.links[link]

    def watch(self, path: Path) -> int:
        """The file's mode, or 0 if it is missing. A later change makes this scan stale."""
        key = str(path)
        if key not in self._watched:
            # One missing folder stands for everything that was looked for in it.
            if self.folder in path.parents[1:] and not self.watch(path.parent):
                return 0
            self._watched[key] = seen = _signature(key)
            if seen is None and os.path.isdir(path.parent) and not os.access(path.parent, os.X_OK):
                self._cannot_read(path.parent, PermissionError("Permission denied"))
            # A second write within one tick of the file system's clock would go unnoticed.
            self._settled &= not seen or abs(time.time_ns() - seen[3]) > _CLOCK_TICK_NS
        return (self._watched[key] or (0,))[0]

    def follow(self, read: Callable[[], T]) -> T:
        """The value of ``read()``. This scan is stale once that returns something else."""
        self._followed.append((read, value := read()))
        return value

    def is_current(self) -> bool:
        return (
            self._settled
            and all(read() == value for read, value in self._followed)
            and all(_signature(path) == seen for path, seen in self._watched.items())
            and all(
                self.app.trust.approved(self.workspace, link) == approved
                for link, approved in self.links.items()
            )
        )

    def is_file(self, path: Path, named_by: Path | None = None) -> bool:
        return stat.S_ISREG(self.watch(path)) and self.may_follow(path, named_by)

    def text(self, path: Path, named_by: Path | None = None, limit: int = MAX_TEXT_BYTES) -> str:
        """Pass ``named_by`` when another file chose this path, as an import does."""
        try:
            return read_text(path, limit) if self.is_file(path, named_by) else ""
        except OmdError as error:
            self.errors[str(error)] = None
            self.broken[path] = (str(error).removeprefix(f"{path}: "), "")
        except OSError as error:
            self._cannot_read(path, error)
        return ""

    def _cannot_read(self, path: Path, error: OSError) -> None:
        self.error(path, error.strerror or str(error))
        self.broken[path] = (error.strerror or str(error), "")

    def markdown(self, path: Path) -> tuple[dict[str, Any], str]:
        """The front matter and the body."""
        try:
            return split_frontmatter(self.text(path))
        except OmdError as error:
            self.error(path, str(error))
            return {}, ""

    def data(self, path: Path) -> dict[str, Any]:
        """A JSON, JSONC or TOML file."""
        text = self.text(path, limit=MAX_DATA_BYTES)
        try:
            return parse(text, path) if text else {}
        except OmdError as error:
            self.errors[str(error)] = None
            self.broken[path] = (str(error).removeprefix(f"{path}:").strip(), text)
            return {}

    def children(self, folder: Path) -> list[Path]:
        """What a folder holds, hidden names aside."""
        if not stat.S_ISDIR(self.watch(folder)) or not self.may_follow(folder):
            return []
        try:
            names = os.listdir(folder)
        except OSError as error:
            self._cannot_read(folder, error)
            return []
        return [folder / name for name in sorted(names) if name[0] != "."]

    def files(self, folder: Path, suffix: str, *, nested: bool = True) -> list[Path]:
        """The files whose names end in ``suffix``, in any case."""
        found, queue, seen = [], self.children(folder), {os.path.realpath(folder)}
        for path in queue:
            if len(queue) > MAX_ENTRIES:
                self.error(folder, f"holds more than {MAX_ENTRIES:,} entries")
                return []
            if path.name.lower().endswith(suffix):
                found.append(path)
            elif nested and path.is_dir() and (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                queue += self.children(path) if path.name != "node_modules" else []
        return found
