"""Entry point: describes the commands without importing them."""

from collections.abc import Iterator

from omd_contracts.commands import Command
from omd_contracts.panel import Addition, Section, Tab, Words
from omd_core import App, OmdError, ProposalKind, SettingsSection, Tool, hookimpl, lazy

from .records import Check, CliCommand

_SUBCOMMANDS = {
    "call": "Run one model-facing tool and print its result",
    "proposals": "List, show, approve, reject, undo or revoke proposals",
    "trust": "Review and trust a project's hooks, skills, commands and servers",
    "plugins": "List, enable, disable or create plugins",
    "clean": "Show and delete old environments, caches and spill files",
    "completion": "Print the completion script for a shell",
    "doctor": "Check the installation and say how to repair it",
    "log": "Show who approved what, and when",
    "setup": "Write the profiles and fetch what optional features need",
}
_SECTIONS: tuple[tuple[str, Tab, int, Words, str], ...] = (
    ("trust", "inbox", 10, Words("Trust", "信任"), "_trust.panel:waiting"),
    ("proposals", "inbox", 20, Words("Proposals", "提案"), "_panel:waiting"),
    ("grants", "library", 70, Words("Standing approvals", "长期授权"), "_panel:grants"),
    ("trusted", "library", 80, Words("Trust", "信任"), "_trust.panel:settled"),
    ("history", "library", 90, Words("History", "历史"), "_panel:decided"),
    ("checks", "health", 10, Words("Checks", "检查"), "_health:checks"),
    ("set-up", "health", 20, Words("Downloads and set-up", "下载与设置"), "_health:set_up"),
    ("packages", "health", 30, Words("Packages", "软件包"), "_health:packages"),
)


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    for name, summary in _SUBCOMMANDS.items():
        yield CliCommand(name, summary, lazy(f"omd_console._commands.{name}"))


@hookimpl
def omd_commands() -> Iterator[Command]:
    summary = "Review this project's new or changed hooks, skills, commands and servers"
    yield Command(
        "omd-trust", summary, lazy("omd_console._trust.dialogue:trust_command"), "[items]"
    )
    summary = "List waiting proposals, or decide on one"
    yield Command("omd-proposals", summary, lazy("omd_console._proposal_tool:command"), "[id]")


@hookimpl
def omd_proposal_kinds() -> Iterator[ProposalKind]:
    yield ProposalKind("trust", lazy("omd_console._trust.proposal:TrustHandler"))


@hookimpl
def omd_checks() -> Iterator[Check]:
    for name in ("plugins", "settings", "ledger", "blobs", "trust"):
        yield Check(name, lazy(f"omd_console._checks:{name}"))


@hookimpl
def omd_start(app: App) -> Iterator[str]:
    if app.home.original_config.exists():
        from ._trust.proposal import adopt_original_roots

        try:
            adopt_original_roots(app)
        except OmdError as error:
            yield str(error)


@hookimpl
def omd_tools() -> Iterator[Tool]:
    summary = "List, show, apply or discard proposals that need the user's approval."
    yield Tool("proposal_control", summary, lazy("omd_console._proposal_tool:run"), offered=True)


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("core", lazy("omd_core.settings:CoreSettings"))
    yield SettingsSection("plugins", lambda: dict[str, bool])


@hookimpl
def omd_panel() -> Iterator[Section | Addition]:
    for name, tab, order, title, rows in _SECTIONS:
        yield Section(name, tab, title, lazy(f"omd_console.{rows}"), order=order)
    yield Addition("asset-history", "library", lazy("omd_console._panel:with_history"))
