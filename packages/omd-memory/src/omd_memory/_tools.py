"""AgentMemory's MCP server, as a definition for omd-mcp."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from omd_contracts.mcp import Lookup, McpServer
from omd_core import App, OmdError, Session, SessionEvent

from ._endpoint import SECRET, URL, Endpoint
from ._rows import rows_of
from ._settings import settings

_PACKAGE = "@agentmemory/agentmemory"
# Leaves out the 156 packages that only the full server imports.
_LOCK = Path(__file__).with_name("lock.json")
_OFFERED = ("mcp__agentmemory__memory_recall", "mcp__agentmemory__memory_save")


def install(app: App) -> tuple[str, ...]:
    """Download the server unless it is there, and return the command that starts it."""
    import omd_node

    pin = json.loads(_LOCK.read_bytes())["packages"][f"node_modules/{_PACKAGE}"]
    package = omd_node.NpmPackage(_PACKAGE, pin["version"], pin["integrity"])
    folder = omd_node.install(app, "agentmemory", [package], lock=_LOCK)
    script = folder / "node_modules" / _PACKAGE / "dist" / "standalone.mjs"
    return str(omd_node.find_node(app)), str(_LOCK.with_name("standalone.mjs")), str(script)


def definition(app: App, command: Sequence[str]) -> McpServer:
    return McpServer(
        "agentmemory",
        "omd memory connect",
        command=command[0],
        args=tuple(command[1:]),
        env={name: f"${{{name}}}" for name in (URL, SECRET)},
        summary="Save facts and recall them in later sessions. External: AgentMemory.",
        rank=100,
        problem=_problem(app, command),
        dialect="agentmemory",
        expand=partial(_expand, app),
    )


def _problem(app: App, command: Sequence[str]) -> str:
    if gone := [path for path in command if path.startswith("/") and not Path(path).exists()]:
        return f"{gone[0]} has moved. Run: omd memory connect"
    try:
        app.shared(Endpoint)
    except OmdError as error:
        return str(error)
    return ""


def _expand(app: App, text: str, lookup: Lookup) -> str:
    name = text.removeprefix("${").removesuffix("}")
    if name not in (URL, SECRET):
        return text
    if not lookup(name, "unset"):  # Only the names are being listed.
        return ""
    endpoint = app.shared(Endpoint)
    return endpoint.url if name == URL else endpoint.secret


def servers(session: Session) -> Iterator[McpServer]:
    if not session.root.shared(rows_of).tools:
        yield definition(session.app, settings(session.app).command)


def offer(session: Session, _event: SessionEvent) -> None:
    """Offer the two tools that the guidance names. The others are found by search."""
    if session.host.keeps_sessions and session.parent is None:
        for server in servers(session):
            if not session.tools.offer(*_OFFERED):
                cause = server.problem or "See: omd memory status"
                session.notify(f"AgentMemory's tools are not available. {cause}")
