"""The ``debug_control`` tool."""

from typing import Literal

import attrs

from omd_core import Call, HostLacks, OmdError, describe, unstructure
from omd_sandbox import session_policy

from . import _views
from ._adapters import adapters, locate
from ._client import Body
from ._debuggee import Debuggee
from ._debuggees import Debuggees
from ._plan import Request, Target, checked_breakpoints, make_payload

MAX_FRAMES = 100
_RESUMING = {"continue": "continue", "next": "next", "step_in": "stepIn", "step_out": "stepOut"}


@attrs.frozen(kw_only=True)
class Arguments(Target):
    action: Literal[
        "adapters",
        "sessions",
        "prepare_launch",
        "prepare_attach",
        "breakpoints",
        "continue",
        "next",
        "step_in",
        "step_out",
        "pause",
        "stack",
        "variables",
        "evaluate",
        "output",
        "terminate",
    ]
    session: str = describe("Needed only while several programs are debugged.", default="")
    thread: int | None = None
    frame: int | None = describe("From stack. By default the top frame.", default=None)
    ref: int | None = describe("For variables: a value to expand.", default=None)
    expression: str = ""
    max_frames: int = 20


def run(arguments: Arguments, call: Call) -> Body:
    """Debug a program in the workspace. prepare_launch (give it the first breakpoints) or
    prepare_attach makes a proposal: apply it with proposal_control. That, continue, the steps and
    pause wait up to 8 s and return the stop's location, source lines and locals. breakpoints
    replaces those of the files it names. A frame or ref holds until the program moves on.
    """
    debuggees = call.session.root.shared(Debuggees)
    debuggees.follow_mode()
    match arguments.action:
        case "adapters":
            listed = [
                {"name": name, "installed": bool(locate(call.app, a)), "extensions": a.extensions}
                for name, a in adapters(call.app).items()
            ]
            return {"adapters": listed}
        case "sessions":
            return {
                "sessions": [_views.summary(d) | {"of": d.plan.subject} for d in debuggees.all()]
            }
        case "prepare_launch" | "prepare_attach":
            debuggees.require_room()
            return _prepare(arguments, call)
    debuggee = debuggees.get(arguments.session)
    if arguments.action == "output":
        left_out = debuggee.printed - len(debuggee.output)
        return _views.summary(debuggee) | {"output": debuggee.output, "left_out": left_out}
    if arguments.action == "terminate":
        debuggee.end("Detached." if debuggee.plan.request == "attach" else "Terminated.")
        return _views.report(debuggee)
    if debuggee.status != "ended" and debuggee.policy != session_policy(call.session):
        raise OmdError(f"{debuggee.id} runs under another permission mode than yours.")
    if arguments.action in (*_RESUMING, "pause"):
        return _move(debuggee, arguments, call)
    return _inspect(debuggee, arguments, call)


def _prepare(arguments: Arguments, call: Call) -> Body:
    if not call.session.host.keeps_sessions:
        raise HostLacks("Debugging needs a session that outlasts one call, as in `omd`.")
    request: Request = "launch" if arguments.action == "prepare_launch" else "attach"
    payload = unstructure(make_payload(call.session, request, arguments))
    proposal = call.app.proposals.prepare(call.session, f"debug-{request}", payload)
    return {"proposal": proposal.summary()}


def _move(debuggee: Debuggee, arguments: Arguments, call: Call) -> Body:
    if arguments.action == "pause":
        if debuggee.status == "running":
            debuggee.client.request("pause", threadId=_thread(debuggee, arguments))
    elif debuggee.status == "running" and arguments.action != "continue":
        raise OmdError("The program is running. Use pause, or continue to wait for a stop.")
    # A stop that came after the last reply is reported, not run past.
    elif debuggee.status == "stopped" and debuggee.seen:
        debuggee.resume(_RESUMING[arguments.action], _thread(debuggee, arguments))
    debuggee.wait(call.cancelled)
    return _views.report(debuggee)


def _inspect(debuggee: Debuggee, arguments: Arguments, call: Call) -> Body:
    if debuggee.status == "ended":
        raise OmdError(f"{debuggee.id} is over. {debuggee.ending['reason']}")
    if arguments.action == "breakpoints":
        debuggee.set_breakpoints(checked_breakpoints(call.session, arguments.breakpoints))
        return {"breakpoints": _views.breakpoints(debuggee)}
    if debuggee.status == "running":
        raise OmdError(
            f"{arguments.action} needs a stopped program. Use pause, or continue to wait."
        )
    debuggee.seen = True
    if arguments.action == "stack":
        if not 0 < arguments.max_frames <= MAX_FRAMES:
            raise OmdError(f"max_frames must be from 1 to {MAX_FRAMES}.")
        frames = _views.frames(debuggee, _thread(debuggee, arguments), arguments.max_frames)
        return {"frames": frames, "threads": _views.threads(debuggee)}
    if arguments.action == "variables":
        if arguments.ref is not None:
            return {"variables": _views.variables(debuggee, arguments.ref)}
        return _views.frame_variables(debuggee, _frame(debuggee, arguments))
    if not arguments.expression.strip():
        raise OmdError("evaluate needs expression.")
    return _views.evaluate(debuggee, arguments.expression, _frame(debuggee, arguments))


def _thread(debuggee: Debuggee, arguments: Arguments) -> int:
    return _views.current_thread(debuggee) if arguments.thread is None else arguments.thread


def _frame(debuggee: Debuggee, arguments: Arguments) -> int:
    if arguments.frame is not None:
        return arguments.frame
    for top in _views.frames(debuggee, _thread(debuggee, arguments), 1):
        return int(top["frame"])
    raise OmdError("That thread has no frames.")
