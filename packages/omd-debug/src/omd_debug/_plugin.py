"""Entry point: describes the package without importing it."""

from collections.abc import Iterator

from omd_console.records import Check
from omd_contracts.capabilities import Capability, CapabilitySource
from omd_contracts.session_events import PermissionChanged
from omd_core import App, Observer, ProposalKind, SettingsSection, Tool, hookimpl, lazy


def _is_on(app: App) -> bool:
    return app.environ.get("OMD_ENABLE_DEBUG") == "1"


@hookimpl
def omd_tools(app: App) -> Iterator[Tool]:
    if _is_on(app):
        summary = "Run a program in a debugger: breakpoints, stepping, variables."
        yield Tool("debug_control", summary, lazy("omd_debug._tool:run"))


@hookimpl
def omd_proposal_kinds() -> Iterator[ProposalKind]:
    # Also while off: the terminal that approves need not have the variable set.
    for kind in ("debug-launch", "debug-attach"):
        yield ProposalKind(kind, lazy("omd_debug._proposals:StartHandler"), scope="session")


@hookimpl
def omd_observers(app: App) -> Iterator[Observer]:
    if _is_on(app):
        yield Observer("debug", (PermissionChanged,), lazy("omd_debug._debuggees:follow_mode"))


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("debug", lazy("omd_debug._adapters:DebugSettings"))


@hookimpl
def omd_checks(app: App) -> Iterator[Check]:
    if _is_on(app):
        yield Check("debug adapters", lazy("omd_debug._adapters:check"))


@hookimpl
def omd_capabilities(app: App) -> Iterator[CapabilitySource]:
    if not _is_on(app):
        summary = (
            "Run a program in a debugger: breakpoints, stepping, variables. It is off until the "
            "user starts omd with OMD_ENABLE_DEBUG=1."
        )
        off = Capability("tool:debug_control", "tool", "debug_control", summary, "off", "omd")
        yield CapabilitySource("debug_control", lambda: [off])
