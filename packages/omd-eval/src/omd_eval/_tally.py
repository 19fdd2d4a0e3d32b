"""Where a plan stands, from every stored trial of its snapshots and suite."""

import math
from collections.abc import Iterable

from omd_core import App

from ._plans import Plan
from ._statistics import Comparison
from ._store import Store, Trial
from ._suites import Suite

_FIRST_PAIRS = range(5, 13)


def compare(plan: Plan, rounds: Iterable[tuple[Trial, ...]] = ()) -> Comparison:
    """A comparison of these rounds, by the plan's margin and error level."""
    comparison = Comparison(plan.margin, alpha=plan.alpha, judges_tokens=plan.judges_tokens)
    for trials in rounds:
        _add(comparison, trials)
    return comparison


def _add(comparison: Comparison, trials: tuple[Trial, ...]) -> None:
    baseline, candidate = trials[0], trials[-1]
    comparison.add(baseline.passed, candidate.passed, (baseline.tokens, candidate.tokens))


class Tally:
    """Counts a plan's rounds in scheduled order, so that quick trials cannot skew the result."""

    def __init__(self, app: App, plan: Plan) -> None:
        self.plan = plan
        self.suite = Suite.load(app, plan.suite)
        self.trials = [Store(app).trials(arm, plan.suite) for arm in plan.arms]
        self.rounds: list[tuple[Trial, ...]] = []
        self.comparison = compare(plan)
        self.uses = 0
        self._advance()

    def add(self, arm: int, trial: Trial) -> None:
        self.trials[arm][trial.position] = trial
        self._advance()

    def _advance(self) -> None:
        while all(len(self.rounds) in arm for arm in self.trials):
            trials = tuple(arm[len(self.rounds)] for arm in self.trials)
            self.rounds.append(trials)
            _add(self.comparison, trials)
            self.uses += self.plan.ref in trials[-1].used

    @property
    def standing(self) -> str:
        """The verdict that the trials so far support, whether or not the run has ended."""
        if self.plan.mode == "run":
            if not all(trial.passed for (trial,) in self.rounds):
                return "failed"
            verdict = "passed" if self.finished else "inconclusive"
        elif self._is_unused:
            return "unused"
        elif not self.any_passed:
            return "inconclusive"  # Both arms failed everything: the suite is too hard.
        elif self.plan.mode == "diff":
            verdict = self.comparison.diff()
        else:
            verdict = self.comparison.ablation()
        # CI must not go green on a change that no trial saw.
        untested = self.plan.unreviewed and verdict in ("passed", "no-regression")
        return "inconclusive" if untested else verdict

    @property
    def any_passed(self) -> bool:
        return any(trial.passed for trials in self.rounds for trial in trials)

    @property
    def finished(self) -> bool:
        return len(self.rounds) >= self.plan.rounds or (self.plan.mode != "run" and self._decided)

    @property
    def _decided(self) -> bool:
        comparison = self.comparison
        hopeless = not self.any_passed and comparison.not_better
        return comparison.ablation() != "inconclusive" or hopeless or self._is_unused

    @property
    def _is_unused(self) -> bool:
        """Whether enough pairs ran with the asset never used and both arms performing alike."""
        plan, comparison = self.plan, self.comparison
        # One pass over a small suite gives the asset a chance at every task.
        enough = min(max(len(self.suite.names), _FIRST_PAIRS[0]), _FIRST_PAIRS[-1])
        needed = _FIRST_PAIRS[0] if plan.mode == "quick" else enough
        if plan.mode not in ("ablate", "quick") or self.uses or len(self.rounds) < needed:
            return False
        same_cost = abs(math.log(comparison.ratio or 1)) < -math.log1p(-plan.margin) / 2
        alike = comparison.wins == comparison.losses and same_cost
        verdict = comparison.ablation()
        return verdict == "no-effect" or (verdict == "inconclusive" and alike)
