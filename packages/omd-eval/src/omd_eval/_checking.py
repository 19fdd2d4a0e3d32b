"""Checks that every task of a suite can be failed and can be passed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from omd_contracts.experiments import Watch
from omd_core import App, OmdError, canonical_json, digest

from ._judge import flaws
from ._scratch import on_sites
from ._site import Site
from ._store import Store
from ._tasks import Task


def check_tasks(
    app: App, tasks: Mapping[str, Task], folders: Sequence[Path], watch: Watch | None = None
) -> dict[str, Sequence[str]]:
    """Each task's flaws. ``folders`` are the tasks' own, hidden here as they are in a trial."""
    found: dict[str, Sequence[str]] = dict.fromkeys(tasks, ())

    def keep(name: str, problems: Sequence[str]) -> None:
        found[name] = problems
        if not problems:
            mark_sound(app, tasks[name])

    def check(name: str, site: Site) -> Sequence[str]:
        return flaws(app, tasks[name], site)

    on_sites(app, list(tasks), folders, check, keep, "tasks checked", watch)
    return found


def require_sound(
    app: App,
    suite: str,
    tasks: Mapping[str, Task],
    folders: Sequence[Path],
    watch: Watch | None = None,
) -> None:
    """Raise if any task is flawed, before tokens are spent. Each task is checked only once."""
    store = Store(app)
    if store.is_checked(suite):
        return
    unchecked = {
        name: task for name, task in tasks.items() if not store.is_checked(_key(app, task))
    }
    checked = check_tasks(app, unchecked, folders, watch)
    lines = [f"{name}: {found[0]}" for name, found in checked.items() if found]
    if lines:
        raise OmdError("\n".join(["The suite has flawed tasks, so no trial was run.", *lines[:10]]))
    store.mark_checked(suite)


def mark_sound(app: App, task: Task) -> None:
    Store(app).mark_checked(_key(app, task))


def _key(app: App, task: Task) -> str:
    return digest(canonical_json(task.store(app.ledger)))
