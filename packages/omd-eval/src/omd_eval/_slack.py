"""Finds the parts of a solution that a task's assertions pass without."""

import difflib
import itertools
import re
import time
from collections.abc import Callable, Iterator
from functools import partial

import attrs

from omd_core import App

from ._finished import finished_state
from ._judge import each_failure
from ._site import Site
from ._tasks import Task
from ._trees import File, Tree

MAX_RUNS = 40
MAX_SECONDS = 120.0
_MAX_COMPARED_BYTES = 200_000
_NAME = re.compile(rb"[A-Za-z_]\w*")

Files = dict[str, File | None]
"""The solution's files. None stands for one that it deletes."""
Part = tuple[str, Callable[[Files], Files]]


def unneeded_parts(app: App, task: Task, before: Tree, site: Site) -> Iterator[str]:
    """Undo renames, then files, then single changes, keeping each undone while the task passes."""
    files: Files = {**task.solution, **dict.fromkeys(task.spec.deletes)}
    runs, deadline = itertools.count(), time.monotonic() + MAX_SECONDS
    for parts_of in (_renames, _whole_files, _hunks):
        for description, undo in list(parts_of(files, before)):
            fewer = {path: file for path, file in undo(files).items() if file != before.get(path)}
            if not fewer or fewer == files:
                continue
            if next(runs) >= MAX_RUNS or time.monotonic() > deadline:
                yield "possibly more; the rest of the solution was too large to try"
                return
            if _passes(app, task, fewer, site):
                files = fewer
                yield description


def _passes(app: App, task: Task, files: Files, site: Site) -> bool:
    task = task.with_spec(deletes=tuple(path for path in files if not files[path]))
    solution = {path: file for path, file in files.items() if file}
    finished_state(attrs.evolve(task, solution=solution), site, solved=True)
    return not any(each_failure(app, task, site, None))


def _renames(files: Files, before: Tree) -> Iterator[Part]:
    """Find renamed names. Each is undone everywhere at once, or the code would break."""
    pairs: dict[bytes, bytes] = {}
    edited = list(_edited(files, before))
    old_names = {name for _, old, _ in edited for name in _NAME.findall(old)}
    new_names = {name for _, _, new in edited for name in _NAME.findall(new)}
    for _, old, new in edited:
        for _, a, b, c, d in _changes(old, new):
            was = _NAME.findall(b"".join(old.splitlines(True)[a:b]))
            now = _NAME.findall(b"".join(new.splitlines(True)[c:d]))
            for tag, i, _, j, _ in difflib.SequenceMatcher(None, was, now).get_opcodes():
                if tag == "replace" and was[i] not in new_names and now[j] not in old_names:
                    pairs.setdefault(now[j], was[i])
    for new, old in pairs.items():
        yield f"the renaming of {old.decode()} to {new.decode()}", partial(_renamed, new, old)


def _renamed(new: bytes, old: bytes, files: Files) -> Files:
    pattern = re.compile(rb"\b%s\b" % new)
    return {p: f and f._replace(content=pattern.sub(old, f.content)) for p, f in files.items()}


def _whole_files(files: Files, before: Tree) -> Iterator[Part]:
    # New files come last: the changes that use them must be undone first.
    for path in sorted(files, key=lambda path: (path not in before, path)):
        written = "the change to" if path in before else "the new"
        what = written if files[path] else "the removal of"
        yield f"{what} {path}", partial(_replaced, path, before.get(path))


def _replaced(path: str, file: File | None, files: Files) -> Files:
    return files | {path: file}


def _hunks(files: Files, before: Tree) -> Iterator[Part]:
    for path, old, new in _edited(files, before):
        changes = _changes(old, new)
        # From the end, so that undoing one does not move the others.
        for _, a, b, c, d in reversed(changes if len(changes) > 1 else []):
            lines = old.splitlines(True)[a:b]
            yield f"the change to {path} at line {a + 1}", partial(_spliced, path, c, d, lines)


def _spliced(path: str, start: int, end: int, lines: list[bytes], files: Files) -> Files:
    if not (file := files.get(path)):
        return files
    now = file.content.splitlines(True)
    return files | {path: file._replace(content=b"".join([*now[:start], *lines, *now[end:]]))}


def _edited(files: Files, before: Tree) -> Iterator[tuple[str, bytes, bytes]]:
    for path, file in files.items():
        old = before.get(path)
        if file and old and max(len(file.content), len(old.content)) <= _MAX_COMPARED_BYTES:
            yield path, old.content, file.content


def _changes(old: bytes, new: bytes) -> list[tuple[str, int, int, int, int]]:
    matcher = difflib.SequenceMatcher(None, old.splitlines(True), new.splitlines(True))
    return [change for change in matcher.get_opcodes() if change[0] != "equal"]
