"""Answers the browser: list a tab, open a row, or run one of a row's actions."""

import os
import re
from collections.abc import Mapping
from threading import Event
from typing import Any, Literal

import attrs

from omd_contracts.panel import Action, Field, Message, Outcome, ToAgent
from omd_contracts.panel import Tab as TabName
from omd_core import App, Call, OmdError, Proposal, Session, explain, redact, structure, visible

from ._host import projects_shown, session_in
from ._rows import Gone, Tab
from ._wire import Json, Wire


@attrs.frozen
class Request:
    """``version`` is that of the row as it was on screen."""

    do: Literal["list", "open", "act"]
    project: str = ""
    language: str = "en"
    tab: TabName = "inbox"
    path: tuple[str, ...] = ()
    action: str = ""
    version: str = ""
    values: dict[str, str] = attrs.field(factory=dict)


def answer(app: App, params: Mapping[str, Any], _cancelled: Event) -> Json:
    """``params`` holds the browser's ``request`` and the harness's ``workspaces``."""
    wire = Wire("en")
    try:
        request = structure(params["request"], Request)
        wire = Wire(request.language)
        waiting_in = (proposal.folder for proposal in app.proposals.having("pending"))
        # A project stays listed after its last decision, so that another never takes its place.
        folders = dict.fromkeys([*params["workspaces"], *projects_shown(app), *waiting_in])
        projects = list(filter(os.path.isdir, folders))
        if request.do == "list":
            return _list(app, request, projects)
        if request.project not in projects:
            raise Gone
        session = session_in(app, request.project)
        row = Tab(session, request.tab).find(request.path)
        if request.do == "open":
            return {"row": wire.row(row), "detail": row.detail and wire.detail(row.detail())}
        action = next((each for each in row.actions if each.name == request.action), None)
        if action is None or row.version != request.version:
            raise Gone
        return _told(session, wire, action.run(_values(action, request.values, wire)))
    except Exception as error:
        if not isinstance(error, OmdError):
            app.report("the panel", error)
        return {
            "error": wire.text(Message(redact(explain(error)))),
            "gone": isinstance(error, Gone),
        }


def _list(app: App, request: Request, projects: list[str]) -> Json:
    project = request.project if request.project in projects else next(iter(projects), "")
    found: Json = {"project": project, "projects": projects, "tab": request.tab}
    if not project:
        return found | {"sections": [], "problems": [], "waiting": []}
    session, wire = session_in(app, project), Wire(request.language)
    tabs = {name: Tab(session, name) for name in {"inbox", request.tab}}
    sections: dict[str, list[Json]] = {
        name: [
            {
                "name": section.name,
                "title": wire.line(section.title),
                "empty": wire.line(section.empty),
                "rows": list(map(wire.row, tab.rows(section))),
            }
            for section in tab.sections
        ]
        for name, tab in tabs.items()
    }
    problems = tabs[request.tab].problems.items()
    return found | {
        "sections": sections[request.tab],
        "problems": [f"{name}: {wire.line(Message(why))}" for name, why in problems],
        "waiting": [row["title"] for section in sections["inbox"] for row in section["rows"]],
    }


def _values(action: Action, given: Mapping[str, str], wire: Wire) -> dict[str, str]:
    def checked(field: Field) -> str:
        value, label = given.get(field.name, field.value), wire.line(field.label)
        if field.required and not value.strip():
            raise OmdError(f"{label}: this is needed.")
        if field.choices and field.kind != "open" and value not in field.choices:
            raise OmdError(f"{label}: choose one from the list.")
        if field.kind == "number" and not re.fullmatch("[0-9]{0,15}", value):
            raise OmdError(f"{label}: give a whole number.")
        return value

    return {field.name: checked(field) for field in action.fields}


def _told(session: Session, wire: Wire, outcome: Outcome) -> Json:
    if isinstance(outcome, ToAgent):
        return {"prompt": visible(outcome.prompt)}
    if not isinstance(outcome, Proposal):
        session.refresh()
        return {"message": wire.text(outcome)}
    # This commits only what needs no answer, such as giving up authority.
    proposal = session.app.proposals.apply(Call(session), outcome.id)
    if proposal.status == "pending":
        return {"proposal": proposal.id}
    if proposal.status != "committed":
        raise OmdError(proposal.outcome())
    return {"message": wire.text(Message(proposal.outcome()))}
