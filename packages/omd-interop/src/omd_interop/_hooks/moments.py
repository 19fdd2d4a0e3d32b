"""Connects hooks to a session: the guard, the context source and the observer."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from omd_core import Refusal, Session, SessionEvent, Step, ToolRequest, Verdict

from .._library import tell_once
from .active import Active, in_force
from .dialect import Moment, Occasion

if TYPE_CHECKING:
    from .runner import Reply

FRESH_SECONDS = 5
MAX_CONTINUATIONS = 8
SESSION_END_SECONDS = 10
_STARTED = "interop.started"


class _Hooks:
    """One session's hooks. They are looked up for each turn, and when the last look is old."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.turn: int | None = None
        self.start_reason = "startup"
        self.answer = self.halt = ""
        self.continuations = 0
        self.running: list[threading.Thread] = []
        self._active: dict[Moment, list[Active]] = {}
        self._looked = -math.inf

    def refresh(self) -> None:
        self._active, self._looked = in_force(self.session), time.monotonic()

    def at(self, moment: Moment) -> list[Active]:
        if time.monotonic() - self._looked > FRESH_SECONDS:
            self.refresh()
        return self._active.get(moment, [])

    def fire(self, occasion: Occasion) -> list["Reply"]:
        """Run the occasion's hooks side by side. A command that two files list runs once."""
        matching: dict[object, tuple[Active, dict[str, Any]]] = {}
        for active in self.at(occasion.moment):
            if (stdin := active.stdin(occasion)) is not None:
                hook = active.hook
                key = (hook.command, hook.cwd, str(hook.env), stdin.get("tool_name"))
                matching.setdefault(key, (active, stdin))
        if not matching:
            return []
        from concurrent.futures import ThreadPoolExecutor

        from .runner import run_hook

        jobs = []
        for active, stdin in matching.values():
            job = partial(run_hook, active, occasion, stdin)
            if active.hook.background:
                self.start(partial(self._in_background, job))
            else:
                jobs.append(job)
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda job: job(), jobs))

    def _in_background(self, job: Callable[[], "Reply"]) -> None:
        self.tell(job().context)

    def start(self, work: Callable[[], object]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self.session.app.report("an imported hook", error)

        thread = threading.Thread(target=guarded, name="omd-hook", daemon=True)
        thread.start()
        return thread

    def wait(self) -> None:
        """Let the hooks of earlier calls finish, so that a formatter never races an edit."""
        for thread in list(self.running):
            thread.join()
        self.running = [thread for thread in self.running if thread.is_alive()]

    def tell(self, text: str) -> None:
        if text:
            self.session.tell(text)

    def after_tool(self, occasion: Occasion) -> None:
        for reply in self.fire(occasion):
            self.tell(_joined([reply.block, reply.context]))
            self.halt = self.halt or reply.halt


def _joined(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    hooks = session.shared(_Hooks)
    if hooks.at("after_tool"):
        session.app.observers.drain()
        hooks.wait()
    if not hooks.at("before_tool"):
        return None
    occasion = Occasion(session, "before_tool", request.name, request.arguments, request.call_id)
    replies = hooks.fire(occasion)
    hooks.tell(_joined(reply.context for reply in replies))
    hooks.halt = hooks.halt or _joined(reply.halt for reply in replies)
    if reason := _joined(reply.block or reply.halt for reply in replies):
        return Verdict("deny", reason)
    reason = _joined(reply.ask for reply in replies)
    return Verdict("ask", reason) if reason else None


def supply(session: Session, step: Step) -> str | None:
    hooks = session.shared(_Hooks)
    if hooks.running:
        hooks.wait()
    if step.turn != hooks.turn:
        hooks.turn, hooks.continuations, hooks.halt = step.turn, 0, ""
        hooks.refresh()
    if hooks.halt:
        raise Refusal(hooks.halt)
    if session.parent or not (step.prompts or hooks.start_reason):
        return None
    replies = [
        reply
        for prompt in step.prompts
        for reply in hooks.fire(Occasion(session, "prompt", text=prompt))
    ]
    if reason := _joined(reply.block or reply.halt for reply in replies):
        raise Refusal(reason)
    return _joined(reply.context for reply in (*_session_start(hooks), *replies))


def _session_start(hooks: _Hooks) -> list["Reply"]:
    session, reason, hooks.start_reason = hooks.session, hooks.start_reason, ""
    if not reason or not hooks.at("session_start"):
        return []
    if reason == "startup" and any(session.app.events.read(_STARTED, session=session.id)):
        reason = "resume"
    session.app.events.record(_STARTED, {}, session=session.id)
    return hooks.fire(Occasion(session, "session_start", subject=reason))


def observe(session: Session, event: SessionEvent) -> None:
    hooks, data = session.shared(_Hooks), event.data
    if event.type == "tool.result":
        moment: Moment = "tool_failed" if data["is_error"] else "after_tool"
        if hooks.at(moment):
            call = (data["name"], data["arguments"], data["call_id"], data["text"])
            occasion = Occasion(session, moment, *call, exit_code=data.get("exit_code"))
            hooks.running.append(hooks.start(partial(hooks.after_tool, occasion)))
    elif event.type == "assistant.message":
        hooks.answer = data["text"]
    elif event.type == "compaction.summary":
        hooks.start_reason = "compact"
    elif event.type == "turn.stopping":
        _stop(hooks)
    elif event.type == "session.end":
        _session_end(hooks)
    elif hooks.at("approval"):
        text = f"{data['tool']} needs your approval."
        occasion = Occasion(session, "approval", text=text, subject="permission_prompt")
        hooks.start(partial(hooks.fire, occasion))


def _stop(hooks: _Hooks) -> None:
    session = hooks.session
    moment: Moment = "subagent_stop" if session.parent else "stop"
    replies = hooks.fire(Occasion(session, moment, text=hooks.answer, repeats=hooks.continuations))
    reason = _joined(reply.block for reply in replies)
    if not reason or any(reply.halt for reply in replies):
        return
    if hooks.continuations >= MAX_CONTINUATIONS:
        tell_once(session, f"A stop hook kept a turn going {MAX_CONTINUATIONS} times; it now ends.")
        return
    hooks.continuations += 1
    session.host.request(session, "steer", text=reason)


def _session_end(hooks: _Hooks) -> None:
    hooks.wait()
    # Only a conversation has an end: ``omd doctor`` opens a session too, and must run no hook.
    if hooks.turn is not None and not hooks.session.parent and hooks.at("session_end"):
        occasion = Occasion(hooks.session, "session_end", subject="other")
        hooks.start(partial(hooks.fire, occasion)).join(SESSION_END_SECONDS)
