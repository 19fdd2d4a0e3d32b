"""Entry point: describes the package without importing it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from omd_console.records import Check
from omd_contracts.commands import Command
from omd_contracts.harness import BridgeMethod, HarnessPatch
from omd_contracts.session_events import (
    ApprovalAsked,
    AssistantMessage,
    CommandRun,
    CompactionSummary,
    SkillLoaded,
    TurnEnded,
    TurnStarted,
    TurnStopping,
    UserMessage,
)
from omd_contracts.skills import Skill
from omd_core import (
    App,
    ContextSource,
    Definition,
    Guard,
    Observer,
    Session,
    SessionEnded,
    SessionStarted,
    SettingsSection,
    ToolFinished,
    Workspace,
    hookimpl,
    installed_points,
    lazy,
)

from .hooks import Adapter

if TYPE_CHECKING:
    from omd_contracts.mcp import McpServer


@hookimpl
def omd_skills(session: Session) -> Iterable[Skill]:
    from ._skill_scopes import skills

    return skills(session)


@hookimpl
def omd_commands(session: Session) -> Iterable[Command]:
    from ._commands import commands

    return commands(session)


@hookimpl
def omd_mcp_servers(session: Session) -> Iterable["McpServer"]:
    from ._library import usable

    return [found.item.server for found in usable(session, "servers")]


@hookimpl
def omd_definitions(app: App, workspace: Workspace) -> Iterable[Definition]:
    from ._hooks.frontmatter import script_definitions
    from ._library import Library

    return [*app.shared(Library).definitions(workspace), *script_definitions(app, workspace)]


@hookimpl(tryfirst=True)
def omd_guards() -> Iterator[Guard]:
    # Rules come first: no hook runs for a call that they refuse, and the model is told the rule
    # rather than that the sandbox hides the file.
    for name, module in (("permissions", "_permission_guard"), ("hooks", "_hooks.calls")):
        judge, screen = f"omd_interop.{module}:judge", f"omd_interop.{module}:screen_for"
        yield Guard(f"imported-{name}", lazy(judge), load_screen=lazy(screen))
    yield Guard("imported-subagents", lazy("omd_interop._subagents:judge"))


@hookimpl
def omd_hidden_paths(session: Session) -> Iterable[str]:
    from ._permission_guard import hidden_paths

    return hidden_paths(session)


@hookimpl
def omd_frozen_paths(session: Session) -> Iterable[str]:
    from ._permission_guard import frozen_paths

    return frozen_paths(session)


@hookimpl
def omd_shared_definitions(session: Session) -> Iterable[str]:
    from ._library import shared_definitions

    return session.root.shared(shared_definitions)


@hookimpl
def omd_interop_adapters() -> Iterator[Adapter]:
    for name in ("claude", "codex", "copilot", "cursor", "gemini"):
        yield Adapter(name, lazy(f"omd_interop._agents.{name}"))
    # A package that is only an adapter can name its module in this group and need no plugin.
    for entry in installed_points("omd.interop.adapters"):
        yield Adapter(entry.name, entry.load)


@hookimpl
def omd_context() -> Iterator[ContextSource]:
    # Hooks come first: one that refuses a prompt must do so before rules count as sent.
    yield ContextSource("imported-hooks", lazy("omd_interop._hooks.moments:supply"))
    yield ContextSource("imported-commands", lazy("omd_interop._commands:supply"))
    yield ContextSource("imported-rules", lazy("omd_interop._context:supply"))


@hookimpl
def omd_observers() -> Iterator[Observer]:
    shared = (ToolFinished, CompactionSummary)
    events = (*shared, AssistantMessage, ApprovalAsked, TurnStopping)
    more = (UserMessage, SkillLoaded, CommandRun, TurnEnded)
    yield Observer("imported-hooks", events + more, lazy("omd_interop._hooks.moments:observe"))
    yield Observer("imported-hooks-end", (SessionEnded,), lambda: _end_hooks)
    yield Observer("imported-rules", shared, lazy("omd_interop._context:observe"))
    starts = (SessionStarted, TurnStarted)
    yield Observer("imported-subagents", starts, lambda: _offer_subagents)


@hookimpl
def omd_harness_patches() -> Iterator[HarnessPatch]:
    row = {"insert": [{"id": "omd-interop-links", "name": "./interop-links.mjs"}]}
    yield HarnessPatch("interop", (row,), (Path(__file__).with_name("interop-links.mjs"),))


@hookimpl
def omd_bridge_methods() -> Iterator[BridgeMethod]:
    yield BridgeMethod("interop.may_follow", lazy("omd_interop._context:may_follow"))


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("interop", lazy("omd_interop._settings:InteropSettings"))


@hookimpl
def omd_checks() -> Iterator[Check]:
    yield Check("other agents", lazy("omd_interop._doctor:check"))


def _end_hooks(session: Session, event: SessionEnded) -> None:
    if session.host.keeps_sessions:  # A command in the terminal need not load the hooks.
        from ._hooks.moments import observe

        observe(session, event)


def _offer_subagents(session: Session, _event: SessionStarted | TurnStarted) -> None:
    if session.host.name == "dsh" and not session.parent:
        from ._subagents import offer

        offer(session)
