"""The gate on promotion. It reads stored trials, and applies nothing."""

from collections.abc import Iterable

import attrs

from omd_contracts.evaluation import GateDecision
from omd_contracts.evidence import GAINS
from omd_core import App, Session

from ._results import BAD_VERDICTS, Result
from ._settings import settings
from ._statistics import ALPHA
from ._store import Store
from ._suites import Suite
from ._tally import compare


def decide(session: Session, subject: str) -> GateDecision:
    results = _measurements(session.app, subject)
    measured = [result for result in results if result.plan.asset.belongs_in(session.workspace)]
    evidence = {"comparisons": [result.evidence() for result in measured]}
    approved = [result for result in measured if result.suite_approved]
    for result in approved:
        if result.standing in BAD_VERDICTS:
            reason = f"The run {result.plan.id} on {result.plan.suite_name} says {result.standing}."
            return GateDecision(False, reason, evidence)
    gains = _gains(approved)
    for gain in gains:
        if any(_holds_elsewhere(result, _tried(gain)) for result in approved):
            reason = f"The run {gain.plan.id} says {gain.standing}, and other tasks do not regress."
            return GateDecision(True, reason, evidence)
    ref = next((result.plan.ref for result in measured), "REF")
    missing = [] if gains else [f"an ablation that says helps or saves (omd eval ablate {ref})"]
    missing.append(
        "a diff that says no-regression on other tasks than those that showed the gain "
        f"(omd eval diff without:{ref})"
    )
    reason = (
        f"This exact content ({subject[:12]}) lacks evidence on a suite that you approved: "
        f"{', and '.join(missing)}."
    )
    return GateDecision(False, reason, evidence)


def tasks_apart_from_gain(app: App, subject: str, suite: Suite) -> list[str]:
    """The names of the suite's tasks that had no part in showing that ``subject`` is a gain."""
    gains = _gains(_measurements(app, subject))
    # The earliest gain, so that the answer stays the same as more runs are made.
    spent = _tried(gains[-1]) if gains else set()
    return [name for name, identity in suite.identities(app).items() if identity not in spent]


def _measurements(app: App, subject: str) -> list[Result]:
    """The subject's comparisons, newest first, recounted with the user's margin and alpha."""
    margin, found = settings(app).margin / 100, []
    for run in Store(app).runs(subject):
        plan = attrs.evolve(run.plan, margin=margin, alpha=min(run.plan.alpha, ALPHA))
        found.append(Result(app, attrs.evolve(run, plan=plan)))
    return [result for result in found if result.rounds and result.plan.mode != "run"]


def _gains(results: Iterable[Result]) -> list[Result]:
    return [
        result for result in results if result.plan.mode == "ablate" and result.standing in GAINS
    ]


def _holds_elsewhere(result: Result, spent: set[str]) -> bool:
    identities = result.suite.identities(result.app)
    rounds = [trials for trials in result.rounds if identities[trials[0].task] not in spent]
    passed = any(trials[-1].passed for trials in rounds)
    return result.plan.mode != "quick" and passed and compare(result.plan, rounds).not_worse


def _tried(result: Result) -> set[str]:
    identities = result.suite.identities(result.app)
    return {identities[trials[0].task] for trials in result.rounds}
