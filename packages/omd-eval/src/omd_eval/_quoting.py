"""Recognises lines of a task's solution or hidden checks in a text."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from omd_core import App, OmdError

from ._git import git
from ._roles import is_prose
from ._tasks import Task

# Shorter lines, such as `import pytest`, are alike by chance.
_TELLING_LENGTH = 16


def quotes(app: App, task: Task, text: str) -> bool:
    """Whether ``text`` holds such a line. Whitespace is ignored, so a wrapped one is found too."""
    text = _squeezed(text)
    for path, file in (*task.solution.items(), *task.checks.items()):
        lines = [] if is_prose(path) else file.content.decode(errors="replace").splitlines()
        found = [s for s in map(_squeezed, lines) if len(s) >= _TELLING_LENGTH and s in text]
        if found:
            given = _squeezed("".join(_given(app, task, path)))
            if any(line not in given for line in found):
                return True
    return False


def _given(app: App, task: Task, path: str) -> Iterable[str]:
    """The prompt, the task's own files, and ``path`` as its commit has it."""
    yield task.spec.prompt
    yield from (file.content.decode(errors="replace") for file in task.fixture.values())
    if task.spec.commit:
        with suppress(OmdError):  # The file is new.
            old = git(app, Path(task.repository), "cat-file", "blob", f"{task.spec.commit}:{path}")
            yield old.decode(errors="replace")


def _squeezed(text: str) -> str:
    return "".join(text.split())
