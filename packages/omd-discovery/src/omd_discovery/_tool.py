"""``capability_search``."""

import re
from typing import Any, Literal
from urllib.parse import unquote

import attrs

from omd_contracts.capabilities import Capability
from omd_core import Call, OmdError, Session, describe

from ._catalog import KINDS, as_row, listing, parse_kinds

DEFAULT_LIMIT = 12
MAX_LIMIT = 50
_LONGEST_SUMMARY = 300
_FORGE = "plugin_forge"
_SKILLS = "skill_control"
# A question about this project's ways needs an answer, and no new tool.
_ASKS_HOW = re.compile(
    r"^\s*(how|where|what|which|why)\b|\b(here|this (project|repo\w*)|conventions?)\b"
    r"|如何|怎么|怎样",
    re.IGNORECASE,
)


@attrs.frozen
class Arguments:
    action: Literal["search", "show", "report_gap"] = "search"
    query: str = describe("What you want to do, in a few words", default="")
    ref: str = describe("For show, such as tool:NAME", default="")
    kinds: str = describe(f"Any of {','.join(KINDS)}", default="")
    limit: int = DEFAULT_LIMIT


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """Find tools, skills, commands, MCP servers and plugins beyond those you see. Search before
    improvising or giving up. A hit gives its next call. If no hit will do, report_gap the query.
    """
    session = call.session
    if arguments.action == "show":
        return _show(session, arguments.ref)
    from ._search import report_gap, search  # Imports numpy.

    if arguments.action == "report_gap":
        return _unmet(session, arguments.query, report_gap(call, arguments.query), [])
    if arguments.limit < 1:
        raise OmdError(f"limit must be from 1 to {MAX_LIMIT}.")
    kinds, limit = parse_kinds(arguments.kinds), min(arguments.limit, MAX_LIMIT)
    found = search(call, arguments.query, kinds, limit)
    if not found.hits:
        return {"hits": [], **_unmet(session, arguments.query, found.gap, found.notes)}
    offered = _offer(session, [capability for capability, _ in found.hits])
    hits = [
        {**as_row(capability, longest_summary=_LONGEST_SUMMARY), "score": score}
        for capability, (_, score) in zip(offered, found.hits, strict=True)
    ]
    return {"hits": hits} | ({"message": " ".join(found.notes)} if found.notes else {})


def _show(session: Session, ref: str) -> dict[str, Any]:
    if not ref:
        raise OmdError("show needs a ref, such as tool:NAME or one from a search.")
    known = listing(session).by_ref
    capability = known.get(ref) or known.get(unquote(ref)) or known.get(f"tool:{ref}")
    if capability is None:
        raise OmdError(f"There is no capability {ref[:200]!r}. Search to find its ref.")
    [capability] = _offer(session, [capability])
    # An offered tool's whole description comes with the next request.
    follows = session.host.keeps_sessions and capability.kind == "tool"
    row = as_row(capability, longest_summary=_LONGEST_SUMMARY if follows else None)
    # On a terminal no later request will carry the tool's schema.
    if not session.host.keeps_sessions and (tool := session.tools.find(capability.tool)):
        row["parameters"] = tool.definition()["parameters"]
    return {"capability": row}


def _offer(session: Session, capabilities: list[Capability]) -> list[Capability]:
    """Offer the tools that these call for, and return them with the status that they then have."""
    names = (capability.next_call.get("tool") for capability in capabilities)
    session.tools.offer(*dict.fromkeys(name for name in names if name))
    return [
        attrs.evolve(each, status="active")
        if session.host.keeps_sessions and each.status == "on-demand" and each.tool
        else each
        for each in capabilities
    ]


def _unmet(session: Session, query: str, gap: str, notes: list[str]) -> dict[str, Any]:
    lines = ["Recorded as a gap." if gap else "Nothing matches.", *notes]
    if session.tools.offer(_SKILLS):
        lines.append(
            f"If this is know-how, work it out with your tools, then keep it with {_SKILLS}: a "
            "rule for one line, a skill for several steps."
        )
    if not _ASKS_HOW.search(query) and session.tools.offer(_FORGE):
        lines.append(f"If your tools cannot do it and it will recur, {_FORGE} can build one.")
    return ({"gap": gap} if gap else {}) | {"message": " ".join(lines)}
