"""A session's tools, skills and slash commands, described for the catalog."""

from collections.abc import Iterator

from omd_contracts.capabilities import Capability, CapabilitySource
from omd_contracts.commands import commands_of
from omd_contracts.skills import skills_of
from omd_core import Session


def sources(session: Session) -> Iterator[CapabilitySource]:
    yield CapabilitySource("tools", lambda: _tools(session))
    yield CapabilitySource("skills", lambda: _skills(session))
    yield CapabilitySource("commands", lambda: _commands(session))


def _tools(session: Session) -> Iterator[Capability]:
    for tool in session.tools.all():
        status = "active" if session.tools.is_offered(tool) else "on-demand"
        summary = f"{tool.summary} {tool.description}".strip()
        call = {"tool": tool.name, "arguments": {}}
        name, ref = tool.name, f"tool:{tool.name}"
        yield Capability(ref, "tool", name, summary, status, "omd", call, name, schema=tool.schema)


def _skills(session: Session) -> Iterator[Capability]:
    for name, skill in skills_of(session).items():
        load = {"tool": "skill", "arguments": {"name": name}}
        yield Capability(
            ref=f"skill:{name}",
            kind="skill",
            name=name,
            summary=skill.description,
            status="active" if skill.model_invocable else "user-only",
            source=skill.source,
            next_call=load if skill.model_invocable else {"command": f"/{name}"},
            digest=skill.digest,
        )


def _commands(session: Session) -> Iterator[Capability]:
    for name, command in commands_of(session).items():
        call = {"command": f"/{name}"}
        summary, source = command.summary, command.source
        yield Capability(f"command:{name}", "command", name, summary, "active", source, call)
