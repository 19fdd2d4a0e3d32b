"""Scores a workspace by its task's assertions, and checks that a task can fail and pass."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_type_hints

from omd_contracts.evaluation import AssertionKind, Transcript
from omd_contracts.experiments import Watch
from omd_contracts.hooks import omd_assertions
from omd_core import App, OmdError, canonical_json, digest, redact, structure

from ._finished import Finished, finished_state
from ._scratch import on_sites
from ._site import Site
from ._store import Store
from ._tasks import Task

_STAGES = ("transcript", "files", "commands")


def parse_assertions(app: App, task: Task) -> list[tuple[AssertionKind, Any]]:
    """Each assertion's kind and checked arguments, in the order they are evaluated."""
    kinds = app.named(omd_assertions)
    parsed = []
    for assertion in task.spec.assertions:
        [(name, given)] = assertion.items()
        if (kind := kinds.get(name)) is None:
            raise OmdError(f"unknown assertion {name!r} (known: {', '.join(sorted(kinds))})")
        check = kind.load()
        wanted = get_type_hints(check).get(next(iter(inspect.signature(check).parameters)), Any)
        parsed.append((kind, structure(given, wanted, name)))
    return sorted(parsed, key=lambda pair: _STAGES.index(pair[0].examines))


def failures(app: App, task: Task, site: Site, transcript: Transcript | None) -> list[str]:
    """Why the workspace fails the task. With no transcript, assertions on one are skipped."""
    return list(each_failure(app, task, site, transcript))


def each_failure(app: App, task: Task, site: Site, transcript: Transcript | None) -> Iterator[str]:
    workspace = site.workspace
    if workspace.is_symlink() or not workspace.is_dir():
        yield "the workspace was removed"
        return
    trial, checks_in_place = Finished(task, site, transcript or Transcript()), False
    for kind, arguments in parse_assertions(app, task):
        if kind.examines == "transcript" and transcript is None:
            continue
        if kind.examines == "commands" and not checks_in_place:
            trial.lay_checks()
            checks_in_place = True
        if (problem := kind.load()(arguments, trial)) is not None:
            yield redact(f"{kind.name}: {problem}".replace(f"{workspace}/", ""))


def flaws(app: App, task: Task, site: Site) -> Sequence[str]:
    """Why the task cannot tell good work from none."""
    try:
        site.prepare(task.recipe)
        if not any(each_failure(app, task, site, Transcript())):
            return ["It passes on its untouched fixture."]
        if not task.has_solution:
            return []
        finished_state(task, site, solved=True)
        return [f"It fails on its solution. {why}" for why in failures(app, task, site, None)]
    except OmdError as error:
        return [str(error)]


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
