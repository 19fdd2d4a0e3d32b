"""Runs an imported subagent definition on the harness's own subagents."""

import re
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.skills import skills_of
from omd_core import (
    Call,
    Event,
    OmdError,
    Session,
    Tool,
    ToolRequest,
    ToolResult,
    Verdict,
)

from ._actions import Action, action_of
from ._library import Library, usable
from ._permissions.inspection import Inspection
from ._permissions.matching import match
from ._permissions.notation import parse_rule
from ._permissions.record import Permission
from ._scan import strings
from ._templates import Template

TOOL = "agent"
_KEPT_FIELDS = ("tools", "disallowedtools")
_REPORTS_BACK = "send_message"
_MAX_LISTED, _MAX_LISTED_BYTES = 100, 7000
_ENTRY = re.compile(r"([\w*.:-]+)(?:\(([^)]*)\))?")


@attrs.frozen(kw_only=True)
class SubagentStarted(Event):
    """The definition that a subagent's session follows, and the tools that it names."""

    type = "interop.subagent"
    name: str
    path: str
    tools: str
    disallowedtools: str


@attrs.define
class _Team:
    """What one conversation offers, and which definition each of its subagents follows."""

    offered: str = ""
    started: dict[str, Template] = attrs.field(factory=dict)
    starting: threading.Lock = attrs.field(factory=threading.Lock)
    limits: dict[str, SubagentStarted | None] = attrs.field(factory=dict)


def _team(_session: Session) -> _Team:
    return _Team()


def _available(session: Session) -> dict[str, Template]:
    """The usable subagent definitions by name. Of two with one name, the nearest wins."""
    return {found.item.name: found.item for found in reversed(usable(session, "agents"))}


def _listing(available: Mapping[str, Template]) -> str:
    """A line for each definition. In a long list, the nearest share the bytes equally."""
    lines = {name: f"- {name}: {each.summary}" for name, each in available.items()}
    names = sorted(list(lines)[-_MAX_LISTED:])
    encoded = [lines[name].encode(errors="replace") for name in names]
    is_long = sum(map(len, encoded)) > _MAX_LISTED_BYTES
    listed = [
        line[: max(len(name.encode()) + 2, _MAX_LISTED_BYTES // len(names))] if is_long else line
        for name, line in zip(names, encoded, strict=True)
    ]
    more = len(lines) - len(names)
    rest = f"\nThere are {more:,} more. The subagent_type ? names them all." if more else ""
    return b"\n".join(listed).decode(errors="ignore") + rest


def offer(session: Session) -> None:
    """Give the model the tool while there is a definition for it to use."""
    team, available = session.shared(_team), _available(session)
    listing = _listing(available)
    if listing == team.offered:
        return
    team.offered = listing
    if not available:
        session.tools.remove(TOOL)
        return
    summary = "Delegate a task to one of the user's named subagents."
    choices = {"enum": sorted(available)} if len(available) <= _MAX_LISTED else {}
    schema = {
        "type": "object",
        "properties": {
            "subagent_type": {"type": "string", **choices},
            "description": {"type": "string", "description": "3 to 5 words, for display"},
            "prompt": {"type": "string", "description": "The whole task; it sees nothing else"},
        },
        "required": ["subagent_type", "prompt"],
    }
    text = f"{summary} You are told when it finishes.\n{listing}"
    session.tools.add(
        Tool(TOOL, summary, lambda: _run, offered=True, schema=schema, description=text)
    )


def _run(arguments: Mapping[str, Any], call: Call) -> ToolResult:
    session, name, task = call.session, str(arguments.get("subagent_type")), arguments.get("prompt")
    available, team = _available(session), session.root.shared(_team)
    if name not in available:
        known = ", ".join(sorted(available))
        raise OmdError(f"No subagent is named {name!r}. Use one of {known}, or the subagent tool.")
    if not isinstance(task, str) or not task.strip():
        raise OmdError("Give the subagent its task in prompt.")
    template = available[name]
    parts = [f"You are the subagent {name}.", template.with_constants]
    parts += [*_preloaded(session, template), f"Your task:\n\n{task}"]
    request = {
        "description": str(arguments.get("description") or name),
        "prompt": "\n\n".join(parts),
    }
    # The child may make a call before its id is known here. Its guard waits for this lock.
    with team.starting:
        result = session.host.call_tool(call, "subagent", request)
        if not result.is_error:
            child = result.data["subagentId"]
            team.started[child] = template
            tools, barred = (" ".join(strings(template.fields.get(key))) for key in _KEPT_FIELDS)
            if template.fields.get("permissionmode") == "plan":
                barred += " Write Edit"
            path = str(template.path)
            session.app.events.record(
                SubagentStarted(
                    name=name, path=path, session=child, tools=tools, disallowedtools=barred
                )
            )
    return result


def _preloaded(session: Session, template: Template) -> Iterator[str]:
    skills = skills_of(session)
    # These include the skills that still wait for their paths.
    allowed = {found.item.path for found in usable(session, "skills") if found.item.model_invocable}
    for name in " ".join(strings(template.fields.get("skills"))).replace(",", " ").split():
        skill = skills.get(name) or skills.get(f"{template.name.partition(':')[0]}:{name}")
        if skill and (skill.model_invocable or skill.path in allowed):
            yield f"The skill {name}, in {skill.path.parent}:\n\n{skill.instructions(session)}"


def _limits(session: Session) -> SubagentStarted | None:
    """What a subagent was started with. The ledger keeps that over a resume."""
    team = session.root.shared(_team)
    if session.id not in team.limits:
        with team.starting:
            events = list(session.app.events.read(SubagentStarted, session=session.id))
        team.limits[session.id] = events[-1] if events else None
    return team.limits[session.id]


def definition_of(session: Session) -> Template | None:
    """The definition that a subagent follows, if it was started from one."""
    if session.parent is None or not (facts := _limits(session)):
        return None
    known = session.root.shared(_team).started.get(session.id)
    path = Path(facts.path)
    return known or next((each for each in _available(session).values() if each.path == path), None)


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    """Hold a subagent, and those that it starts, to the tools that its definition allows."""
    action = action_of(session, request) if session.parent else None
    while session.parent and action and request.name != _REPORTS_BACK:
        facts = _limits(session)
        if facts and not _may_use(session, facts, action):
            allowed = f" It may use: {facts.tools}" if facts.tools else ""
            return Verdict("deny", f"The subagent {facts.name} may not make this call.{allowed}")
        session = session.parent
    return None


def _may_use(session: Session, facts: SubagentStarted, action: Action) -> bool:
    dialect, call = session.app.shared(Library).dialect("claude"), Inspection(session, action)
    path = Path(facts.path)

    def naming_this_tool(written: str) -> list[re.Match[str]]:
        return [
            entry
            for entry in _ENTRY.finditer(written)
            for tool in (entry[1], f"{entry[1]}__*")
            if match(Permission(path, "deny", "", tool=tool), call, dialect)
        ]

    if naming_this_tool(facts.disallowedtools):
        return False
    allowed = naming_this_tool(facts.tools)
    if not facts.tools or any(not entry[2] for entry in allowed):
        return True
    # Such as Bash(git:*): every part of the call must be covered.
    narrow = tuple(filter(None, (parse_rule(entry[0], path, "deny") for entry in allowed)))
    return not match(Permission(path, "deny", "", unless=narrow), call, dialect)
