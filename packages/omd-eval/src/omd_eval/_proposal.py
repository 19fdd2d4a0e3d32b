"""A run that the agent asks for: the user approves it, and it goes on in the background."""

import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import Any

from omd_core import Job, ProposalHandler, Review, Session, structure

from ._plans import Plan
from ._results import result_of
from ._reviews import plan_review
from ._store import Store


class RunHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        return plan_review(job.app, structure(job.payload, Plan))

    def target(self, job: Job) -> str:
        return structure(job.payload, Plan).ref

    def check(self, job: Job) -> None:
        """A plan names only frozen content, so it cannot go stale."""

    def commit(self, job: Job) -> Mapping[str, Any]:
        app, plan, store = job.app, structure(job.payload, Plan), Store(job.app)
        store.approve(plan.suite)
        store.save_run(plan.id, plan.subject, plan, "starting")
        # A process of its own, so that the run outlives the session that asked for it.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "omd_core", "eval", "resume", plan.id],
            env=app.environ,
            cwd=app.home.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        arguments = (process, job.session, plan.id)
        threading.Thread(target=_report_when_done, args=arguments, daemon=True).start()
        return {"run": plan.id, "next": "It runs in the background; eval_control show reports it."}


def _report_when_done(
    process: "subprocess.Popen[bytes]", session: Session | None, run: str
) -> None:
    process.wait()
    if session is not None and session.id in session.app.sessions:
        result = result_of(session.app, Store(session.app).run(run))
        outcome = result.note or f"{result.verdict}. {result.measurement()}"
        line = f"The eval {run} ({result.plan.title}) has ended: {outcome}"
        session.tell(line)
        session.notify(line)
