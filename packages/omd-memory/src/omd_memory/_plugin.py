"""Entry point: describes the package without importing it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omd_console.records import Check, CliCommand
from omd_contracts.capabilities import Capability, CapabilitySource
from omd_contracts.harness import BridgeMethod, HarnessPatch
from omd_contracts.session_events import (
    ApprovalAsked,
    AssistantMessage,
    CompactionSummary,
    UserMessage,
)
from omd_core import (
    App,
    ContextSource,
    Observer,
    Session,
    SessionEnded,
    SessionStarted,
    SettingsSection,
    ToolFinished,
    hookimpl,
    lazy,
)

if TYPE_CHECKING:
    from omd_contracts.mcp import McpServer

_CAPTURED = (
    UserMessage,
    AssistantMessage,
    ToolFinished,
    ApprovalAsked,
    CompactionSummary,
    SessionEnded,
)


def _on(app: App, key: str) -> bool:
    return bool(app.settings.get("memory", dict[str, Any]).get(key))


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    yield CliCommand("memory", "Connect, check or disconnect AgentMemory", lazy("omd_memory._cli"))


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("memory", lazy("omd_memory._settings:MemorySettings"))


@hookimpl
def omd_mcp_servers(app: App, session: Session) -> Iterable["McpServer"]:
    if not _on(app, "command"):
        return ()
    from ._tools import servers

    return servers(session)


@hookimpl
def omd_checks(app: App) -> Iterator[Check]:
    if _on(app, "command") or _on(app, "capture"):
        yield Check("memory", lazy("omd_memory._status:check"))


@hookimpl
def omd_observers(app: App) -> Iterator[Observer]:
    if _on(app, "command"):
        yield Observer("memory-tools", (SessionStarted,), lazy("omd_memory._tools:offer"))
    if _on(app, "capture"):
        yield Observer("memory-capture", _CAPTURED, lazy("omd_memory._capture:observe"))


@hookimpl
def omd_context(app: App) -> Iterator[ContextSource]:
    if _on(app, "capture"):
        yield ContextSource("memory", lazy("omd_memory._context:supply"))


@hookimpl
def omd_bridge_methods(app: App) -> Iterator[BridgeMethod]:
    if _on(app, "capture"):
        yield BridgeMethod("memory.start", lazy("omd_memory._capture:start"))


@hookimpl
def omd_harness_patches(app: App) -> Iterator[HarnessPatch]:
    if _on(app, "capture"):
        row = {"insert": [{"id": "omd-memory", "name": "./memory-start.mjs"}]}
        yield HarnessPatch("memory", (row,), (Path(__file__).with_name("memory-start.mjs"),))


@hookimpl
def omd_capabilities(app: App) -> Iterator[CapabilitySource]:
    if not _on(app, "command"):
        summary = (
            "Long-term memory: remember and recall earlier sessions with AgentMemory. It is off "
            "until the user runs `omd memory connect`."
        )
        off = Capability("tool:memory", "tool", "memory", summary, "off", "omd")
        yield CapabilitySource("memory", lambda: [off])
