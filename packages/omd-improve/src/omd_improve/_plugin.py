"""Entry point: describes the package without importing it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from omd_console.records import CliCommand
from omd_contracts.commands import Command
from omd_core import ProposalKind, Tool, hookimpl, lazy

if TYPE_CHECKING:
    from omd_contracts.panel import Section

_SUMMARY = "Learn a skill for this repository, or revise one, and prove that it helps"


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    yield CliCommand("improve", _SUMMARY, lazy("omd_improve._cli"))


@hookimpl
def omd_tools() -> Iterator[Tool]:
    summary = "Learn a skill for this repository, or improve a skill or AGENTS.md, by trials."
    yield Tool("improve_control", summary, lazy("omd_improve._tool:run"))


@hookimpl
def omd_commands() -> Iterator[Command]:
    hint = "[skill:NAME | FILE | show | stop | help]"
    yield Command("omd-improve", _SUMMARY, lazy("omd_improve._chat:command"), hint)


@hookimpl
def omd_proposal_kinds() -> Iterator[ProposalKind]:
    yield ProposalKind("improve-run", lazy("omd_improve._proposal:RunHandler"), keeps_grant=True)
    yield ProposalKind("instructions-edit", lazy("omd_improve._edit:EditHandler"))


@hookimpl
def omd_panel() -> Iterator["Section"]:
    from omd_contracts.panel import Section, Words

    title = Words("Improve", "改进")
    yield Section("improve", "experiments", title, lazy("omd_improve._panel:rows"))
