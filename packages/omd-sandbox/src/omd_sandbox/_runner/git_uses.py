"""Finds the files that Git runs or includes in a working tree, because settings name them."""

import errno
import os

from .git_config import Setting, is_inert, read_settings, read_text
from .rules import Rules, resolve, under, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_INCLUDES = 100
# Sections whose commands Git starts by itself, unlike an alias.
_RUN_UNASKED = "core credential diff filter gpg hook interactive merge pager sequence"
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Uses:
    """Real paths. ``stamps`` has the state of each file that was read to find them."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self.folders: list[str] = []
        self.stamps: dict[str, object] = {}

    def covers(self, path: str) -> bool:
        return path in self.files or under(path, self.folders)

    def inside(self, folder: str) -> list[str]:
        return [path for path in (*self.files, *self.folders) if within(path, folder)]


class GitUses:
    """Raises ``OSError`` when a folder or file that the command could have locked is unreadable.

    ``on_linked`` gets each new or changed working tree whose repository lies elsewhere.
    """

    def __init__(self, rules: Rules, on_linked: "Callable[[str], None]") -> None:
        self._rules, self._on_linked = rules, on_linked
        self._known: dict[str, Uses] = {}

    def around(self, folder: str) -> Uses:
        """What the repositories that contain ``folder`` use now, and the user's own settings."""
        uses = Uses()
        for tree in (*trees_around(folder), ""):
            known = self._known.get(tree)
            if not known or any(_stamp(path) != old for path, old in known.stamps.items()):
                linked = not os.path.isdir(f"{tree}/.git/.") or os.path.islink(f"{tree}/.git")
                linked = linked or os.path.lexists(f"{tree}/.git/commondir")
                if tree and linked:
                    self._on_linked(tree)
                known = self._known[tree] = self.in_tree(tree, linked=bool(tree) and linked)
            uses.files += known.files
            uses.folders += known.folders
        return uses

    def project_trees(self) -> list[str]:
        return [tree for root in self._rules.write for tree in trees_around(root)]

    def in_tree(self, tree: str, *, linked: bool) -> Uses:
        """A ``linked`` tree can be pointed at the project's repository at any moment."""
        uses, home = Uses(), os.path.dirname(self._rules.git_settings[0])
        uses.stamps[f"{tree}/.git"] = _stamp(f"{tree}/.git")
        folders = _git_folders(tree) if tree else []
        hooks = [f"{folder}/hooks" for folder in folders]
        for other in self.project_trees() if linked else ():
            folders += [folder for folder in _git_folders(other) if folder not in folders]
        own = [f"{folder}/{name}" for folder in folders for name in ("config", "config.worktree")]
        files, scripts = [*self._rules.git_settings, *own], list[str]()
        for number, file in enumerate(files):  # Includes are appended on the way.
            uses.stamps[file] = _stamp(file)
            for key, value in self._settings(file) if number < _MAX_INCLUDES else ():
                section = key.partition(".")[0]
                if section in ("include", "includeif") and value:
                    files.append(_absolute(value, os.path.dirname(file), home))
                elif key == "core.hookspath" and value:
                    # Husky's hooks in .husky/_ only start the scripts beside that folder.
                    hooks.append(_absolute(value, tree, home).rstrip("/").removesuffix("/_"))
                elif section in _RUN_UNASKED.split() and not is_inert(key, value):
                    scripts += _scripts_in(value, tree, home) if key != "core.worktree" else []
        uses.stamps |= {folder: _stamp(folder) for folder in hooks}
        entries = [f"{folder}/{name}" for folder in hooks for name in self._names(folder)]
        links: list[str] = []
        named = (*files, *scripts, *filter(os.path.islink, entries))
        real = [resolve(path, links) for path in named], [resolve(path, links) for path in hooks]
        uses.files = [path for path in (*real[0], *links) if not within(tree or "/", path)]
        uses.folders = [path for path in real[1] if path not in ("/", tree)]
        return uses

    def _settings(self, path: str) -> list[Setting]:
        try:
            return read_settings(path)
        except ValueError:  # Git refuses to run with it too.
            return []
        except PermissionError:
            if self._rules.writable(os.path.realpath(path)):
                raise
            return []

    def _names(self, folder: str) -> list[str]:
        try:
            return names_in(folder)
        except PermissionError:
            if self._rules.writable(os.path.realpath(folder)):
                raise
            return []


def exists(path: str) -> bool:
    """Unlike ``os.path.lexists``, it raises when a locked folder or a long path hides the truth."""
    try:
        os.lstat(path)
    except OSError as error:
        if error.errno not in _ABSENT:
            raise
        return False
    return True


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError as error:
        if error.errno not in _ABSENT:
            raise
        return []


def trees_around(folder: str) -> list[str]:
    """The working trees that contain ``folder``, nearest first."""
    trees = []
    while folder.strip("/"):
        if exists(f"{folder}/.git"):
            trees.append(folder)
        folder = folder.rpartition("/")[0]
    return trees


def _scripts_in(command: str, tree: str, home: str) -> list[str]:
    """A word that looks like a path counts even if nothing is there yet."""
    words = (word.strip("!'\"") for word in command.split())
    paths = {word: _absolute(word, tree, home) for word in words}
    return [path for word, path in paths.items() if {".", "/"} & {*word} or os.path.isfile(path)]


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError as error:
        return error.errno
    # A .git folder changes with every commit.
    busy = path.endswith("/.git") and os.path.isdir(path)
    return status.st_ino, status.st_mode, busy or (status.st_ctime_ns, status.st_size)


def _git_folders(tree: str) -> list[str]:
    folder = f"{tree}/.git"
    try:
        if not os.path.isdir(folder) and (named := read_text(folder).removeprefix("gitdir:")):
            folder = os.path.realpath(os.path.join(tree, named.strip()))
    except ValueError:
        return []
    if not os.path.isdir(folder):  # uv leaves empty files named .git in its cache.
        return []
    common, in_worktrees, _ = folder.rpartition("/worktrees/")
    return [folder, common] if in_worktrees else [folder]


def _absolute(path: str, base: str, home: str) -> str:
    return home + path[1:] if path.startswith("~/") else os.path.join(base or "/", path)
