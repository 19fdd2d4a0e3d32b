"""Entry point: describes the package without importing it."""

from collections.abc import Iterator

from omd_console.records import Check, CliCommand, SetupStep
from omd_contracts.capabilities import CapabilitySource
from omd_contracts.commands import Command
from omd_contracts.harness import PromptSection
from omd_contracts.session_events import CommandRun, SkillLoaded, TurnEnded
from omd_core import (
    App,
    Observer,
    Service,
    Session,
    SessionEnded,
    SessionStarted,
    SettingsSection,
    Tool,
    ToolFinished,
    hookimpl,
    lazy,
)

_CAPABILITIES = "omd_discovery._capabilities_command"
_GAPS = "omd_discovery._gaps_command"
_GAPS_SUMMARY = "List what was searched for and not found"


@hookimpl
def omd_tools() -> Iterator[Tool]:
    summary = "Find a tool, skill, command, MCP server or plugin, or report that none fits."
    load = lazy("omd_discovery._tool:run")
    yield Tool(
        "capability_search",
        summary,
        load,
        offered=True,
        finds_tools=True,
        read_only=True,
        open_world=False,
    )


@hookimpl
def omd_prompt(app: App) -> Iterator[PromptSection]:
    from ._prompt import on_demand_tools

    if text := on_demand_tools(app):
        yield PromptSection("on-demand-tools", text)


@hookimpl
def omd_commands() -> Iterator[Command]:
    summary = "Search the tools, skills, commands, MCP servers and plugins"
    yield Command("omd-capabilities", summary, lazy(f"{_CAPABILITIES}:command"), "[query]")
    yield Command("omd-gaps", _GAPS_SUMMARY, lazy(f"{_GAPS}:command"))


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    yield CliCommand("capabilities", "List or search what the agent can use", lazy(_CAPABILITIES))
    yield CliCommand("gaps", _GAPS_SUMMARY, lazy(_GAPS))


@hookimpl
def omd_observers() -> Iterator[Observer]:
    events = (ToolFinished, SkillLoaded, CommandRun, TurnEnded, SessionEnded)
    yield Observer("capability-use", events, lazy("omd_discovery._follow_up:observe"))
    yield Observer("search-model", (SessionStarted,), lambda: _fetch_unasked)


@hookimpl
def omd_services() -> Iterator[Service]:
    yield Service("gaps", lazy("omd_discovery._gaps:Gaps"))


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("discovery", lazy("omd_discovery._model:DiscoverySettings"))


@hookimpl
def omd_setup() -> Iterator[SetupStep]:
    yield SetupStep("search-model", lazy("omd_discovery._setup:set_up"))


@hookimpl
def omd_checks() -> Iterator[Check]:
    yield Check("search", lazy("omd_discovery._setup:check"))


@hookimpl(tryfirst=True, specname="omd_capabilities")
def own_sources(session: Session) -> Iterator[CapabilitySource]:
    from ._own_sources import sources

    return sources(session)


def _fetch_unasked(session: Session, _event: SessionStarted) -> None:
    if session.host.keeps_sessions:
        from ._setup import fetch_unasked

        session.app.shared(fetch_unasked)
