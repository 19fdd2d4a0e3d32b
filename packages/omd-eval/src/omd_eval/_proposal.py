"""Proposes, starts and stops runs. The user's yes is kept as a grant on the suite's digest."""

from collections.abc import Mapping
from typing import Any

from omd_core import (
    App,
    Job,
    OmdError,
    Proposal,
    ProposalHandler,
    Review,
    Session,
    Stale,
    structure,
    unstructure,
)
from omd_sandbox.background import ACTIVE

from ._plans import Plan
from ._results import Result, record_evidence, result_of
from ._reviews import plan_review, suite_review
from ._store import PROPOSAL_KIND, Store
from ._suites import Suite

_FOREGROUND = "foreground"


def propose_run(session: Session, plan: Plan, *, background: bool = True) -> Proposal:
    """Propose a run. Without ``background``, the caller starts it once it is approved."""
    payload = unstructure(plan) | ({} if background else {_FOREGROUND: True})
    return session.app.proposals.prepare(session, PROPOSAL_KIND, payload)


def propose_suite(session: Session, suite: str, name: str) -> Proposal:
    """Propose letting a suite's commands run, without starting any trial."""
    payload = {"suite": suite, "suite_name": name, _FOREGROUND: True}
    return session.app.proposals.prepare(session, PROPOSAL_KIND, payload)


def stop_run(app: App, prefix: str = "") -> str:
    """Ask a run to stop, by default the latest that is going on, and return its id.

    It drops the trials under way and keeps the rest.
    """
    store = Store(app)
    for run in [store.run(prefix)] if prefix else store.runs():
        if run.status in ACTIVE:
            store.ask_to_stop(run.id)
            return run.id
    raise OmdError(f"The run {prefix} is not running." if prefix else "No run is going on.")


def withdraw_approval(app: App, plan: Plan, *, via: str) -> str:
    """Make the plan's tasks count for nothing until approved again, and return their title."""
    title = f"The suite {plan.suite_name} ({plan.grant[:12]})"
    for kind, grant in Store(app).approvals(plan.grant):
        app.decisions.withdraw(kind, grant)
        app.decisions.record("revoked", title, via=via)
    for run in Store(app).runs():
        if run.plan.grant == plan.grant:
            record_evidence(Result(app, run))
    return title


class RunHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        if plan := _plan(job):
            return plan_review(job.app, plan)
        suite = Suite.load(job.app, job.payload["suite"])
        return suite_review(job.app, suite, job.payload["suite_name"])

    def target(self, job: Job) -> str:
        return plan.ref if (plan := _plan(job)) else ""

    def grant(self, job: Job) -> str:
        return plan.grant if (plan := _plan(job)) else str(job.payload["suite"])

    def check(self, job: Job) -> None:
        """A plan names only frozen content, so nothing that it touches can change."""
        if job.id and not job.app.proposals.get(job.id).grant:
            raise Stale("It was prepared by an older omd-eval. Ask for the run again.")

    def commit(self, job: Job) -> Mapping[str, Any]:
        plan = _plan(job)
        if plan is None or job.payload.get(_FOREGROUND):
            return {}
        store, run = Store(job.app), plan.id
        if any(other.id == run and other.status in ACTIVE for other in store.runs(plan.subject)):
            raise OmdError(f"The run {run} is already running.")
        store.save_run(plan, "starting")
        words = ["eval", "resume", run, "--queued"]
        started = store.launch(run, words, job.session, lambda: _ending(result_of(job.app, run)))
        return started | {"notes": [f"To follow it: omd eval show {run}"]}


def _plan(job: Job) -> Plan | None:
    fields = {name: value for name, value in job.payload.items() if name != _FOREGROUND}
    return structure(fields, Plan) if "arms" in fields else None


def _ending(result: Result) -> str:
    facts = " ".join([f"{result.outcome}.", *result.measurements(), *result.remarks])
    return f"The eval {result.id} ({result.plan.title}) has ended: {facts}"
