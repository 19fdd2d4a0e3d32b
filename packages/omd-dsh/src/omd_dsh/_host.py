"""The harness as a host."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from omd_console.terminal import ask_on_terminal
from omd_contracts.completion import Completion, Question
from omd_contracts.hosts import AgentHost, Description, Profile
from omd_contracts.session_events import ApprovalAsked
from omd_contracts.skills import Skill
from omd_contracts.wording import for_the_chat
from omd_core import (
    Answer,
    Call,
    Host,
    PermissionMode,
    Review,
    Session,
    ToolResult,
    one_line,
    structure,
    unstructure,
)

from ._acp import Editor
from ._chat.cards import Cards
from ._rpc import Peer

NOTICE_COMMAND = "omd-notice"


@attrs.define
class BridgeState:
    """What the bridge knows of one session.

    It is ``in_use`` from its first turn or command. ``refused`` is the prompt that a hook stopped.
    """

    mode: PermissionMode = "read-only"
    changes: int = 0
    synced: tuple[int, int] | None = None
    turn: int = 0
    skills: Mapping[str, Skill] = attrs.field(factory=dict)
    notices: list[str] = attrs.field(factory=list)
    notices_queued: bool = False
    in_use: bool = False
    refused: str = ""


def _new_state(_session: Session) -> BridgeState:
    return BridgeState()


def state_of(session: Session) -> BridgeState:
    return session.shared(_new_state)


class HarnessHost(Host, AgentHost):
    name = "dsh"
    reports_calls = True
    confines_agent = True

    def __init__(self, peer: Peer, profile: Profile) -> None:
        self._peer = peer
        self.profile = profile
        self.editor = Editor(peer)

    def ask(self, call: Call, review: Review, *, offer_always: bool = False) -> Answer:
        call.session.emit(ApprovalAsked(tool="proposal", call_id=call.id, reason=review.title))
        if self.profile != "web":
            return self.ask_outside_web(call, review, offer_always=offer_always)
        return Cards(self._peer, call, review).ask(offer_always=offer_always)

    def ask_outside_web(self, call: Call, review: Review, *, offer_always: bool = False) -> Answer:
        if self.profile == "acp":
            return self.editor.ask(call, review, offer_always=offer_always)
        return ask_on_terminal(review, offer_always=offer_always, cancelled=call.cancelled)

    def pick(self, call: Call, review: Review, items: Sequence[str]) -> Answer | str:
        if self.profile != "web" or not items:
            return self.ask(call, review)
        return Cards(self._peer, call, review).pick(items)

    def notify(self, session: Session, text: str) -> None:
        print(f"omd: {one_line(text)}", file=sys.stderr, flush=True)
        if self.profile == "web":
            state_of(session.root).notices.append(one_line(text))
            self.show_notices(session.root)
        elif self.profile == "acp":
            self.editor.show(session, f"omd: {one_line(text)}")

    def show_notices(self, session: Session) -> None:
        """Show waiting notices as command output, which the user sees and the model does not."""
        state = state_of(session)
        # A chat that nobody has used may not be on screen.
        if state.notices and state.in_use and not state.notices_queued:
            state.notices_queued = True
            params = {"session": session.id, "line": f"/{NOTICE_COMMAND}"}
            self._peer.notify("run_command_when_idle", params)

    def refresh(self, session: Session) -> None:
        state_of(session).changes += 1
        self._peer.notify("changed", {})

    def permission_mode(self, session: Session) -> PermissionMode:
        return state_of(session).mode

    def call_tool(self, call: Call, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        # The harness can only call what it has been offered.
        if (tool := call.session.tools.find(name)) and not call.session.tools.is_offered(tool):
            return super().call_tool(call, name, arguments)
        reply = self.request(
            call.session, "call_tool", call=call.id, name=name, arguments=arguments
        )
        return ToolResult(**reply)

    def complete(self, session: Session, question: Question) -> Completion:
        return structure(self.request(session, "complete", **unstructure(question)), Completion)

    def steer(self, session: Session, text: str) -> None:
        self.request(session, "steer", text=text)

    def follow_up(self, session: Session, text: str) -> None:
        self.request(session, "follow_up", text=text)

    def mount(self, session: Session, key: str, module: str, config: Mapping[str, Any]) -> None:
        self.request(session, "mount", key=key, module=module, config=config)

    def unmount(self, session: Session, key: str) -> None:
        self.request(session, "unmount", key=key)

    def describe(self, session: Session) -> Description:
        return structure(self.request(session, "describe"), Description)

    def request(self, session: Session, method: str, **params: Any) -> Any:
        return self._peer.call(method, {**params, "session": session.id})


def notice_command(session: Session, _text: str) -> str:
    state = state_of(session)
    state.notices_queued = False
    shown, state.notices = state.notices, []
    return for_the_chat(session.app, "\n".join(shown)) or "Nothing new."
