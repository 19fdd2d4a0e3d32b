"""Where a plan stands, from every stored trial of its snapshots and suite."""

from omd_core import App

from ._plans import Plan
from ._statistics import Comparison
from ._store import Store, Trial
from ._suites import Suite

_FIRST_PAIRS = range(5, 13)


class Tally:
    """Rounds count in their scheduled order, so that quick trials cannot crowd out slow ones."""

    def __init__(self, app: App, plan: Plan) -> None:
        self.plan, self.suite = plan, Suite.load(app, plan.suite)
        self.trials = [Store(app).trials(arm, plan.suite) for arm in plan.arms]
        self.rounds: list[tuple[Trial, ...]] = []
        self.comparison = Comparison(plan.margin)
        self.uses = 0
        self._advance()

    def add(self, arm: int, trial: Trial) -> None:
        self.trials[arm][trial.position] = trial
        self._advance()

    def _advance(self) -> None:
        while all(len(self.rounds) in arm for arm in self.trials):
            trials = tuple(arm[len(self.rounds)] for arm in self.trials)
            self.rounds.append(trials)
            self.comparison.add(trials[0].passed, trials[-1].passed)
            self.uses += self.plan.ref in trials[-1].used

    @property
    def verdict(self) -> str:
        """Two arms that fail everything are equal, but only show that the suite is too hard."""
        verdict = self._by_the_numbers
        vacuous = verdict in ("no-effect", "no-regression") and self.nothing_passed
        return "inconclusive" if vacuous else verdict

    @property
    def nothing_passed(self) -> bool:
        return not any(trial.passed for trials in self.rounds for trial in trials)

    @property
    def _by_the_numbers(self) -> str:
        if self.plan.mode == "run":
            return "passed" if all(trial.passed for (trial,) in self.rounds) else "failed"
        if self.plan.mode == "diff":
            return self.comparison.diff()
        verdict = self.comparison.ablation()
        # One pass over a small suite gives the asset a chance at every task.
        enough = min(max(len(self.suite.names), _FIRST_PAIRS[0]), _FIRST_PAIRS[-1])
        seen_enough = len(self.rounds) >= (_FIRST_PAIRS[0] if self.plan.mode == "quick" else enough)
        if verdict in ("inconclusive", "no-effect") and seen_enough and not self.uses:
            return "unused"
        return verdict

    @property
    def decided(self) -> bool:
        return self.plan.mode != "run" and self._by_the_numbers != "inconclusive"

    @property
    def finished(self) -> bool:
        return self.decided or len(self.rounds) >= self.plan.rounds
