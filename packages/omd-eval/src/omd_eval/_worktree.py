"""A repository's state at one moment: its commit, and the files that differ from it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from omd_contracts.secrets import is_secret_file
from omd_core import App, OmdError, inside

from ._git import SUBMODULE, contents, files_of, git
from ._trees import File, Tree, is_content, read_file

MAX_CHANGED_FILES = 2000
MAX_CHANGED_BYTES = 4 << 20
# Skills and plugins in any agent's folder. An ablation must be able to leave them out.
_ASSET_FILE = re.compile(r"(^|/)\.(dsh|[^/]+/skills)/")
# How many fields come before the path in each kind of line of `git status --porcelain=v2`.
_FIELDS = {"1": 8, "u": 10, "?": 1}


class Worktree(NamedTuple):
    """``left_out`` says why the content of a changed file is not known."""

    commit: str
    changed: Tree
    deleted: list[str]
    left_out: dict[str, str]


def belongs_in_a_task(path: str) -> bool:
    return is_content(path) and not _ASSET_FILE.search(path)


def look(app: App, root: Path, moment: int) -> Worktree:
    """The state at ``moment``, in nanoseconds. What was written since is left out."""
    options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall")
    status = git(app, root, "status", *options, "--ignore-submodules=all")
    changed: dict[str, File] = {}
    deleted: list[str] = []
    left_out: dict[str, str] = {}
    commit, room = "", MAX_CHANGED_BYTES
    for line in filter(None, os.fsdecode(status).split("\0")):
        if line.startswith("# branch.oid ") and "(initial)" not in line:
            commit = line.split()[-1]
        if line[0] not in _FIELDS:
            continue
        name = line.split(" ", _FIELDS[line[0]])[-1]
        path = root / name
        if not belongs_in_a_task(name) or is_secret_file(name):
            continue
        if len(changed) + len(deleted) + len(left_out) >= MAX_CHANGED_FILES:
            left_out["other files"] = f"more than {MAX_CHANGED_FILES:,} were uncommitted"
            break
        try:
            if not inside(path.parent, root) or (path.is_dir() and not path.is_symlink()):
                raise FileNotFoundError
            if path.lstat().st_size > room:
                left_out[name] = f"uncommitted changes passed {MAX_CHANGED_BYTES >> 20} MiB"
                continue
            file = read_file(path)
            if path.lstat().st_ctime_ns <= moment:
                changed[name] = file
                room -= len(file.content)
            else:
                left_out[name] = "it was written before it could be recorded"
        except (FileNotFoundError, NotADirectoryError):
            folder = next(parent for parent in path.parents if parent.exists())
            if folder.stat().st_ctime_ns <= moment:
                deleted.append(name)
            else:
                left_out[name] = "it was removed before it could be recorded"
        except (OSError, OmdError):
            left_out[name] = "it could not be read"
    return Worktree(commit, changed, deleted, left_out)


def whole_tree(app: App, root: Path, state: Worktree) -> dict[str, File]:
    files = files_of(app, root, state.commit) if state.commit else {}
    own = {p: blob for p, blob in files.items() if blob.mode != SUBMODULE and belongs_in_a_task(p)}
    read, gone = contents(app, root, own.values()), set(state.deleted)
    tree = {path: File(read[blob], blob.mode) for path, blob in own.items()} | dict(state.changed)
    return {path: file for path, file in tree.items() if path not in gone}
