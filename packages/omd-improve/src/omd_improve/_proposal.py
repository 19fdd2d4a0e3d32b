"""The one approval of a run: its tasks, their commands and the budget. Also how a run stops."""

from collections.abc import Mapping
from typing import Any

import attrs

from omd_contracts.experiments import EXPERIMENTS
from omd_core import Job, OmdError, Proposal, ProposalHandler, Review, Session, Stale, structure
from omd_sandbox.background import ACTIVE

from ._results import summary
from ._runs import Plan, Run
from ._store import Store


def propose_run(session: Session, plan: Plan, *, background: bool = True) -> Proposal:
    """Without ``background``, the caller carries the run out once it is approved."""
    earlier = Store(session.app).find(plan.id)
    if earlier and earlier.status == "done":
        raise OmdError(f"This has been proven already, and waits for review as {earlier.proposal}.")
    payload = {"plan": plan, "background": background}
    return session.app.proposals.prepare(session, "improve-run", payload)


def stop_run(session: Session, prefix: str = "") -> Run:
    """Ask a run of this project to stop. It drops the trials under way and keeps the rest."""
    store = Store(session.app)
    for run in store.runs(session.workspace.root):
        if run.status in ACTIVE and run.id.startswith(prefix):
            store.ask_to_stop(run.id)
            return run
    raise OmdError(f"No improvement {prefix or 'of this project'} is going on.")


class RunHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        plan = _plan(job)
        tasks = job.app.service(EXPERIMENTS).review(plan.tasks, plan.base)
        tokens = f"{plan.tokens:,} tokens" if plan.tokens else "as many tokens as they take"
        reader = plan.reflector or "Your model"
        effects = [
            f"Spends at most {plan.trials:,} trials of the agent on your model, and {tokens}.",
            f"Learns from half of the tasks. {reader} reads those trials' redacted "
            "transcripts and writes new texts. Only the best is tested, on the other half.",
            "Changes nothing in the project. A proven text becomes a proposal for you to review.",
        ]
        if earlier := Store(job.app).find(plan.id):
            spent = f"{earlier.trials:,} trials and {earlier.tokens:,} tokens"
            effects.insert(0, f"Goes on with the run {plan.id}, whose {spent} count.")
        return attrs.evolve(tasks, title=plan.title, effects=(*effects, *tasks.effects))

    def target(self, job: Job) -> str:
        return _plan(job).target

    def grant(self, job: Job) -> str:
        return _plan(job).tasks.grant

    def check(self, job: Job) -> None:
        plan = _plan(job)
        for run in Store(job.app).runs(job.workspace.root):
            if run.plan.target == plan.target and run.status in ACTIVE:
                raise Stale(f"{plan.name} is being improved already, in the run {run.id}.")
            if run.id == plan.id and run.status == "done":
                raise Stale(f"The run {run.id} has ended since.")

    def commit(self, job: Job) -> Mapping[str, Any]:
        plan, store = _plan(job), Store(job.app)
        run = store.find(plan.id) or Run(plan, plan.tasks)
        run.plan = plan
        if not job.payload["background"]:
            store.save(run, "interrupted")
            return {"run": plan.id}
        store.save(run, "starting")

        def ending() -> str:
            return " ".join(
                [f"{plan.title} ({plan.id}) has ended.", *summary(store.find(plan.id) or run)]
            )

        started = store.launch(plan.id, ["improve", "--queued", plan.id], job.session, ending)
        return started | {"notes": ["To follow it: omd improve --show"]}


def _plan(job: Job) -> Plan:
    return structure(job.payload["plan"], Plan)
