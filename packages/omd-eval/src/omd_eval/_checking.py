"""Checks that every task of a suite can be failed and can be passed."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from omd_core import App, OmdError

from ._judge import answers, flaws
from ._scratch import scratch_folder
from ._store import Store
from ._tasks import Task


def check_tasks(
    app: App, tasks: Mapping[str, Task], folders: Sequence[Path]
) -> dict[str, Sequence[str]]:
    """Each task's flaws. ``folders`` are the tasks' own, hidden here as they are in a trial."""
    hide = answers(tasks.values(), folders)
    with scratch_folder(app) as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(lambda task: flaws(app, task, scratch / task.name, hide), tasks.values())
        return dict(zip(tasks, found, strict=True))


def require_sound(app: App, suite: str, tasks: Mapping[str, Task], folders: Sequence[Path]) -> None:
    """Spend nothing on a suite with a flawed task."""
    store = Store(app)
    if store.is_checked(suite):
        return
    checked = check_tasks(app, tasks, folders)
    lines = [f"{name}: {found[0]}" for name, found in checked.items() if found]
    if lines:
        raise OmdError("\n".join(["The suite has flawed tasks, so no trial was run.", *lines[:10]]))
    store.mark_checked(suite)
