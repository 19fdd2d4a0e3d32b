"""The ledger's tables of runs, of each task's side, and of the tests that held-out tasks served."""

import json
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from omd_contracts.experiments import TaskInfo
from omd_core import App, OmdError, structure, unstructure
from omd_sandbox.background import RunTable

from ._runs import Run

ALPHA = 0.05
FEWEST_TASKS = 3
_MOST_TESTS = 200
_TABLES = [
    [
        """CREATE TABLE improve_runs (id TEXT PRIMARY KEY, project TEXT NOT NULL,
           status TEXT NOT NULL, at REAL NOT NULL, run TEXT NOT NULL)""",
        "CREATE TABLE improve_sides (task TEXT PRIMARY KEY, held_out INT NOT NULL)",
        """CREATE TABLE improve_tests (task TEXT, test TEXT, number INT NOT NULL,
           PRIMARY KEY (task, test))""",
    ]
]
_AMONG = "task IN (SELECT value FROM json_each(?))"


class Store(RunTable):
    def __init__(self, app: App) -> None:
        super().__init__(app, "improve")
        self._ledger.migrate("omd-improve", _TABLES)

    def save(self, run: Run, status: str = "") -> None:
        """Store the run. Without ``status`` the old one stays: another process may have set it."""
        data = json.dumps(unstructure(run))
        if status:
            run.status = status
            row = (run.id, run.plan.project, status, time.time(), data)
            self._ledger.execute("REPLACE INTO improve_runs VALUES (?, ?, ?, ?, ?)", row)
        else:
            self._ledger.execute("UPDATE improve_runs SET run = ? WHERE id = ?", (data, run.id))

    def runs(self, project: Path) -> list[Run]:
        """Newest first."""
        return self._runs("project = ?", str(project))

    def find(self, run: str) -> Run | None:
        return next(iter(self._runs("id = ?", run)), None)

    def named(self, project: Path, prefix: str = "") -> Run:
        """The project's latest run whose id starts so."""
        for run in self.runs(project):
            if run.id.startswith(prefix):
                return run
        raise OmdError(f"This project has no improvement {prefix or 'yet'}.")

    def _runs(self, condition: str, value: str) -> list[Run]:
        sql = f"SELECT id, status, at, run FROM improve_runs WHERE {condition} ORDER BY at DESC"
        return [
            structure(json.loads(data) | {"status": self.live_status(run, was, at), "at": at}, Run)
            for run, was, at, data in self._ledger.query(sql, (value,))
        ]

    def split(self, tasks: Iterable[TaskInfo], *, keep: bool) -> tuple[list[str], list[str]]:
        """The names of the tasks for learning and of those held out, in order of their digests.

        A task keeps the side that it first got. A new one joins the smaller side.
        """
        names = {task.digest: task.name for task in tasks}
        with self._ledger.transaction() as db:
            sql = f"SELECT task, held_out FROM improve_sides WHERE {_AMONG}"
            sides = {row[0]: row[1] for row in db.execute(sql, (json.dumps(list(names)),))}
            for task in sorted(names.keys() - sides.keys()):
                sides[task] = int(2 * sum(sides.values()) < len(sides))
            learning, held_out = (
                [names[t] for t in sorted(names) if sides[t] == n] for n in (0, 1)
            )
            if min(len(learning), len(held_out)) < FEWEST_TASKS:
                raise too_few(
                    f"There are {len(learning)} to learn from and {len(held_out)} to test."
                )
            if keep:
                db.executemany("INSERT OR IGNORE INTO improve_sides VALUES (?, ?)", sides.items())
        return learning, held_out

    def error_level(self, tasks: Sequence[str], test: str) -> float:
        """The share of ``ALPHA`` for a test on the tasks with these digests, spent for good.

        The nth test on a task gets 1/(n(n+1)) of it, and these shares add up to one. Going on
        with the same test costs nothing, because its statistics hold at every look.
        """
        with self._ledger.transaction(sync=True) as db:
            sql = f"SELECT test, max(number) FROM improve_tests WHERE {_AMONG} GROUP BY test"
            earlier = {row[0]: int(row[1]) for row in db.execute(sql, (json.dumps(tasks),))}
            number = earlier.get(test) or max(earlier.values(), default=0) + 1
            if number > _MOST_TESTS:
                raise OmdError(f"These tasks have served {_MOST_TESTS} tests. Use other tasks.")
            rows = [(task, test, number) for task in tasks]
            db.executemany("INSERT OR IGNORE INTO improve_tests VALUES (?, ?, ?)", rows)
        return ALPHA / (number * (number + 1))


def too_few(count: str) -> OmdError:
    return OmdError(
        f"Too few tasks: it takes {FEWEST_TASKS} to learn from and {FEWEST_TASKS} others to test. "
        f"{count} No trial was run. Look further back with `omd eval mine --last N`, or name "
        "another suite."
    )
