"""Entry point: describes the package without importing it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from omd_console.records import CliCommand
from omd_contracts.commands import Command
from omd_contracts.panel import Addition, Section, Words
from omd_contracts.session_events import TurnStarted
from omd_contracts.turns import TurnRecorded
from omd_core import (
    App,
    Observer,
    ProposalKind,
    Service,
    SessionEnded,
    SettingsSection,
    Tool,
    ToolFinished,
    hookimpl,
    lazy,
)

# The records of these hooks are imported in them: no session needs them to start.
if TYPE_CHECKING:
    from omd_contracts import evaluation

    from .hooks import TaskSource

_ASSERTIONS = {
    "commands": ("command", "tests"),
    "files": ("file_present", "file_absent", "file_matches", "file_unchanged"),
    "transcript": ("answer_matches", "tool_called", "tool_not_called", "max_steps", "max_tokens"),
}


@hookimpl
def omd_cli() -> Iterator[CliCommand]:
    summary = "Measure by experiment whether a change helps the agent"
    yield CliCommand("eval", summary, lazy("omd_eval._cli"))


@hookimpl
def omd_tools() -> Iterator[Tool]:
    summary = (
        "Prove whether a skill, plugin, AGENTS.md, MCP server or model helps, by experiment. "
        "It needs no tasks."
    )
    yield Tool("eval_control", summary, lazy("omd_eval._tool:run"))


@hookimpl
def omd_commands() -> Iterator[Command]:
    summary = "Measure whether a change helps, or list, show and stop evals"
    hint = "[RUN | ablate REF | diff BASELINE | run | failed | stop | help]"
    yield Command("omd-eval", summary, lazy("omd_eval._chat:command"), hint)


@hookimpl
def omd_proposal_kinds() -> Iterator[ProposalKind]:
    yield ProposalKind("eval-run", lazy("omd_eval._proposal:RunHandler"), keeps_grant=True)


@hookimpl
def omd_services() -> Iterator[Service]:
    yield Service("experiments", lazy("omd_eval._service:EvalService"))


@hookimpl
def omd_settings() -> Iterator[SettingsSection]:
    yield SettingsSection("eval", lazy("omd_eval._settings:EvalSettings"))


@hookimpl
def omd_observers(app: App) -> Iterator[Observer]:
    # Checking the section against its class would load cattrs in every session.
    sections = (layer.values.get("eval") for layer in reversed(app.settings.layers))
    choices = (s["record_turns"] for s in sections if isinstance(s, dict) and "record_turns" in s)
    if next(choices, True):
        events = (TurnStarted, ToolFinished, TurnRecorded, SessionEnded)
        yield Observer("eval-turns", events, lazy("omd_eval._recorder:observe"))


@hookimpl
def omd_assertions() -> Iterator["evaluation.AssertionKind"]:
    from omd_contracts.evaluation import AssertionKind

    for examines in ("commands", "files", "transcript"):
        for name in _ASSERTIONS[examines]:
            yield AssertionKind(name, lazy(f"omd_eval._assertions:{name}"), examines)


@hookimpl
def omd_task_sources() -> Iterator["TaskSource"]:
    from .hooks import TaskSource

    hint = "Make tasks from this repository's commits with `omd eval mine`."
    yield TaskSource("history", lazy("omd_eval._suites:history_folder"), hint)
    yield TaskSource("starter", lazy("omd_eval._suites:starter_suite"))
    hint = "Draft one from a session with `omd eval capture`."
    yield TaskSource("captured", lazy("omd_eval._suites:captured_suite"), hint)
    yield TaskSource("project", lazy("omd_eval._suites:project_suite"))


@hookimpl
def omd_executors() -> Iterator["evaluation.Executor"]:
    from omd_contracts.evaluation import Executor

    yield Executor("local", lazy("omd_eval._dispatch:LocalExecutor"))
    yield Executor("dask", lazy("omd_eval._dask:DaskExecutor"))


@hookimpl
def omd_gates() -> Iterator["evaluation.Gate"]:
    from omd_contracts.evaluation import Gate

    yield Gate("eval", lazy("omd_eval._gate:decide"))


@hookimpl
def omd_panel() -> Iterator[Section | Addition]:
    yield Section(
        "new-eval",
        "experiments",
        Words("Start an eval", "开始评测"),
        lazy("omd_eval._panel:starts"),
        order=10,
    )
    yield Section(
        "evals", "experiments", Words("Evals", "评测"), lazy("omd_eval._panel:runs"), order=60
    )
    title = Words("Tasks", "任务")
    yield Section("tasks", "experiments", title, lazy("omd_eval._mining._panel:rows"), order=75)
    title = Words("Recent work", "最近的工作")
    empty = Words(
        "A turn that changes files in a Git repository appears here, to be kept as a task.",
        "在 Git 仓库中修改过文件的对话轮次会出现在这里，可存为任务。",
    )
    yield Section("turns", "experiments", title, lazy("omd_eval._panel:turns"), empty, 80)
    yield Addition("suite-files", "inbox", lazy("omd_eval._panel:with_files"))
    yield Addition("measure", "library", lazy("omd_eval._panel:with_measure"))
