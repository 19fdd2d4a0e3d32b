"""The ledger's tables of snapshots, runs and trials."""

import json
import time
from collections.abc import Mapping
from typing import Any

import attrs

from omd_core import App, OmdError, unstructure

_TABLES = [
    [
        "CREATE TABLE eval_snapshots (digest TEXT PRIMARY KEY, at REAL NOT NULL)",
        "CREATE TABLE eval_approved_suites (digest TEXT PRIMARY KEY, at REAL NOT NULL)",
        "CREATE TABLE eval_checked_suites (digest TEXT PRIMARY KEY)",
        """CREATE TABLE eval_runs (id TEXT PRIMARY KEY, subject TEXT NOT NULL, plan TEXT NOT NULL,
           status TEXT NOT NULL, note TEXT NOT NULL, at REAL NOT NULL)""",
        "CREATE INDEX eval_runs_by_subject ON eval_runs (subject)",
        """CREATE TABLE eval_trials (snapshot TEXT, suite TEXT, position INT, result TEXT NOT NULL,
           PRIMARY KEY (snapshot, suite, position))""",
    ]
]


@attrs.frozen
class Trial:
    """A scored trial. ``used`` holds the refs it touched; ``transcript`` is a blob's digest."""

    position: int
    task: str
    failures: list[str]
    steps: int
    tokens: int
    seconds: float
    used: list[str]
    transcript: str

    @property
    def passed(self) -> bool:
        return not self.failures


@attrs.frozen
class StoredRun:
    id: str
    plan: Mapping[str, Any]
    status: str
    note: str
    at: float


class Store:
    """A trial belongs to a snapshot and a suite, not to a run, so every run pools with the rest."""

    def __init__(self, app: App) -> None:
        self._ledger = app.ledger
        self._ledger.migrate("omd-eval", _TABLES)

    def add_snapshot(self, key: str) -> None:
        self._ledger.execute("REPLACE INTO eval_snapshots VALUES (?, ?)", (key, time.time()))

    def snapshots(self) -> dict[str, float]:
        rows = self._ledger.query("SELECT digest, at FROM eval_snapshots ORDER BY at DESC")
        return {row[0]: row[1] for row in rows}

    def approve(self, suite: str) -> None:
        self._ledger.execute(
            "REPLACE INTO eval_approved_suites VALUES (?, ?)", (suite, time.time())
        )

    def withdraw(self, suite: str) -> None:
        self._ledger.execute("DELETE FROM eval_approved_suites WHERE digest = ?", (suite,))

    def is_approved(self, suite: str) -> bool:
        sql = "SELECT 1 FROM eval_approved_suites WHERE digest = ?"
        return bool(self._ledger.query(sql, (suite,)))

    def mark_checked(self, suite: str) -> None:
        self._ledger.execute("REPLACE INTO eval_checked_suites VALUES (?)", (suite,))

    def is_checked(self, suite: str) -> bool:
        sql = "SELECT 1 FROM eval_checked_suites WHERE digest = ?"
        return bool(self._ledger.query(sql, (suite,)))

    def save_run(self, run: str, subject: str, plan: object, status: str, note: str = "") -> None:
        row = (run, subject, json.dumps(unstructure(plan)), status, note, time.time())
        self._ledger.execute("REPLACE INTO eval_runs VALUES (?, ?, ?, ?, ?, ?)", row)

    def runs(self, subject: str | None = None) -> list[StoredRun]:
        """Newest first."""
        where, values = ("", ()) if subject is None else ("WHERE subject = ?", (subject,))
        sql = f"SELECT id, plan, status, note, at FROM eval_runs {where} ORDER BY at DESC"
        rows = self._ledger.query(sql, values)
        return [StoredRun(row[0], json.loads(row[1]), *row[2:]) for row in rows]

    def run(self, prefix: str = "") -> StoredRun:
        """The run whose id starts so; with no prefix, the latest."""
        runs = [run for run in self.runs() if run.id.startswith(prefix)]
        if not runs:
            raise OmdError(f"There is no run {prefix}." if prefix else "Nothing has been run yet.")
        if prefix and runs[1:]:
            raise OmdError(f"{prefix} starts the ids of {len(runs)} runs. Give more of it.")
        return runs[0]

    def add_trial(self, snapshot: str, suite: str, trial: Trial) -> Trial:
        """The first result for a position stands, and is returned."""
        key = (snapshot, suite, trial.position)
        sql = "INSERT OR IGNORE INTO eval_trials VALUES (?, ?, ?, ?)"
        self._ledger.execute(sql, (*key, json.dumps(unstructure(trial))))
        sql = "SELECT result FROM eval_trials WHERE snapshot = ? AND suite = ? AND position = ?"
        return Trial(**json.loads(self._ledger.query(sql, key)[0][0]))

    def trials(self, snapshot: str, suite: str) -> dict[int, Trial]:
        sql = "SELECT position, result FROM eval_trials WHERE snapshot = ? AND suite = ?"
        rows = self._ledger.query(sql, (snapshot, suite))
        return {row[0]: Trial(**json.loads(row[1])) for row in rows}

    def mean_tokens(self, suite: str) -> float | None:
        sql = "SELECT avg(json_extract(result, '$.tokens')) FROM eval_trials WHERE suite = ?"
        mean: float | None = self._ledger.query(sql, (suite,))[0][0]
        return mean
