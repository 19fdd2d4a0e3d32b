"""Entry point: describes the package without importing it."""

from collections.abc import Iterator

from omd_console.records import CliCommand
from omd_contracts.commands import Command
from omd_contracts.harness import Page
from omd_contracts.panel import Addition, Section, Words
from omd_contracts.turns import TurnRecorded
from omd_core import Observer, SettingsSection, Tool, hookimpl, lazy

_SUBCOMMANDS = {
    "next": "Suggest the next step from stored evidence",
    "status": "Sum up gaps, proposals, skills and plugins in a few lines",
    "report": "Write the overview as one HTML file",
}


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    for name, summary in _SUBCOMMANDS.items():
        yield CliCommand(name, summary, lazy(f"omd_optimizer._cli.{name}"))


@hookimpl
def omd_tools() -> Iterator[Tool]:
    summary = "Ask which skill or plugin to build, promote, unload or measure next."
    yield Tool(
        "opt_control", summary, lazy("omd_optimizer._tool:run"), destructive=False, open_world=False
    )


@hookimpl
def omd_commands() -> Iterator[Command]:
    summary = "Suggest the next step from stored evidence"
    yield Command(
        "omd-opt",
        summary,
        lazy("omd_optimizer._tool:command"),
        "[show | dismiss | dismissed | restore] [ID]",
    )


@hookimpl
def omd_pages() -> Iterator[Page]:
    yield Page("/omd", lazy("omd_optimizer._page:serve"), takes_query=True)


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("optimizer", lazy("omd_optimizer._settings:OptimizerSettings"))


@hookimpl
def omd_observers() -> Iterator[Observer]:
    yield Observer("optimizer", (TurnRecorded,), lazy("omd_optimizer._observe:observe"))


@hookimpl
def omd_panel() -> Iterator[Section | Addition]:
    title, empty = (
        Words("Suggestions", "建议"),
        Words(
            "The evidence calls for no step. More gathers as you work with the agent.",
            "现有证据不需要任何操作。随着使用会积累更多证据。",
        ),
    )
    yield Section("suggestions", "next", title, lazy("omd_optimizer._panel:suggestions"), empty, 10)
    title, empty = (
        Words("Open gaps", "未解决的缺口"),
        Words(
            "None. A gap opens when the agent looks for a capability and finds nothing.",
            "暂无。智能体找不到所需能力时会记录一个缺口。",
        ),
    )
    yield Section("gaps", "next", title, lazy("omd_optimizer._panel:gaps"), empty, 20)
    title = Words("Closed gaps", "已解决的缺口")
    yield Section("closed-gaps", "next", title, lazy("omd_optimizer._panel:closed_gaps"), order=30)
    yield Addition("evidence", "library", lazy("omd_optimizer._panel:with_evidence"))
