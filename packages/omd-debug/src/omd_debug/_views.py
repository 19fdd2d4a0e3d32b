"""What the agent is shown of a program, within limits of size."""

from typing import Any

from omd_core import OmdError

from ._client import Body
from ._debuggee import MAX_OUTPUT_CHARACTERS, Debuggee

MAX_VARIABLES = 100
MAX_VALUE_CHARACTERS = 300
_OUTPUT_WITH_A_STOP = 4000


def summary(debuggee: Debuggee) -> Body:
    ending = debuggee.ending if debuggee.status == "ended" else {}
    return {"session": debuggee.id, "status": debuggee.status, **ending}


def report(debuggee: Debuggee) -> Body:
    """The state and new output; at a stop also the location, source lines and locals."""
    view = summary(debuggee)
    if view["status"] == "stopped":
        debuggee.seen = True
        view |= _stop(debuggee)
    elif view["status"] == "running":
        view["next"] = "continue waits for it again; pause stops it."
    if unplaced := [point for point in breakpoints(debuggee) if not point["verified"]]:
        view["unverified_breakpoints"] = unplaced
    if output := debuggee.new_output(_OUTPUT_WITH_A_STOP):
        view["output"] = output
    return view


def breakpoints(debuggee: Debuggee) -> list[Body]:
    return [
        {"file": debuggee.sources.name(file), "verified": bool(point.get("verified"))}
        | _present(point, "line", "condition", "message")
        for file, points in debuggee.breakpoints.items()
        for point in points
    ]


def threads(debuggee: Debuggee) -> list[Body]:
    found = debuggee.client.request("threads")["threads"]
    return [_present(thread, "id", "name") for thread in found[:MAX_VARIABLES]]


def current_thread(debuggee: Debuggee) -> int:
    if debuggee.status == "stopped" and "threadId" in debuggee.stop:
        return int(debuggee.stop["threadId"])
    if not (found := threads(debuggee)):
        raise OmdError("The program has no threads.")
    return int(found[0]["id"])


def frames(debuggee: Debuggee, thread: int, count: int) -> list[Body]:
    found = debuggee.client.request("stackTrace", threadId=thread, levels=count)["stackFrames"]
    return [
        {
            "frame": frame["id"],
            "function": _clip(frame["name"]),
            "file": debuggee.sources.name((frame.get("source") or {}).get("path", "")),
            "line": frame["line"],
        }
        for frame in found[:count]
    ]


def frame_variables(debuggee: Debuggee, frame: int) -> Body:
    """The first scope, which holds the locals, and references to the others."""
    scopes = debuggee.client.request("scopes", frameId=frame)["scopes"]
    if not scopes:
        return {"locals": []}
    others = {scope["name"]: scope["variablesReference"] for scope in scopes[1:]}
    return {"locals": variables(debuggee, scopes[0]["variablesReference"]), "scope_refs": others}


def variables(debuggee: Debuggee, ref: int) -> list[Body]:
    # One more than is shown, and no more: a native array can have millions of elements.
    page = {"start": 0, "count": MAX_VARIABLES + 1} if debuggee.plan.dialect == "lldb" else {}
    found = debuggee.client.request("variables", variablesReference=ref, **page)["variables"]
    shown = [{"name": _clip(v["name"])} | _value(v, v["value"]) for v in found[:MAX_VARIABLES]]
    if len(found) > MAX_VARIABLES:
        shown.append({"name": "…", "value": "There are more. Use evaluate."})
    return shown


def evaluate(debuggee: Debuggee, expression: str, frame: int) -> Body:
    # Python's console takes statements too; LLDB's would take its own commands.
    context = "repl" if debuggee.plan.dialect == "debugpy" else "watch"
    body = debuggee.client.request(
        "evaluate", expression=expression, frameId=frame, context=context
    )
    return _value(body, body["result"], MAX_OUTPUT_CHARACTERS)


def _stop(debuggee: Debuggee) -> Body:
    thread = current_thread(debuggee)
    details = _present(debuggee.stop, "reason", "text", "description")
    view: Body = {key: _clip(text, 2000) for key, text in details.items()} | {"thread": thread}
    for top in frames(debuggee, thread, 1):
        view |= {"location": top, "source": debuggee.sources.around(top["file"], top["line"])}
        view |= frame_variables(debuggee, top["frame"])
    return view


def _value(item: Body, text: str, limit: int = MAX_VALUE_CHARACTERS) -> Body:
    view = {"value": _clip(text, limit), "type": _clip(item.get("type") or "")}
    view["ref"] = item.get("variablesReference", 0)
    return {"value": ""} | _present(view, *view)


def _present(item: Body, *keys: str) -> dict[str, Any]:
    return {key: item[key] for key in keys if item.get(key)}


def _clip(text: str, limit: int = MAX_VALUE_CHARACTERS) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
