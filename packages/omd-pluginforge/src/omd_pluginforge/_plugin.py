"""Entry point: describes the package without importing it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from omd_console.records import Check, CliCommand
from omd_contracts.capabilities import CapabilitySource
from omd_contracts.commands import Command
from omd_contracts.harness import HarnessPatch
from omd_contracts.panel import Section, Words
from omd_core import (
    App,
    ContextSource,
    Definition,
    Observer,
    ProposalKind,
    Session,
    SessionStarted,
    SettingsSection,
    Tool,
    ToolFinished,
    Workspace,
    hookimpl,
    lazy,
)

if TYPE_CHECKING:
    from omd_contracts.evaluation import Asset
    from omd_contracts.evidence import Intent
    from omd_core import Proposal


@hookimpl
def omd_tools() -> Iterator[Tool]:
    summary = "Write, load or promote a small Python tool when no existing one does the job."
    yield Tool("plugin_forge", summary, lazy("omd_pluginforge._tool:run"))
    summary = "List, load or unload reviewed plugins from the curated catalog."
    yield Tool("plugin_control", summary, lazy("omd_pluginforge._curated.tool:run"))


@hookimpl
def omd_find_tool(session: Session, name: str) -> Iterator[Tool]:
    from ._authority import keys_of

    if keys_of(session):
        from ._mounts import find_tool

        yield from find_tool(session, name)
    if any(grant["kind"] == "plugin-load" for grant in session.app.decisions.grants()):
        from ._curated.mounts import granted_tool

        yield from granted_tool(session, name)


@hookimpl
def omd_proposal_kinds() -> Iterator[ProposalKind]:
    # Forging and loading are one kind, so that one "always" covers both.
    yield ProposalKind("plugin-forge", lazy("omd_pluginforge._forge:ForgeHandler"))
    unload = lazy("omd_pluginforge._unload:UnloadHandler")
    yield ProposalKind("forged-unload", unload, relinquishes=True)
    yield ProposalKind("plugin-promote", lazy("omd_pluginforge._promote:PromoteHandler"))
    yield ProposalKind("plugin-load", lazy("omd_pluginforge._curated.mounts:Load"), "session")
    unmount = lazy("omd_pluginforge._curated.mounts:Unload")
    yield ProposalKind("plugin-unload", unmount, "session", relinquishes=True)


@hookimpl
def omd_capabilities(session: Session) -> Iterator[CapabilitySource]:
    from ._curated.tool import capabilities as curated
    from ._listing import capabilities as forged

    yield CapabilitySource("forged plugins", lambda: forged(session))
    yield CapabilitySource("curated plugins", lambda: curated(session))


@hookimpl
def omd_definitions(app: App, workspace: Workspace) -> Iterator[Definition]:
    if (workspace.root / ".dsh/forged-plugins").is_dir():
        from ._shelf import definitions

        yield from definitions(app, workspace)


@hookimpl
def omd_intents(app: App, proposal: "Proposal") -> Iterator["Intent"]:
    from ._assets import intents

    return intents(app, proposal)


@hookimpl
def omd_assets(session: Session) -> Iterator["Asset"]:
    from ._authority import has_any

    if has_any(session.app):
        from ._assets import assets

        yield from assets(session)


@hookimpl
def omd_observers() -> Iterator[Observer]:
    events = (SessionStarted, ToolFinished)
    yield Observer("forged-plugins", events, lazy("omd_pluginforge._catch_up:observe"))


@hookimpl
def omd_context() -> Iterator[ContextSource]:
    yield ContextSource("forged-plugins", lazy("omd_pluginforge._catch_up:catch_up"))


@hookimpl
def omd_commands() -> Iterator[Command]:
    summary = "Show forged plugins: revision, digest, state and use"
    yield Command("omd-forged", summary, lazy("omd_pluginforge._listing:command"))
    summary = "List the curated plugins, or show, load or unload one"
    run = lazy("omd_pluginforge._curated.tool:command")
    yield Command("omd-plugins", summary, run, "[show|load|unload ID]")


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    summary = "Show forged plugins: revision, digest, state and use"
    yield CliCommand("forged", summary, lazy("omd_pluginforge._cli"))


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("pluginforge", lazy("omd_pluginforge._settings:ForgeSettings"))


@hookimpl
def omd_checks() -> Iterator[Check]:
    yield Check("forged plugins", lazy("omd_pluginforge._listing:check"))


@hookimpl
def omd_harness_patches() -> Iterator[HarnessPatch]:
    folder = Path(__file__).parent / "_curated"
    files = (folder / "pluginforge-catalog.mjs", folder / "pluginforge-skills.mjs")
    row = {"insert": [{"id": "omd-pluginforge-catalog", "name": f"./{files[0].name}"}]}
    yield HarnessPatch("pluginforge", (row,), files)


@hookimpl
def omd_panel() -> Iterator[Section]:
    yield Section(
        "plugins",
        "library",
        Words("Plugins", "插件"),
        lazy("omd_pluginforge._panel:rows"),
        order=30,
    )
