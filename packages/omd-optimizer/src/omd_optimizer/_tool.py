"""``opt_control`` and ``/omd-opt``."""

import json
from typing import Any, Literal

import attrs

from omd_contracts.wording import for_the_chat
from omd_core import Call, OmdError, Session, describe, one_line

from ._optimizer import Optimizer
from ._suggestion import Advice

_CHAT = "/omd-opt "


@attrs.frozen
class Arguments:
    action: Literal["suggest", "show"] = "suggest"
    evidence: str = describe("For show: an id that a reason cites", default="")


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """suggest picks promote, forge, unload, save_skill or nothing from stored evidence, with
    reasons and the next call, and applies nothing. If the tool in that call is not offered,
    get it with capability_search show tool:NAME. show gives one piece of evidence."""
    if arguments.action == "show":
        return shown(call.session, arguments.evidence)
    return suggested(call.session, to_user=False)


def _advice(session: Session, *, to_user: bool) -> Advice:
    advice = (optimizer := Optimizer(session.app, session)).advice()
    if to_user:
        optimizer.mark_told(advice.suggestions)
    return advice


def suggested(session: Session, *, to_user: bool) -> dict[str, Any]:
    data = _advice(session, to_user=to_user).as_data()
    best, *others = data.pop("suggestions")
    return {**best, "others": others, **data}


def shown(session: Session, evidence: str) -> dict[str, Any]:
    """One piece of evidence, or else all the advice."""
    optimizer = Optimizer(session.app, session)
    return optimizer.evidence(evidence) if evidence else optimizer.advice().as_data()


def suggested_text(session: Session, prefix: str) -> str:
    """``prefix`` is what this user types before ``dismiss``."""
    advice = _advice(session, to_user=True)
    parts = [found.as_text() for found in advice.suggestions] + list(map(one_line, advice.notes))
    if best := advice.suggestions[0].id:
        parts.append(f"To turn one down: {prefix}dismiss {best}")
    if advice.dismissed:
        parts.append(f"You turned down {len(advice.dismissed):,}. To list: {prefix}dismissed")
    return "\n\n".join(parts)


def dismiss(session: Session, suggestion_id: str, prefix: str) -> str:
    found = Optimizer(session.app, session).dismiss(suggestion_id)
    return f"Dismissed: {one_line(found.title)}. To take that back: {prefix}restore {found.id}"


def restore(session: Session, suggestion_id: str) -> str:
    return f"Restored: {one_line(Optimizer(session.app, session).restore(suggestion_id).title)}."


def dismissed_text(session: Session, prefix: str) -> str:
    if not (dismissed := _advice(session, to_user=False).dismissed):
        return "No suggestion for this project is dismissed."
    parts = [found.as_text() for found in dismissed]
    return "\n\n".join([*parts, f"To take one back: {prefix}restore {dismissed[0].id}"])


def command(session: Session, text: str) -> str:
    match text.split():
        case [] | ["suggest"]:
            return for_the_chat(session.app, suggested_text(session, _CHAT))
        case ["dismiss", *rest] if len(rest) < 2:
            return dismiss(session, "".join(rest), _CHAT)
        case ["dismissed"]:
            return for_the_chat(session.app, dismissed_text(session, _CHAT))
        case ["restore", suggestion_id]:
            return restore(session, suggestion_id)
        case ["show", *rest] if len(rest) < 2:
            return json.dumps(shown(session, "".join(rest)), indent=2)
    raise OmdError("Use /omd-opt alone, or with dismiss [ID], dismissed, restore ID or show [ID].")
