"""The tools that an MCP client is shown, and the fixed one that reaches all the others."""

from collections.abc import Mapping
from typing import Any

import attrs
from mcp import types

from omd_core import Call, OmdError, Session, Tool, ToolResult, describe, schema_of, structure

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
    installed = session.app.named("omd_tools", Tool)
    tools = session.tools
    return [tool for tool in tools.all() if tool.name in installed or tools.is_offered(tool)]


def list_tools(session: Session) -> types.ListToolsResult:
    session.app.proposals.commit_approved(session)
    listed = []
    for tool in shown_tools(session):
        try:
            fields = tool.definition()
            fields["input_schema"] = {"type": "object", **fields.pop("parameters")}
            listed.append(types.Tool(**fields))
        except Exception as error:
            session.app.report(f"the tool {tool.name}", error)
    gateway = types.Tool(name=GATEWAY, description=_DESCRIPTION, input_schema=schema_of(_Arguments))
    return types.ListToolsResult(tools=[*listed, gateway])


def call_tool(name: str, arguments: Mapping[str, Any], call: Call) -> ToolResult:
    session = call.session
    if name != GATEWAY:
        return session.call_tool(name, arguments, call)
    given = structure({k: v for k, v in arguments.items() if v is not None}, _Arguments, GATEWAY)
    if not given.describe:
        return session.call_tool(given.tool, given.arguments, call)
    if (tool := session.tools.find(given.tool)) is None:
        raise OmdError(f"There is no tool {given.tool!r}.")
    return ToolResult.of(tool.definition())
