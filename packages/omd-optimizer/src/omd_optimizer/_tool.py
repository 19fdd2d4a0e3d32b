"""``opt_control`` and ``/omd-opt``."""

import json
from typing import Any, Literal

import attrs

from omd_core import Call, OmdError, Session, describe

from ._optimizer import Optimizer

_PACKAGES = {
    "plugin_forge": "omd-pluginforge",
    "plugin_control": "omd-pluginforge",
    "skill_control": "omd-skillforge",
    "eval_control": "omd-eval",
}


@attrs.frozen
class Arguments:
    action: Literal["suggest", "show"] = "suggest"
    evidence: str = describe("For show: an id that a reason cites", default="")


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """suggest picks promote, forge, unload, save_skill or nothing from stored evidence, with
    reasons and the next call, and applies nothing. If the tool in that call is not offered,
    get it with capability_search show tool:NAME. show gives one piece of evidence, or what has
    been learnt."""
    if arguments.action == "show":
        return shown(call.session, arguments.evidence)
    return suggested(call.session, to_user=False)


def suggested(session: Session, *, to_user: bool) -> dict[str, Any]:
    best, *others = Optimizer(session.app, session).suggest(to_user=to_user)
    data = best.as_data() | {"others": [found.as_data() for found in others]}
    tool = best.next.tool if best.next else ""
    if tool and session.tools.find(tool) is None:
        data["needs"] = _PACKAGES[tool]
    return data


def shown(session: Session, evidence: str) -> dict[str, Any]:
    optimizer = Optimizer(session.app, session)
    return optimizer.evidence(evidence) if evidence else optimizer.learnt()


def suggested_text(session: Session, dismiss: str) -> str:
    """``dismiss`` is how this user types a dismissal."""
    suggestions = Optimizer(session.app, session).suggest(to_user=True)
    parts = [found.as_text() for found in suggestions]
    tools = {found.next.tool for found in suggestions if found.next and found.next.tool}
    if absent := sorted({_PACKAGES[tool] for tool in tools if not session.tools.find(tool)}):
        parts.append(f"This needs {' and '.join(absent)}, installed and enabled.")
    if suggestions[0].id:
        parts.append(f"To turn one down: {dismiss} {suggestions[0].id}")
    return "\n\n".join(parts)


def dismissed_text(session: Session, suggestion_id: str) -> str:
    found = Optimizer(session.app, session).dismiss(suggestion_id)
    return f"Dismissed {found.id}. It comes back only with new evidence."


def command(session: Session, text: str) -> str:
    match text.split():
        case [] | ["suggest"]:
            return suggested_text(session, "/omd-opt dismiss")
        case ["dismiss", *rest] if len(rest) < 2:
            return dismissed_text(session, "".join(rest))
        case ["show", *rest] if len(rest) < 2:
            return json.dumps(shown(session, "".join(rest)), indent=2)
    raise OmdError("Use /omd-opt, /omd-opt dismiss [ID] or /omd-opt show [EVIDENCE].")
