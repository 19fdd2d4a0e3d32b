"""The gate on promotion. It reads stored trials, and applies nothing."""

from omd_core import Session
from omd_core.contracts.evaluation import GateDecision

from ._results import result_of
from ._settings import settings
from ._store import Store


def decide(session: Session, digest: str) -> GateDecision:
    app = session.app
    # The margin is the user's setting: a run that was given a wider one gains nothing by it.
    margin = settings(app).margin / 100
    results = [result_of(app, run, margin=margin) for run in Store(app).runs(digest)]
    approved = [result for result in results if result.suite_approved and result.rounds]
    verdicts = {result.verdict for result in approved if result.plan.mode != "quick"}
    evidence = {"comparisons": [result.evidence() for result in results if result.rounds]}
    for result in approved:
        if result.verdict in ("harms", "regressed"):
            reason = f"The run {result.id} on {result.plan.suite_name} says {result.verdict}."
            return GateDecision(False, reason, evidence)
    ref = next((result.plan.ref for result in results), "REF")
    needs = {
        "helps": f"an ablation that says helps (omd eval ablate {ref})",
        "no-regression": f"a diff that says no-regression (omd eval diff without:{ref})",
    }
    if missing := [text for verdict, text in needs.items() if verdict not in verdicts]:
        reason = (
            f"This exact content ({digest[:12]}) lacks evidence on a suite that you approved: "
            f"{', and '.join(missing)}."
        )
        return GateDecision(False, reason, evidence)
    return GateDecision(True, "It helps and causes no regression, on approved suites.", evidence)
