"""A suite: tasks frozen under one digest, and the order in which they are tried."""

import json
import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import attrs

from omd_core import App, OmdError, Session, canonical_json, digest, inside, read_yaml

from ._judge import parse_assertions
from ._tasks import Task, read_task, task_file

STARTER = Path(__file__).parent / "starter"
MAX_TASKS = 1000
MAX_BYTES = 2 << 30
_PROJECT_TASKS = ".dsh/eval/tasks"


def captured_folder(app: App) -> Path:
    return app.home.state / "eval" / "tasks"


@attrs.frozen(slots=False)
class Suite:
    """``digest`` covers every byte of every task. ``records`` are their stored forms."""

    digest: str
    records: Sequence[dict[str, Any]] = attrs.field(repr=False)

    @classmethod
    def load(cls, app: App, key: str) -> "Suite":
        return cls(key, json.loads(app.ledger.get_blob(key))["tasks"])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(record["name"] for record in self.records)

    def tasks(self, app: App) -> dict[str, Task]:
        return {record["name"]: Task.restore(app.ledger, record) for record in self.records}

    def task_at(self, position: int) -> str:
        """Each round holds every task once, shuffled by the digest and so before any result."""
        round_number, index = divmod(position, len(self.names))
        return _shuffled(self.names, f"{self.digest} {round_number}")[index]


@lru_cache(maxsize=4)
def _shuffled(names: tuple[str, ...], seed: str) -> list[str]:
    return sorted(names, key=lambda name: digest(f"{seed} {name}"))


def freeze_suite(app: App, files: Sequence[Path]) -> Suite:
    records: dict[str, dict[str, Any]] = {}
    size = 0
    for file in files:
        task = read_task(file)
        trees = (task.fixture, task.checks, task.solution)
        size += sum(len(part.content) for tree in trees for part in tree.values())
        if size > MAX_BYTES:
            raise OmdError(f"A suite may hold {MAX_BYTES >> 30} GiB; {file.parent} passes that.")
        try:
            parse_assertions(app, task)
        except OmdError as error:
            raise OmdError(f"{file}: {error}") from None
        if task.name in records:
            raise OmdError(f"Two tasks are named {task.name}; one is {file.parent}.")
        records[task.name] = task.store(app.ledger)
    tasks = [records[name] for name in sorted(records)]
    return Suite(app.ledger.put_blob(canonical_json({"version": 1, "tasks": tasks})), tasks)


def find_tasks(session: Session, suite: str, *, for_agent: bool = False) -> list[Path]:
    """The task files of ``starter``, ``captured``, ``project``, a folder, or one named task."""
    named = {
        "starter": STARTER,
        "captured": captured_folder(session.app),
        "project": session.workspace.root / _PROJECT_TASKS,
    }
    places = [session.cwd / os.path.expanduser(suite), *(root / suite for root in named.values())]
    folder = named.get(suite) or next((place for place in places if place.exists()), places[0])
    folder = (folder.parent if folder.is_file() else folder).resolve()
    files = _task_files(folder)
    if not files:
        raise OmdError(
            f"There is no task in {folder}. A suite is starter, captured, project, or a folder "
            "of tasks, each with a task.yml."
        )
    allowed = (session.workspace.root, STARTER, named["captured"])
    if for_agent and not all(any(inside(file, root) for root in allowed) for file in files):
        raise OmdError(f"{suite} is outside the workspace.")
    return files


def tasks_that_used(app: App, ref: str) -> list[Path]:
    """Tasks captured from sessions in which any revision of the asset was used."""

    def used(file: Path) -> bool:
        data = read_yaml(file)
        session = data.get("session") if isinstance(data, dict) else None
        events = app.events.read("asset.used", session=str(session))
        return any(event.data.get("ref") == ref for event in events)

    return list(filter(used, _task_files(captured_folder(app))))


def _task_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    if own := task_file(folder):
        return [own]
    folders = sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")
    files = [file for file in map(task_file, folders) if file]
    if len(files) > MAX_TASKS:
        raise OmdError(f"{folder} holds more than {MAX_TASKS:,} tasks")
    return files
