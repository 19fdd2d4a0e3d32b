"""``proposal_control`` and ``/omd-proposals``. Both ask the user, and neither decides."""

from typing import Any, Literal

import attrs

from omd_core import Call, OmdError, Proposal, Session, one_line


@attrs.frozen
class Arguments:
    action: Literal["list", "show", "apply", "discard"]
    proposal_id: str = ""


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """Handle what a prepare_* action proposed. apply shows it to the user, who alone decides."""
    proposals, session = call.app.proposals, call.session
    if arguments.action == "list":
        pending = proposals.having("pending", "approved")
        return {"proposals": [p.summary() for p in pending if proposals.visible_to(session, p)]}
    if not arguments.proposal_id:
        raise OmdError(f"{arguments.action} needs proposal_id.")
    proposal = _visible(session, arguments.proposal_id)
    if arguments.action == "show":
        # It holds files as the user sees them, which a link may have led to past the sandbox.
        if proposal.kind == "trust":
            return {"proposal": proposal.summary()}
        return {"proposal": proposal.summary(), "review": proposal.review.as_text()}
    if arguments.action == "discard":
        proposal = proposals.discard(proposal, via="the agent")
    else:
        proposal = proposals.apply(call, proposal.id)
        if proposal.status not in ("committed", "pending", "rejected"):
            raise OmdError(proposal.outcome())
    message = proposal.outcome()
    if proposal.status == "pending":
        message += " Nothing has changed yet. Tell the user, and go on without it."
    return {"proposal": proposal.summary(), "message": message, "result": proposal.result}


def command(session: Session, text: str) -> str:
    proposals = session.app.proposals
    if not text.strip():
        waiting = [p for p in proposals.having("pending") if proposals.visible_to(session, p)]
        return "\n".join(f"{p.id}  {one_line(p.review.title)}" for p in waiting) or "Nothing waits."
    return proposals.apply(Call(session), _visible(session, text).id).outcome()


def _visible(session: Session, proposal_id: str) -> Proposal:
    proposal = session.app.proposals.get(proposal_id)
    if not session.app.proposals.visible_to(session, proposal):
        raise OmdError(f"{proposal.id} belongs to another session.")
    return proposal
