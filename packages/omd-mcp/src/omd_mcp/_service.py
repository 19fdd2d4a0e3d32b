"""The ``mcp`` service, and starting a server just to list its tools."""

from omd_contracts.mcp import McpServer
from omd_core import App, Decider, OmdError, Session  # noqa: TID251

from ._catalog import tool_name
from ._launch import resolve
from ._servers import ACTIVATE, Servers
from ._store import ToolDefinition

_VIA = "a command"


def index(session: Session, server: McpServer) -> list[ToolDefinition]:
    """Start the server, remember its tools and stop it. The caller has the user's consent."""
    from ._link import Link

    servers, link = Servers.of(session), Link(session, resolve(session, server))
    try:
        tools = link.offerings()
        if link.stale:  # Some servers add tools just after the handshake.
            tools = link.offerings()
    finally:
        link.close()
    servers.store.remember(servers.fingerprint(server), server.variables(), tools)
    return [tool for tool in tools if tool.is_tool]


class ServerAccess:
    def __init__(self, app: App) -> None:
        self._app = app

    def allow_always(self, session: Session, server: McpServer) -> list[str]:
        servers = Servers.of(session)
        fingerprint = servers.fingerprint(server)
        if servers.granted(fingerprint):
            return self.probe(session, server)
        servers.given[server.name] = server
        try:
            payload = {"server": server.name, "fingerprint": fingerprint}
            proposal = self._app.proposals.prepare(session, ACTIVATE, payload)
            done = self._app.shared(Decider).approve(
                proposal, via=_VIA, always=True, session=session
            )
        finally:
            del servers.given[server.name]
        if done.status != "committed":
            raise OmdError(done.error)
        running = servers.running(server.name)
        return list(running.usable) if running else []

    def forget(self, session: Session, server: McpServer) -> None:
        servers = Servers.of(session)
        fingerprint = servers.fingerprint(server)
        for grant in self._app.decisions.grants():
            if (grant["kind"], grant["digest"]) == (ACTIVATE, fingerprint):
                self._app.decisions.revoke(self._app.proposals.get(grant["proposal"]), via=_VIA)
        servers.deactivate(server.name)

    def probe(self, session: Session, server: McpServer) -> list[str]:
        servers = Servers.of(session)
        if not servers.granted(servers.fingerprint(server)):
            raise OmdError(f'The MCP server {server.name} is not approved "always".')
        return [tool_name(server.name, tool.name) for tool in index(session, server)]
