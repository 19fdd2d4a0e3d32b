"""``plugin_forge``."""

from typing import Any, Literal

import attrs

from omd_contracts.evidence import list_gaps
from omd_core import Call, Proposal, Session, describe

from . import _listing, _prepare
from ._forged import Effects, Example, Forged, Scope, plain_source
from ._template import GUIDE


@attrs.frozen
class Arguments:
    action: Literal[
        "show",
        "list",
        "prepare_forge",
        "prepare_load",
        "prepare_unload",
        "prepare_promote",
        "gaps",
        "usage",
    ]
    name: str = describe("kebab-case", default="")
    scope: Scope | None = None
    summary: str = ""
    source: str = describe("The complete Python file", default="")
    intended_effects: Effects = attrs.field(factory=Effects)
    examples: tuple[Example, ...] = ()
    digest: str = describe("The revision to load", default="")
    gap: str = describe("The id of the gap that this answers", default="")


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """Write a small sandboxed Python tool that is missing and will be needed again. Call show
    with no name first, for a working template. Forging an existing name revises it. Apply
    each prepare_* result with proposal_control."""
    session, action = call.session, arguments.action
    if action == "gaps":
        gaps = list_gaps(session)[:50]
        return {"gaps": [{"gap": gap.id, "query": gap.query, "seen": gap.count} for gap in gaps]}
    if action == "list" or (action == "usage" and not arguments.name):
        return {"plugins": _listing.rows(session)}
    if action == "show" and not (arguments.name or arguments.digest):
        return GUIDE
    if action in ("show", "usage"):
        slot = _prepare.find_slot(session, arguments.name, arguments.scope, arguments.digest)
        return _listing.details(session, slot, with_source=action == "show")
    return {"proposal": _propose(session, arguments).summary()}


def _propose(session: Session, arguments: Arguments) -> Proposal:
    if arguments.action == "prepare_forge":
        summary, source = " ".join(arguments.summary.split()), plain_source(arguments.source)
        effects, examples = arguments.intended_effects, arguments.examples
        plugin = Forged(arguments.name, summary, source, effects, examples)
        return _prepare.prepare_forge(session, plugin, arguments.scope, arguments.gap)
    slot = _prepare.find_slot(session, arguments.name, arguments.scope, arguments.digest)
    if arguments.action == "prepare_load":
        return _prepare.prepare_load(session, slot, arguments.digest)
    if arguments.action == "prepare_unload":
        return _prepare.prepare_unload(session, slot)
    from ._promote import prepare_promote

    return prepare_promote(session, slot)
