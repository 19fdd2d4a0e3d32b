"""What OMD says to an editor over the Agent Client Protocol. ``acp.mjs`` carries it."""

import re
import uuid

from omd_contracts.markdown import as_markdown, fenced
from omd_core import Answer, Call, OmdError, Review, Session, one_line

from ._rpc import Peer

# Not "allow_always": a client may take that as leave to answer later requests by itself.
_OPTIONS = {
    Answer.APPROVE: {"name": "Approve", "kind": "allow_once"},
    Answer.ALWAYS: {"name": "Approve, also in later sessions", "kind": "allow_once"},
    Answer.REJECT: {"name": "Reject", "kind": "reject_once"},
}
# Some editors read a title as Markdown and others as text, so only these marks are escaped.
_MARKUP = re.compile(r"[\\`*\[\]<&~$]|(?<![^\W_])_|_(?![^\W_])")


class Editor:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer

    def ask(self, call: Call, review: Review, *, offer_always: bool = False) -> Answer:
        """Send the review as a permission request, on a tool call of its own that stays shown."""
        session = call.session.root
        offered = [answer for answer in _OPTIONS if offer_always or answer is not Answer.ALWAYS]
        identity = {"toolCallId": f"omd-{uuid.uuid4()}"}
        card = {
            **identity,
            "title": _title(review),
            "kind": "other",
            "status": "pending",
            "content": [{"type": "content", "content": _text(as_markdown(review))}],
        }
        options = [{"optionId": answer.value, **_OPTIONS[answer]} for answer in offered]
        params = {"session": session.id, "call": call.id, "toolCall": card, "options": options}
        self._update(session, "tool_call", **card)
        try:
            chosen = self._peer.call("acp.permission", params)
        except OmdError:
            chosen = None
        answer = next((each for each in offered if each.value == chosen), Answer.UNANSWERED)
        status = "completed" if answer in (Answer.APPROVE, Answer.ALWAYS) else "failed"
        self._update(session, "tool_call_update", **identity, status=status)
        return answer

    def show(self, session: Session, text: str) -> None:
        """Put text in the editor's chat. The model does not see it."""
        self._update(session.root, "agent_message_chunk", content=_text(f"\n{fenced(text)}\n"))

    def _update(self, session: Session, kind: str, /, **fields: object) -> None:
        update = {"sessionUpdate": kind, **fields}
        self._peer.notify("acp.update", {"session": session.id, "update": update})


def _title(review: Review) -> str:
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", one_line(review.title))


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
