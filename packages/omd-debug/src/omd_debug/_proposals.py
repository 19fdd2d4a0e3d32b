"""The proposal that launches a program under the debugger, or attaches to one."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from omd_core import (
    Block,
    Job,
    OmdError,
    ProposalHandler,
    Review,
    Session,
    Stale,
    redact_data,
    structure,
)

from ._debuggees import Debuggees
from ._plan import Payload, Plan, make_plan, program_digest
from ._views import report

_EVALUATION = (
    "The agent can then evaluate any expression in the program, which runs code, "
    "and set breakpoints and step, without asking again."
)


class StartHandler(ProposalHandler):
    def target(self, job: Job) -> str:
        return "tool:debug_control"

    def check(self, job: Job) -> None:
        plan = structure(job.payload, Payload).shown
        if job.session and job.session.permission_mode != plan.mode:
            raise Stale(f"It was prepared in {plan.mode} mode, which no longer holds.")
        if program_digest(plan.arguments) != plan.program_digest:
            raise Stale("The program has changed since.")
        if job.session:
            _real_plan(job.session, job)

    def commit(self, job: Job) -> Mapping[str, Any]:
        assert job.session
        debuggee = job.session.shared(Debuggees).start(_real_plan(job.session, job))
        debuggee.wait()
        # The result is stored in the ledger.
        return dict(redact_data(report(debuggee)))

    def review(self, job: Job) -> Review:
        plan = structure(job.payload, Payload).shown
        if plan.request == "attach":
            control = "Takes control of a running program, until this session ends."
            warning = "Expressions run with that program's rights, outside this session's sandbox."
            title = f"Attach {plan.adapter} to {plan.subject}"
            return Review(title, (control, _EVALUATION), (warning,), _details(plan))
        subject = plan.subject.removeprefix(f"{job.workspace.folder}/")
        effects = [f"Starts {subject} under the debugger, until this session ends.", _EVALUATION]
        warnings = []
        if plan.mode == "danger-full-access":
            warnings.append("There is no sandbox: the program can do whatever you can.")
        else:
            effects.append(f"The debugger and the program run in the {plan.mode} sandbox.")
        title = f"Debug {subject} with {plan.adapter}"
        return Review(title, tuple(effects), tuple(warnings), _details(plan))


def _real_plan(session: Session, job: Job) -> Plan:
    payload = structure(job.payload, Payload)
    try:
        plan = make_plan(session, payload.shown.request, payload.target)
    except OmdError as error:
        raise Stale(str(error)) from None
    if plan.digest != payload.digest:
        raise Stale("The adapter, the interpreter or one of its paths has changed since.")
    return plan


def _details(plan: Plan) -> tuple[Block, ...]:
    points = (
        f"{point.file}:{point.line}" + (f" if {point.condition}" if point.condition else "")
        for point in plan.breakpoints
        if point.line
    )
    blocks = (
        Block("Adapter", "" if plan.address else shlex.join(plan.command)),
        Block("Configuration", json.dumps(plan.arguments, indent=2, ensure_ascii=False), "json"),
        Block("Breakpoints", "\n".join(points)),
    )
    return tuple(block for block in blocks if block.text)
