"""The ledger's tables of snapshots, runs and trials."""

import json
import time

import attrs

from omd_contracts.evaluation import Transcript
from omd_core import App, OmdError, structure, unstructure
from omd_sandbox.background import RunTable

from ._plans import Plan

PROPOSAL_KIND = "eval-run"
# Starts the grant by which another package's proposal approves tasks. No file's digest has it.
SHARED_GRANT = "eval-tasks:"
_RECENT_TRIALS = 500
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
    ],
    [
        # The approval of a suite became one of the core's grants.
        """INSERT OR IGNORE INTO grants (kind, digest, proposal, title, at)
           SELECT 'eval-run', digest, '', 'The eval suite ' || substr(digest, 1, 12), at
           FROM eval_approved_suites""",
        "CREATE TABLE eval_suites (digest TEXT PRIMARY KEY)",
        "INSERT INTO eval_suites SELECT digest FROM eval_approved_suites",
        "DROP TABLE eval_approved_suites",
    ],
    ["CREATE TABLE eval_fixes (fix TEXT PRIMARY KEY, code TEXT, tests TEXT, first TEXT NOT NULL)"],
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

    def read_transcript(self, app: App) -> Transcript:
        return Transcript(**json.loads(app.ledger.get_blob(self.transcript)))


@attrs.frozen
class StoredRun:
    id: str
    plan: Plan
    status: str
    note: str
    at: float


class Store(RunTable):
    """Stores snapshots, runs and trials. Runs on the same snapshot and suite share trials."""

    def __init__(self, app: App) -> None:
        super().__init__(app, "eval")
        self._decisions = app.decisions  # This makes the table of grants, which a migration fills.
        self._ledger.migrate("omd-eval", _TABLES)

    def add_snapshot(self, key: str) -> None:
        self._ledger.execute("REPLACE INTO eval_snapshots VALUES (?, ?)", (key, time.time()))

    def snapshots(self) -> dict[str, float]:
        rows = self._ledger.query("SELECT digest, at FROM eval_snapshots ORDER BY at DESC")
        return {row[0]: row[1] for row in rows}

    def add_suite(self, key: str) -> None:
        self._ledger.execute("INSERT OR IGNORE INTO eval_suites VALUES (?)", (key,))

    def suites(self) -> list[str]:
        return [row[0] for row in self._ledger.query("SELECT digest FROM eval_suites")]

    def add_fix(self, fix: str, code: str, tests: str) -> None:
        """Note a commit with the digests of its changes to the code and to the tests, if any."""
        sql = """INSERT OR IGNORE INTO eval_fixes SELECT :fix, :code, :tests, coalesce(
                 (SELECT first FROM eval_fixes WHERE code = :code OR tests = :tests ORDER BY rowid),
                 :fix)"""
        self._ledger.execute(sql, {"fix": fix, "code": code or None, "tests": tests or None})

    def first_fix(self, fix: str) -> str:
        """The first commit seen with the same change, of which this may be a rewritten copy."""
        rows = self._ledger.query("SELECT first FROM eval_fixes WHERE fix = ?", (fix,))
        return str(rows[0][0]) if rows else fix

    def is_approved(self, tasks: str) -> bool:
        return bool(self.approvals(tasks))

    def approvals(self, tasks: str) -> list[tuple[str, str]]:
        """The kind and digest of each grant on these tasks."""
        grants = ((grant["kind"], grant["digest"]) for grant in self._decisions.grants())
        return [g for g in grants if g == (PROPOSAL_KIND, tasks) or g[1] == SHARED_GRANT + tasks]

    def mark_checked(self, suite: str) -> None:
        self._ledger.execute("REPLACE INTO eval_checked_suites VALUES (?)", (suite,))

    def is_checked(self, suite: str) -> bool:
        sql = "SELECT 1 FROM eval_checked_suites WHERE digest = ?"
        return bool(self._ledger.query(sql, (suite,)))

    def save_run(self, plan: Plan, status: str, note: str = "") -> None:
        row = (plan.id, plan.subject, json.dumps(unstructure(plan)), status, note, time.time())
        self._ledger.execute("REPLACE INTO eval_runs VALUES (?, ?, ?, ?, ?, ?)", row)

    def update_plan(self, plan: Plan) -> None:
        row = (json.dumps(unstructure(plan)), plan.id)
        self._ledger.execute("UPDATE eval_runs SET plan = ? WHERE id = ?", row)

    def runs(self, subject: str | None = None) -> list[StoredRun]:
        """Newest first."""
        where, values = ("", ()) if subject is None else ("WHERE subject = ?", (subject,))
        sql = f"SELECT id, plan, status, note, at FROM eval_runs {where} ORDER BY at DESC"
        return [
            StoredRun(
                run, structure(json.loads(plan), Plan), self.live_status(run, status, at), note, at
            )
            for run, plan, status, note, at in self._ledger.query(sql, values)
        ]

    def run(self, prefix: str = "") -> StoredRun:
        """The run whose id starts so; with no prefix, the latest."""
        runs = [run for run in self.runs() if run.id.startswith(prefix)]
        if not runs:
            raise OmdError(f"There is no run {prefix}." if prefix else "Nothing has been run yet.")
        if prefix and runs[1:]:
            raise OmdError(f"{prefix} starts the ids of {len(runs)} runs. Give more of it.")
        return runs[0]

    def add_trial(self, snapshot: str, suite: str, trial: Trial) -> Trial:
        """Store a trial and return the stored one. An earlier one at its position is kept."""
        key = (snapshot, suite, trial.position)
        sql = "INSERT OR IGNORE INTO eval_trials VALUES (?, ?, ?, ?)"
        self._ledger.execute(sql, (*key, json.dumps(unstructure(trial))))
        sql = "SELECT result FROM eval_trials WHERE snapshot = ? AND suite = ? AND position = ?"
        return Trial(**json.loads(self._ledger.query(sql, key)[0][0]))

    def trials(self, snapshot: str, suite: str) -> dict[int, Trial]:
        sql = "SELECT position, result FROM eval_trials WHERE snapshot = ? AND suite = ?"
        rows = self._ledger.query(sql, (snapshot, suite))
        return {row[0]: Trial(**json.loads(row[1])) for row in rows}

    def recent_tokens(self) -> list[tuple[str, str, int]]:
        """The snapshot, suite and tokens of the latest trials."""
        sql = """SELECT snapshot, suite, json_extract(result, '$.tokens') FROM eval_trials
                 ORDER BY rowid DESC LIMIT ?"""
        return [(row[0], row[1], row[2]) for row in self._ledger.query(sql, (_RECENT_TRIALS,))]
