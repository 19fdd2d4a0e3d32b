"""Entry point: describes the package without importing it."""

from collections.abc import Iterable, Iterator

from omd_console.records import Check, CliCommand, SetupStep
from omd_contracts.capabilities import CapabilitySource
from omd_contracts.commands import Command
from omd_contracts.panel import Section, Words
from omd_core import (
    ContextSource,
    ProposalKind,
    Service,
    Session,
    SettingsSection,
    Tool,
    hookimpl,
    lazy,
)


@hookimpl
def omd_tools() -> Iterator[Tool]:
    summary = "Find the user's MCP servers and propose starting or stopping one."
    yield Tool(
        "mcp_control", summary, lazy("omd_mcp._control:run"), destructive=False, open_world=False
    )


@hookimpl
def omd_find_tool(session: Session, name: str) -> Iterable[Tool]:
    if not name.startswith("mcp__"):
        return ()
    from ._servers import Servers

    return Servers.of(session).find_tool(name)


@hookimpl
def omd_commands(session: Session) -> Iterator[Command]:
    from ._prompts import commands

    summary = "List, search, activate, deactivate or revoke MCP servers"
    hint = "[query | activate NAME | deactivate NAME | revoke NAME]"
    yield Command("omd-mcp", summary, lazy("omd_mcp._control:command"), hint)
    yield from commands(session)


@hookimpl
def omd_context() -> Iterator[ContextSource]:
    yield ContextSource("mcp instructions", lazy("omd_mcp._prompts:instructions"))


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    summary = "List, index or allow MCP servers, or serve OMD to an MCP client"
    yield CliCommand("mcp", summary, lazy("omd_mcp._cli"))
    yield CliCommand("preset", "List, enable or disable MCP presets", lazy("omd_mcp._preset_cli"))


@hookimpl
def omd_capabilities(session: Session) -> Iterator[CapabilitySource]:
    from ._capabilities import sources

    return sources(session)


@hookimpl
def omd_mcp_servers(session: Session) -> Iterator[object]:
    from ._configured import servers

    return servers(session)


@hookimpl
def omd_assets(session: Session) -> Iterator[object]:
    from ._catalog import definitions

    if definitions(session):
        from ._assets import assets

        yield from assets(session)


@hookimpl
def omd_proposal_kinds() -> Iterator[ProposalKind]:
    yield ProposalKind("mcp-activate", lazy("omd_mcp._proposals:Activate"), "session")
    yield ProposalKind(
        "mcp-deactivate", lazy("omd_mcp._proposals:Deactivate"), "session", relinquishes=True
    )
    yield ProposalKind("mcp-tools", lazy("omd_mcp._proposals:AcceptTools"))


@hookimpl
def omd_services() -> Iterator[Service]:
    yield Service("mcp", lazy("omd_mcp._service:ServerAccess"))


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("mcp", lazy("omd_mcp._settings:McpSettings"))


@hookimpl
def omd_checks() -> Iterator[Check]:
    yield Check("mcp", lazy("omd_mcp._catalog:check"))


@hookimpl
def omd_setup() -> Iterator[SetupStep]:
    yield SetupStep("mcp presets", lazy("omd_mcp._configured:set_up"))


@hookimpl
def omd_panel() -> Iterator[Section]:
    yield Section(
        "servers",
        "library",
        Words("MCP servers", "MCP 服务器"),
        lazy("omd_mcp._panel:rows"),
        order=40,
    )
