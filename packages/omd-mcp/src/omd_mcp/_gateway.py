"""The tools and prompts that an MCP client is shown, and the tool that reaches all the others."""

from collections.abc import Mapping
from typing import Any

import attrs
from mcp import types

from omd_contracts.commands import Command, commands_of
from omd_contracts.echoes import without_echoes
from omd_core import Call, OmdError, Session, Tool, ToolResult, describe, schema_of, structure
from omd_core.hooks import omd_tools

GATEWAY = "omd_call"
_DESCRIPTION = (
    "Call any OMD tool by name, also one missing from your list, such as a tool of an MCP server "
    "that was just activated. With describe, return the tool's schema instead."
)


@attrs.frozen
class _Arguments:
    tool: str
    arguments: Mapping[str, Any] = describe("The tool's own arguments.", factory=dict)
    describe: bool = False


def shown_tools(session: Session) -> list[Tool]:
    """Every installed tool, and those of the session's own that have been offered."""
    installed = session.app.named(omd_tools)
    tools = session.tools
    return [tool for tool in tools.all() if tool.name in installed or tools.is_offered(tool)]


def list_tools(session: Session) -> types.ListToolsResult:
    session.app.proposals.commit_approved(session)
    listed = []
    for tool in shown_tools(session):
        try:
            fields = tool.definition()
            fields["input_schema"] = {"type": "object", **fields.pop("parameters")}
            listed.append(types.Tool(**fields, annotations=_annotations(tool)))
        except Exception as error:
            session.app.report(f"the tool {tool.name}", error)
    gateway = types.Tool(
        name=GATEWAY,
        description=_DESCRIPTION,
        input_schema=schema_of(_Arguments),
        annotations=types.ToolAnnotations(read_only_hint=False, destructive_hint=True),
    )
    return types.ListToolsResult(tools=[*listed, gateway])


def _annotations(tool: Tool) -> types.ToolAnnotations:
    return types.ToolAnnotations(
        read_only_hint=tool.read_only,
        destructive_hint=tool.destructive and not tool.read_only,
        open_world_hint=tool.open_world,
    )


def _prompts(session: Session) -> dict[str, Command]:
    """The commands to offer as prompts. OMD's own act for the user, so they are left out."""
    return {name: each for name, each in commands_of(session).items() if each.source != "omd"}


def list_prompts(session: Session) -> types.ListPromptsResult:
    prompts = [
        types.Prompt(
            name=name,
            description=command.summary,
            arguments=[
                types.PromptArgument(name="arguments", description=command.hint, required=False)
            ],
        )
        for name, command in _prompts(session).items()
    ]
    return types.ListPromptsResult(prompts=prompts)


def get_prompt(session: Session, name: str, arguments: Mapping[str, str]) -> types.GetPromptResult:
    if (command := _prompts(session).get(name)) is None:
        raise OmdError(f"There is no prompt {name!r}.")
    reply = command.load()(session, arguments.get("arguments", "").strip())
    content = types.TextContent(text=reply if isinstance(reply, str) else reply.text)
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])


def call_tool(name: str, arguments: Mapping[str, Any], call: Call) -> ToolResult:
    session = call.session
    if name != GATEWAY:
        return without_echoes(session, arguments, session.call_tool(name, arguments, call))
    given = structure({k: v for k, v in arguments.items() if v is not None}, _Arguments, GATEWAY)
    if not given.describe:
        result = session.call_tool(given.tool, given.arguments, call)
        return without_echoes(session, given.arguments, result)
    if (tool := session.tools.find(given.tool)) is None:
        raise OmdError(f"There is no tool {given.tool!r}.")
    return ToolResult.of(tool.definition())
