"""Answers the JavaScript bridge."""

import gc
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

from omd_contracts.commands import Prompt, commands_of
from omd_contracts.echoes import without_echoes
from omd_contracts.hooks import omd_bridge_methods, omd_pages, omd_prompt
from omd_contracts.session_events import PermissionChanged, TurnStopping
from omd_contracts.wording import for_the_chat
from omd_core import (
    Answer,
    App,
    Block,
    Call,
    ContextSource,
    Guard,
    Observer,
    OmdError,
    Refusal,
    Review,
    Session,
    Step,
    event_class,
    one_line,
    redact,
    unstructure,
    visible,
)
from omd_core.hooks import omd_context, omd_guards, omd_observers

from . import _skills
from ._chat.outcomes import heard
from ._guarding import judge_call, screen_result
from ._host import HarnessHost, state_of
from ._rpc import Params, Peer
from ._surface import by_harness_name, changed_surface


class Bridge:
    def __init__(self, app: App, peer: Peer) -> None:
        self._app = app
        self._host = HarnessHost(peer, "headless")
        self._launch_folder = Path.cwd()
        self._start_notices: list[str] = []
        self._methods: Mapping[str, Callable[[Params, Event], object]] = {
            "hello": self._hello,
            "shutdown": lambda _params, _cancelled: app.close(),
            "session.open": self._open,
            "session.sync": self._sync,
            "session.close": lambda params, _cancelled: self._session(params).close(),
            "step": self._step,
            "turn.stopping": self._turn_stopping,
            "tool.judge": self._judge,
            "tool.screen": self._screen,
            "tool.run": self._run_tool,
            "command.run": self._run_command,
            "skills.list": self._list_skills,
            "skills.get": self._get_skill,
            "skills.load": self._load_skill,
            "skills.invoke": self._invoke_skills,
            "approval": self._approve,
            "acp.show": lambda params, _cancelled: self._host.editor.show(
                self._session(params), params["text"]
            ),
            "page": self._page,
        }

    def warm_up(self) -> None:
        """Import what every session needs while the harness is still booting."""
        app = self._app
        records: list[Guard | ContextSource | Observer] = [
            *app.collect(omd_context),
            *(each for each in app.collect(omd_observers) if each.events != (PermissionChanged,)),
        ]
        steps: list[Callable[[], object]] = [record.load for record in records]
        steps.append(lambda: [guard.load() for guard in app.collect(omd_guards)])
        steps += [lambda: app.proposals, lambda: changed_surface(self._session_or_folder({}))]
        steps.append(lambda: redact(""))  # Compiles its patterns, which a turn's end needs.
        steps.append(gc.collect)  # attrs leaves a discarded copy of each class.
        for step in steps:
            with suppress(Exception, SystemExit):  # Reported when it is needed and fails again.
                step()

    def answer(self, method: str, params: Params, cancelled: Event) -> object:
        try:
            if method in self._methods:
                return self._methods[method](params, cancelled)
            added = self._app.named(omd_bridge_methods).get(method)
            if added is None:
                raise OmdError(f"No loaded plugin answers {method}.")
            return unstructure(added.load()(self._app, params, cancelled))
        except Exception as error:
            if not isinstance(error, OmdError):
                self._app.report(f"the bridge method {method}", error)
            raise

    def notice(self, method: str, params: Params) -> None:
        if method == "problem":
            self._app.report(params["where"], OmdError(params["message"]))
        elif method == "event" and (session := self._app.sessions.get(params["session"])):
            self._event(session, params["type"], dict(params["data"]))

    def _event(self, session: Session, kind: str, data: dict[str, Any]) -> None:
        state = state_of(session)
        if kind == "turn.start":
            state.turn += 1
            state.in_use, state.refused = True, ""
            self._host.show_notices(session)
        elif kind == "permission.changed":
            state.mode = data["mode"]
        elif kind == "skill.load":
            if (skill := state.skills.get(data.get("name", ""))) is None:
                return
            data = {"name": skill.name, "digest": skill.digest, "source": skill.source}
        session.emit(event_class(kind)(**data))

    def _session(self, params: Params) -> Session:
        session = self._app.sessions.get(params["session"])
        if session is None:
            raise OmdError("The session has ended.")
        if "mode" in params:
            state_of(session).mode, session.cwd = params["mode"], Path(params["cwd"])
        return session

    def _session_or_folder(self, params: Params) -> Session:
        """The named session, or a temporary one when the harness asks on behalf of no agent."""
        if params.get("session") in self._app.sessions:
            return self._session(params)
        folder = Path(params.get("folder") or self._launch_folder)
        return Session(self._app, self._host, "", folder, None)

    def _hello(self, params: Params, _cancelled: Event) -> object:
        self._host.profile = params["profile"]
        self._start_notices = self._app.start()
        for line in self._start_notices:
            print(f"omd: {one_line(line)}", file=sys.stderr)
        folder = self._launch_folder
        is_project = folder not in (self._app.home.user, Path(folder.anchor))
        return {
            "prompt": unstructure(list(self._app.named(omd_prompt).values())),
            "pages": list(self._app.named(omd_pages)),
            "workspace": str(folder) if is_project else None,
        }

    def _open(self, params: Params, _cancelled: Event) -> None:
        app = self._app
        if params["session"] not in app.sessions:
            parent = app.sessions.get(params.get("parent", ""))
            if self._host.profile == "headless" and parent is None:
                print(f"omd: session {one_line(params['session'])}", file=sys.stderr, flush=True)
            app.open_session(
                self._host, Path(params["folder"]), id=params["session"], parent=parent
            )
        state = state_of(self._session(params))
        state.synced = None
        if self._host.profile == "web":
            state.notices += map(one_line, self._start_notices)
        elif self._host.profile == "acp" and self._start_notices:
            self._host.editor.show(self._session(params), "\n".join(self._start_notices))
        self._start_notices = []

    def _sync(self, params: Params, _cancelled: Event) -> object:
        session = self._session(params)
        self._app.observers.drain()
        for proposal in self._app.proposals.commit_approved(session):
            session.tell(proposal.outcome())
            heard(session, proposal)
        # A terminal may approve at any moment, and no message would say so.
        waiting = self._app.proposals.awaits_decision(session)
        return {"surface": changed_surface(session), "awaits_decision": waiting}

    def _step(self, params: Params, _cancelled: Event) -> object:
        session = self._session(params)
        # A subagent's prompt comes from its parent, not from a person.
        prompts = () if session.parent else tuple(params["prompts"])
        try:
            return {"texts": session.before_step(Step(params["turn"], params["step"], prompts))}
        except Refusal as refusal:
            reason = redact(str(refusal))
            if self._host.profile == "web" and prompts:
                state_of(session).refused = "\n".join(prompts)
                return {"failure": one_line(reason) or "A hook refused this message."}
            session.notify(reason)
            return {"refused": True}

    def _turn_stopping(self, params: Params, _cancelled: Event) -> None:
        self._app.observers.drain()
        event = TurnStopping(turn=params["turn"])
        self._app.observers.deliver(self._session(params), event)

    def _judge(self, params: Params, _cancelled: Event) -> object:
        return judge_call(self._session_or_folder(params), params)

    def _screen(self, params: Params, _cancelled: Event) -> object:
        return screen_result(self._session_or_folder(params), params)

    def _run_tool(self, params: Params, cancelled: Event) -> object:
        session = self._session(params)
        call = Call(session, params["call"], cancelled)
        result = session.run_tool(params["name"], params.get("arguments"), call)
        return unstructure(without_echoes(session, params.get("arguments"), result))

    def _run_command(self, params: Params, _cancelled: Event) -> object:
        session = self._session(params)
        state_of(session).in_use = True
        command = by_harness_name(commands_of(session), commands=True).get(params["name"])
        try:
            if command is None:
                raise OmdError(f"/{params['name']} was changed or removed. See /omd-trust.")
            reply = command.load()(session, params["text"].strip())
        except OmdError as error:
            return {"text": for_the_chat(self._app, visible(redact(str(error)))), "is_error": True}
        return {"prompt": reply.text} if isinstance(reply, Prompt) else {"text": visible(reply)}

    def _list_skills(self, params: Params, _cancelled: Event) -> object:
        return _skills.list_skills(self._session_or_folder(params))

    def _get_skill(self, params: Params, _cancelled: Event) -> object:
        return _skills.preview_skill(self._session_or_folder(params), params["name"])

    def _load_skill(self, params: Params, _cancelled: Event) -> object:
        return _skills.load_for_model(self._session(params), params["arguments"])

    def _invoke_skills(self, params: Params, _cancelled: Event) -> object:
        return _skills.load_for_user(self._session(params), params["prompts"])

    def _approve(self, params: Params, cancelled: Event) -> str | None:
        arguments = json.dumps(params.get("arguments"), indent=2, ensure_ascii=False)
        reasons = (params["reason"],) if params.get("reason") else ()
        review = Review(f"Run {params['name']}", reasons, blocks=(Block("Arguments", arguments),))
        call = Call(self._session_or_folder(params), params.get("call", ""), cancelled)
        answer = self._host.ask_outside_web(call, review)
        return {Answer.APPROVE: "allowed-once", Answer.REJECT: "rejected"}.get(answer)

    def _page(self, params: Params, _cancelled: Event) -> str:
        page = self._app.named(omd_pages)[params["path"]]
        return page.load()(self._app, *[params["query"]] * page.takes_query)
