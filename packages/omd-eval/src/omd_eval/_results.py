"""A run's result as data, as evidence and as text."""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

import attrs

from omd_console.tables import table
from omd_contracts.evidence import GAINS, LOSSES, Compared
from omd_core import App, one_line, visible
from omd_sandbox.background import ACTIVE

from ._snapshots import Snapshot
from ._store import Store, StoredRun
from ._tally import Tally

GOOD_VERDICTS = (*GAINS, "no-regression", "passed")
BAD_VERDICTS = (*LOSSES, "failed")
_MEANINGS = {
    "helps": "More tasks pass with it than without.",
    "harms": "Fewer tasks pass with it than without.",
    "improved": "The candidate passes more tasks than the baseline.",
    "regressed": "The candidate passes fewer tasks than the baseline.",
    "saves": "The same work takes fewer tokens, and the pass rate does not fall by the margin.",
    "costs": "The same work takes more tokens, and the pass rate does not rise by the margin.",
    "no-effect": "What it changes is smaller than the margin.",
    "no-regression": "The candidate's pass rate is not worse than the baseline's by the margin.",
    "unused": "The agent never touched it, and the arms did not differ.",
    "inconclusive": "These pairs settle nothing. More of them may.",
    "passed": "Every trial passed.",
    "failed": "Some trials failed.",
}


_STATUS_WORDS = {"interrupted": "stopped", "error": "failed"}
_LABELS = {"run": ("agent",), "diff": ("baseline", "candidate")}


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


class Result(Tally):
    """Where a stored run stands. Make a new one to follow a run that is going on."""

    def __init__(self, app: App, run: StoredRun) -> None:
        super().__init__(app, run.plan)
        self.app, self.id, self.status, self.note, self.at = (
            app,
            run.id,
            run.status,
            run.note,
            run.at,
        )
        self.prompts = {record["name"]: record["spec"]["prompt"] for record in self.suite.records}

    @cached_property
    def suite_approved(self) -> bool:
        return Store(self.app).is_approved(self.plan.grant)

    @cached_property
    def arms(self) -> list[ArmResult]:
        labels, arms = _LABELS.get(self.plan.mode, ("without", "with")), []
        for index, (label, key) in enumerate(zip(labels, self.plan.arms, strict=True)):
            trials = [each[index] for each in self.rounds]
            means = (
                round(fmean([getattr(trial, cost) for trial in trials] or [0]), 3)
                for cost in ("tokens", "steps", "seconds")
            )
            model, passed = Snapshot.load(self.app, key).model, sum(t.passed for t in trials)
            arms.append(ArmResult(label, key, model, len(trials), passed, *means))
        return arms

    @cached_property
    def tasks(self) -> list[TaskResult]:
        by_task: dict[str, list[list[bool]]] = {}
        for trials in self.rounds:
            by_task.setdefault(trials[0].task, []).append([trial.passed for trial in trials])
        return [
            TaskResult(name, len(rows), list(map(sum, zip(*rows, strict=True))))
            for name, rows in sorted(by_task.items())
        ]

    @cached_property
    def figures(self) -> dict[str, Any]:
        """``effect`` and its bounds are fractions of the pass rate. ``ratio`` is the candidate's
        tokens over the baseline's, on the pairs that both passed. Each is ``None`` without data."""
        names, found = (
            ("effect", "low", "high", "ratio", "ratio_low", "ratio_high"),
            self.comparison,
        )
        if not self.rounds or self.plan.mode == "run":
            return dict.fromkeys(names) | {"ratio_pairs": 0}
        values = (found.effect, *found.interval(), found.ratio, *found.ratio_interval())
        rounded = {
            name: value and round(value, 4) for name, value in zip(names, values, strict=True)
        }
        return rounded | {"ratio_pairs": found.token_pairs}

    @property
    def verdict(self) -> str | None:
        """``None`` while the run goes on, and if it was stopped or failed."""
        return self.standing if self.status == "done" else None

    @property
    def exit_code(self) -> int:
        if self.verdict is None:
            return 130 if self.status == "interrupted" else 1
        return 0 if self.verdict in GOOD_VERDICTS else 3 if self.verdict in BAD_VERDICTS else 4

    @property
    def outcome(self) -> str:
        """The verdict, or else how far the run came, as in "running (2 of 60 pairs)"."""
        word = _STATUS_WORDS.get(self.status, self.status)
        done = f"{len(self.rounds)} of {self.plan.rounds} {self.plan.unit}"
        return self.verdict or f"{word} ({done if self.plan.suite else 'while making tasks'})"

    @property
    def failed_trials(self) -> list[int]:
        """The numbers of the rounds with a failure, those where the candidate did worst first."""
        failed = [trials for trials in self.rounds if not all(trial.passed for trial in trials)]
        failed.sort(key=lambda trials: trials[-1].passed - trials[0].passed)
        return [trials[0].position + 1 for trials in failed]

    @property
    def meaning(self) -> str:
        quick = " A quick look opens no gate." if self.plan.mode == "quick" else ""
        if self.verdict is None:
            return "There is no verdict yet."
        if self.verdict == "inconclusive" and self.rounds and not self.any_passed:
            return f"No trial passed in either arm. Read one, then mend or ease the tasks.{quick}"
        if self.verdict == "inconclusive" and (self.plan.mode == "run" or self._left_out_a_change):
            return "Not everything was tried."
        return _MEANINGS[self.verdict] + quick

    @property
    def remarks(self) -> list[str]:
        """Why the run ended early, and what it left out."""
        return [*filter(None, [self.note]), *self.plan.remarks]

    @property
    def _left_out_a_change(self) -> bool:
        return bool(self.plan.unreviewed) and self.plan.mode in ("run", "diff")

    def evidence(self) -> dict[str, Any]:
        """The figures of a comparison, as JSON."""
        return {
            "comparison": self.id,
            "mode": self.plan.mode,
            "ref": self.plan.ref,
            "project": self.plan.project,
            "status": self.status,
            "verdict": self.standing,
            **self.figures,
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
        single = {"trials": len(self.rounds), "suite": plan.suite, "suite_name": plan.suite_name}
        return {
            "id": self.id,
            "mode": plan.mode,
            **(single if plan.mode == "run" else self.evidence()),
            "status": self.status,
            "verdict": self.verdict,
            "outcome": self.outcome,
            "meaning": self.meaning,
            "note": " ".join(self.remarks),
            "subject": plan.subject,
            "unreviewed": plan.unreviewed,
            "failed_trials": self.failed_trials[:20],
            "arms": self.arms,
            "tasks": self.tasks,
        }

    def measurements(self) -> list[str]:
        """A sentence on the pass rate and one on tokens, as far as there are trials for them."""
        count, plan, figures = len(self.rounds), self.plan, self.figures
        if figures["effect"] is None:
            return [f"{self.arms[0].passed} of {count} trials passed."] if count else []
        level = f"{max(1 - 2 * plan.alpha, 0) * 100:.4g}% interval"
        effect, low, high = (f"{figures[name] * 100:+.0f}" for name in ("effect", "low", "high"))
        lines = [
            f"Effect {effect} points ({level} {low} to {high}) over {count} pairs; "
            f"margin {plan.margin * 100:g} points."
        ]
        if figures["ratio"] is not None:
            span = "too few pairs for an interval"
            if None not in (figures["ratio_low"], figures["ratio_high"]):
                span = f"{level} {figures['ratio_low']:.2f} to {figures['ratio_high']:.2f}"
            lines.append(
                f"Token ratio {figures['ratio']:.2f} ({span}) over "
                f"the {figures['ratio_pairs']} pairs that both arms passed."
            )
        return lines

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

    def as_text(self, command: str = "") -> str:
        """With the ``command`` that the reader types, such as "omd eval", it says what is next."""
        lines = [one_line(f"Run {self.id}: {self.plan.title}"), ""]
        if self.rounds:
            labels = [arm.label for arm in self.arms]
            tasks = [
                {"task": task.task}
                | {arm: f"{n}/{task.trials}" for arm, n in zip(labels, task.passed, strict=True)}
                for task in self.tasks
            ]
            arms = self.arm_rows()
            lines += [table(tasks, ["task", *labels]), "", table(arms, list(arms[0])), ""]
        lines += self.measurements()
        lines.append(f"{'Verdict' if self.verdict else 'Status'}: {self.outcome}. {self.meaning}")
        lines += map(visible, self.remarks)
        return "\n".join([*lines, *(self._next_steps(command) if command else ())])

    def _next_steps(self, command: str) -> list[str]:
        steps = []
        if self.failed_trials and self.verdict not in GOOD_VERDICTS:
            steps.append(f"To read a failed trial: {command} show {self.id} --failed")
        unsettled = self.verdict == "inconclusive" and not self._left_out_a_change
        if self.status in ACTIVE:
            steps.append(f"To stop it: {command} stop {self.id}")
        elif self.verdict is None or self.note:
            steps.append(f"To go on: {command} resume {self.id}")
        elif unsettled and self.plan.mode in ("ablate", "diff") and self.any_passed:
            steps.append(f"To add pairs: {command} resume {self.id} --pairs {2 * len(self.rounds)}")
        return steps


def result_of(app: App, prefix: str = "") -> Result:
    """Of the run whose id starts so; with no prefix, of the latest."""
    return Result(app, Store(app).run(prefix))


def record_evidence(result: Result) -> None:
    if result.plan.mode != "run" and result.rounds:
        data = {k: v for k, v in result.evidence().items() if k not in ("ref", "project")}
        event = Compared(asset=result.plan.asset, any_passed=result.any_passed, **data)
        result.app.events.record(event)
