"""Servers and their remembered tools, described without starting anything."""

from collections.abc import Iterator

import attrs

from omd_contracts.capabilities import Capability, CapabilitySource
from omd_contracts.mcp import McpServer
from omd_core import Session

from ._catalog import definitions, tool_name
from ._review import outline
from ._servers import OFF, Servers
from ._store import Store


@attrs.frozen
class Entry:
    server: McpServer
    fingerprint: str
    status: str

    def capability(self) -> Capability:
        server = self.server
        summary = server.problem or server.summary or f"MCP server: {outline(server)}"
        return Capability(
            ref=f"mcp:{server.name}",
            kind="mcp",
            name=server.name,
            summary=summary,
            status=self.status,
            source=server.source,
            next_call=self._control("search" if self.status == "active" else "prepare_activate"),
            digest=self.fingerprint,
        )

    def tools(self, store: Store) -> Iterator[Capability]:
        off = self.status in OFF
        listed = store.tools(self.fingerprint, same_values=off)
        changed = {tool.name for tool in store.changed(self.fingerprint, listed)}
        for tool in listed:
            name, withheld = tool_name(self.server.name, tool.name), tool.name in changed
            shown = store.last_pinned(self.fingerprint, tool.name) if withheld else tool
            direct = {"tool": name, "arguments": {}}
            yield Capability(
                ref=f"tool:{name}",
                kind="tool",
                name=name,
                summary=shown.summary,
                status="withheld" if withheld else "inactive" if off else "on-demand",
                source=f"mcp:{self.server.name}",
                next_call=self._control("prepare_activate") if off or withheld else direct,
                tool=name,
                digest=tool.digest,
                schema=shown.schema,
            )

    def _control(self, action: str) -> dict[str, object]:
        arguments = {"action": action, "server_name": self.server.name}
        return {"tool": "mcp_control", "arguments": arguments}


def entries(session: Session) -> list[Entry]:
    servers = Servers.of(session)
    known = ((server, servers.fingerprint(server)) for server in definitions(session).values())
    return [Entry(server, key, servers.status(server, key)) for server, key in known]


def sources(session: Session) -> Iterator[CapabilitySource]:
    if not (found := entries(session)):
        return
    store = session.app.shared(Store)
    # The core lists the tools that a session already has.
    held = frozenset(tool.name for tool in session.tools.all())

    def capabilities() -> Iterator[Capability]:
        for entry in found:
            yield entry.capability()
            yield from (tool for tool in entry.tools(store) if tool.name not in held)

    described = tuple(
        (e.fingerprint, e.status, e.server.source, e.server.summary, e.server.problem)
        for e in found
    )
    yield CapabilitySource("mcp", capabilities, (described, store.version(), held))
