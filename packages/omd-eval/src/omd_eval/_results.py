"""A run's result as data, as evidence and as text."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import attrs

from omd_core import App, OmdError, file_lock, one_line, structure, table, visible

from ._plans import Plan
from ._snapshots import Snapshot
from ._store import Store, StoredRun, Trial
from ._tally import Tally

_START_SECONDS = 60
_MEANINGS = {
    "helps": "More tasks pass with it than without.",
    "harms": "Fewer tasks pass with it than without.",
    "no-effect": "It changes the pass rate by less than the margin.",
    "unused": "The agent never touched it in these trials.",
    "regressed": "The candidate passes fewer tasks than the baseline.",
    "no-regression": "The candidate is not worse than the baseline by the margin.",
    "inconclusive": "These pairs settle nothing. A noisy suite needs more of them.",
    "passed": "Every trial passed.",
    "failed": "Some trials failed.",
}


@attrs.frozen
class ArmResult:
    """``tokens``, ``steps`` and ``seconds`` are means per trial."""

    label: str
    snapshot: str
    model: str
    trials: int
    passed: int
    tokens: float
    steps: float
    seconds: float


@attrs.frozen
class TaskResult:
    """``passed`` has a count for each arm, out of ``trials``."""

    task: str
    trials: int
    passed: Sequence[int]

    @property
    def effect(self) -> float:
        return (self.passed[-1] - self.passed[0]) / self.trials


@attrs.frozen
class Result:
    """``effect``, its bounds and ``margin`` are fractions, and ``None`` for a single arm."""

    id: str
    plan: Plan
    status: str
    note: str
    verdict: str
    effect: float | None
    low: float | None
    high: float | None
    suite_approved: bool
    arms: Sequence[ArmResult]
    tasks: Sequence[TaskResult]
    rounds: Sequence[Sequence[Trial]] = attrs.field(repr=False)

    @property
    def nothing_passed(self) -> bool:
        return bool(self.rounds) and not any(arm.passed for arm in self.arms)

    @property
    def meaning(self) -> str:
        quick = " A quick look opens no gate." if self.plan.mode == "quick" else ""
        if self.verdict == "inconclusive" and self.nothing_passed:
            return f"No trial passed in either arm. Read one, then mend or ease the tasks.{quick}"
        return _MEANINGS[self.verdict] + quick

    def evidence(self) -> dict[str, Any]:
        """The data of an ``eval.compared`` event."""
        return {
            "comparison": self.id,
            "mode": self.plan.mode,
            "ref": self.plan.ref,
            "verdict": self.verdict,
            "effect": self.effect,
            "low": self.low,
            "high": self.high,
            "pairs": len(self.rounds),
            "margin": self.plan.margin,
            "suite": self.plan.suite,
            "suite_name": self.plan.suite_name,
            "suite_approved": self.suite_approved,
            "tokens_per_pair": round(sum(arm.tokens for arm in self.arms)),
            "model": self.arms[-1].model,
        }

    def as_data(self) -> dict[str, Any]:
        plan = self.plan
        head = {"id": self.id, "mode": plan.mode, "status": self.status, "note": self.note}
        head |= {"verdict": self.verdict, "meaning": self.meaning, "subject": plan.subject}
        single = {"trials": len(self.rounds), "suite": plan.suite, "suite_name": plan.suite_name}
        facts = single if plan.mode == "run" else self.evidence()
        return head | facts | {"arms": self.arms, "tasks": self.tasks}

    def measurement(self) -> str:
        count = len(self.rounds)
        if self.effect is None or self.low is None or self.high is None:
            return f"{self.arms[0].passed} of {count} trials passed."
        return (
            f"Effect {self.effect * 100:+.0f} points (90% interval {self.low * 100:+.0f} to "
            f"{self.high * 100:+.0f}) over {count} pairs; margin {self.plan.margin * 100:g} points."
        )

    def arm_rows(self) -> list[dict[str, str]]:
        def row(label: str, passed: str, costs: Sequence[float], sign: str = "") -> dict[str, str]:
            tokens, steps, seconds = costs
            shown = {"tokens": f"{tokens:{sign},.0f}", "steps": f"{steps:{sign}.1f}"}
            return {"arm": label, "passed": passed, **shown, "seconds": f"{seconds:{sign}.1f}"}

        costs = [(arm.tokens, arm.steps, arm.seconds) for arm in self.arms]
        rows = [
            row(arm.label, f"{arm.passed}/{arm.trials}", cost)
            for arm, cost in zip(self.arms, costs, strict=True)
        ]
        if len(rows) == 2:
            change = [after - before for before, after in zip(*costs, strict=True)]
            rows.append(
                row("change", f"{self.arms[1].passed - self.arms[0].passed:+}", change, "+")
            )
        return rows

    def as_text(self) -> str:
        lines = [one_line(f"Run {self.id}: {self.plan.title}")]
        if self.status != "done":
            lines.append(f"Status: {self.status}.")
        if self.note:
            lines.append(visible(self.note))
        if not self.rounds:
            return "\n".join(lines)
        labels = [arm.label for arm in self.arms]
        tasks = [
            {"task": task.task}
            | {label: f"{n}/{task.trials}" for label, n in zip(labels, task.passed, strict=True)}
            for task in self.tasks
        ]
        arms = self.arm_rows()
        lines += ["", table(tasks, ["task", *labels]), "", table(arms, list(arms[0])), ""]
        return "\n".join([*lines, self.measurement(), f"Verdict: {self.verdict}. {self.meaning}"])


def run_lock(app: App, run: str) -> Path:
    return app.home.locks / f"eval-{run}"


def live_status(app: App, run: StoredRun) -> str:
    """A killed run still says ``running``, but no longer holds its lock."""
    if run.status not in ("starting", "running"):
        return run.status
    try:
        with file_lock(run_lock(app, run.id), wait=0):
            booting = run.status == "starting" and time.time() - run.at < _START_SECONDS
            return "starting" if booting else "interrupted"
    except OmdError:
        return "running"


def result_of(app: App, run: StoredRun, *, margin: float | None = None) -> Result:
    plan = structure(run.plan, Plan)
    plan = attrs.evolve(plan, margin=margin or plan.margin)
    tally = Tally(app, plan)
    labels = {"run": ["agent"], "diff": ["baseline", "candidate"]}.get(plan.mode)
    arms = [
        _arm(app, label, key, [trials[index] for trials in tally.rounds])
        for index, (label, key) in enumerate(
            zip(labels or ["without", "with"], plan.arms, strict=True)
        )
    ]
    by_task: dict[str, list[tuple[Trial, ...]]] = {}
    for trials in tally.rounds:
        by_task.setdefault(trials[0].task, []).append(trials)
    tasks = [
        TaskResult(name, len(rows), [sum(t.passed for t in arm) for arm in zip(*rows, strict=True)])
        for name, rows in sorted(by_task.items())
    ]
    numbers = (tally.comparison.effect, *tally.comparison.interval())
    effect, low, high = (None if plan.mode == "run" else round(value, 4) for value in numbers)
    verdict = tally.verdict
    if verdict == "passed" and not tally.finished:
        verdict = "inconclusive"
    approved, status = Store(app).is_approved(plan.suite), live_status(app, run)
    return Result(
        run.id,
        plan,
        status,
        run.note,
        verdict,
        effect,
        low,
        high,
        approved,
        arms,
        tasks,
        tally.rounds,
    )


def _arm(app: App, label: str, key: str, trials: Sequence[Trial]) -> ArmResult:
    means = (
        round(fmean([getattr(trial, cost) for trial in trials] or [0]), 3)
        for cost in ("tokens", "steps", "seconds")
    )
    passed = sum(trial.passed for trial in trials)
    return ArmResult(label, key, Snapshot.load(app, key).model, len(trials), passed, *means)


def record_evidence(app: App, result: Result) -> None:
    if result.plan.mode != "run" and result.rounds:
        app.events.record("eval.compared", result.evidence(), subject=result.plan.subject)
