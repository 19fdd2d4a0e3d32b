"""A suite: tasks frozen under one digest, and the order in which they are tried."""

import json
import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.evidence import AssetSaved, AssetUsed
from omd_core import (
    App,
    OmdError,
    Session,
    canonical_json,
    digest,
    inside,
    read_yaml,
    write_atomically,
)

from ._history import with_fix
from ._judge import parse_assertions
from ._store import Store
from ._tasks import Task, read_task, task_file
from .hooks import omd_task_sources

STARTER = Path(__file__).parent / "starter"
MAX_TASKS = 1000
MAX_BYTES = 2 << 30
_PROJECT_TASKS = ".dsh/eval/tasks"


def history_folder(session: Session) -> Path:
    """Where this repository's mined tasks are: the folder last given, or one in OMD's state."""
    own = _own_history(session.app, session.workspace.root)
    pointer = own.with_suffix(".txt")
    return Path(os.fsdecode(pointer.read_bytes())) if pointer.is_file() else own


def remember_history(app: App, root: Path, folder: Path) -> None:
    write_atomically(_own_history(app, root).with_suffix(".txt"), os.fsencode(folder))


def history_files(session: Session) -> list[Path]:
    return _task_files(history_folder(session))


def _own_history(app: App, root: Path) -> Path:
    return app.home.state / "eval" / "history" / digest(os.fsencode(root))[:12]


def starter_suite(session: Session) -> Path:
    return STARTER


def captured_suite(session: Session) -> Path:
    return session.app.home.state / "eval" / "tasks"


def project_suite(session: Session) -> Path:
    return session.workspace.root / _PROJECT_TASKS


@attrs.frozen(slots=False)
class Suite:
    """``digest`` covers every byte of every task. ``records`` are their stored forms."""

    digest: str
    records: Sequence[dict[str, Any]] = attrs.field(repr=False)

    @classmethod
    def load(cls, app: App, key: str) -> "Suite":
        """With no ``key``, the empty suite of a plan whose tasks are yet to be mined."""
        return cls(key, json.loads(app.ledger.get_blob(key))["tasks"] if key else [])

    @classmethod
    def of(cls, app: App, records: Sequence[dict[str, Any]]) -> "Suite":
        return cls(app.ledger.put_blob(canonical_json({"version": 1, "tasks": records})), records)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(record["name"] for record in self.records)

    def tasks(self, app: App) -> dict[str, Task]:
        return {record["name"]: Task.restore(app.ledger, record) for record in self.records}

    def identities(self, app: App) -> dict[str, str]:
        """A digest for each task, which a renamed copy, or one with other checks, has too.

        A mined task is known by its change: its prompt quotes test output, which can vary.
        """
        store, found = Store(app), {}
        for record in self.records:
            spec = record["spec"]
            given = [spec["prompt"].split(), record["fixture"], spec.get("commit")]
            fix = store.first_fix(spec.get("fix", ""))
            found[record["name"]] = digest(canonical_json(fix or given))
        return found

    def task_at(self, position: int) -> str:
        """The task to try at this position. Each pass over the suite is shuffled by its digest."""
        round_number, index = divmod(position, len(self.names))
        return _shuffled(self.names, f"{self.digest} {round_number}")[index]


@lru_cache(maxsize=4)
def _shuffled(names: tuple[str, ...], seed: str) -> list[str]:
    return sorted(names, key=lambda name: digest(f"{seed} {name}"))


def load_task(app: App, file: Path) -> Task:
    """A task with all its files, and with assertions that are known to be well formed."""
    task = read_task(file)
    try:
        parse_assertions(app, task)
        return with_fix(app, task)
    except OmdError as error:
        raise OmdError(f"{file}: {error}") from None


def freeze_suite(app: App, files: Sequence[Path]) -> Suite:
    records: dict[str, dict[str, Any]] = {}
    size = 0
    for file in files:
        task = load_task(app, file)
        trees = (task.fixture, task.checks, task.solution)
        size += sum(len(part.content) for tree in trees for part in tree.values())
        if size > MAX_BYTES:
            raise OmdError(f"A suite may hold {MAX_BYTES >> 30} GiB; {file.parent} passes that.")
        if task.name in records:
            raise OmdError(f"Two tasks are named {task.name}; one is {file.parent}.")
        records[task.name] = task.store(app.ledger)
    return Suite.of(app, [records[name] for name in sorted(records)])


def find_tasks(session: Session, suite: str, *, for_agent: bool = False) -> list[Path]:
    """The task files of a source such as ``history``, of a folder, or of one named task."""
    sources = session.app.named(omd_task_sources)
    own = [find(session) for find in (starter_suite, captured_suite, project_suite, history_folder)]
    if source := sources.get(suite):
        folder = source.load()(session)
    else:
        places = [session.cwd / os.path.expanduser(suite), *(root / suite for root in own)]
        folder = next((place for place in places if place.exists()), places[0])
    folder = (folder.parent if folder.is_file() else folder).resolve()
    files = _task_files(folder)
    if not files:
        kinds = f"A suite is {', '.join(sources)}, or a folder of tasks, each with a task.yml."
        raise OmdError(f"There is no task in {folder}. {(source and source.hint) or kinds}")
    allowed = [session.workspace.root, *(root for root in own if root != project_suite(session))]
    allowed += [folder] if source and suite != "project" else []
    if for_agent and not all(any(inside(file, root) for root in allowed) for file in files):
        raise OmdError(f"{suite} is outside the workspace.")
    return files


def tasks_that_used(session: Session, ref: str, proposal: str = "") -> list[Path]:
    """Tasks captured from sessions that used any revision of the asset, saved it or proposed it."""
    app, here = session.app, session.workspace
    proposer = app.proposals.get(proposal).session if proposal else None

    def used(file: Path) -> bool:
        data = read_yaml(file)
        source = str(data.get("session") if isinstance(data, dict) else None)
        assets = (event.asset for event in app.events.read(AssetUsed, AssetSaved, session=source))
        return source == proposer or any(
            each.ref == ref and each.belongs_in(here) for each in assets
        )

    return list(filter(used, _task_files(captured_suite(session))))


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
