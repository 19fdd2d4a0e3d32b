"""The names that the harness uses, and what a plugin can add to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

if TYPE_CHECKING:
    from omd_core import App

    from .hosts import Profile

# What the pinned harness offers, for listings made while it is not running.
BUILT_IN_TOOLS = {
    "bash": "Run a shell command, in the foreground or as a background job.",
    "create_goal": "Set a long-running goal that the agent keeps working towards.",
    "edit": "Replace exact text in an existing file.",
    "exit_plan_mode": "Present a plan for the user's approval and leave plan mode.",
    "get_goal": "Read the current goal and its progress.",
    "glob": "Find files whose paths match a pattern.",
    "grep": "Search the contents of files with a regular expression.",
    "interrupt_agent": "Stop the current turn of a subagent.",
    "job_kill": "Stop a background job.",
    "job_list": "List background jobs and their status.",
    "job_output": "Read the output of a background job.",
    "list_agents": "List running subagents.",
    "read": "Read a text file, with line numbers.",
    "read_image": "Look at an image file.",
    "send_message": "Send a message to another agent.",
    "skill": "Load a skill's instructions by name.",
    "subagent": "Delegate a task to a subagent that starts with a fresh context.",
    "subagent_fork": "Delegate a task to a subagent that inherits this conversation.",
    "todo_write": "Keep a task list for work with several steps.",
    "update_goal": "Edit, pause, resume or complete the current goal.",
    "web_fetch": "Download a web page by URL and return its text.",
    "web_search": "Search the web for current information.",
    "workflow": "Run a script that coordinates many subagents.",
    "working_directory": "Show or change the session's working directory.",
    "write": "Create a file or replace its whole content.",
}


@attrs.frozen
class PromptSection:
    """Fixed text for the system prompt. It is paid for in every request."""

    name: str
    text: str


@attrs.frozen
class Page:
    """A page behind the harness's login. ``name`` is its path; ``render(app)`` returns HTML.

    With ``takes_query``, ``render`` also gets the query of the address, as a dict.
    """

    name: str
    load: Callable[[], Callable[..., str]]
    takes_query: bool = False


@attrs.frozen
class Js:
    """A ``!!js`` expression in a harness patch row."""

    source: str


@attrs.frozen
class HarnessPatch:
    """Rows for the harness's configuration, applied below the user's own patches.

    Rows are cached until packages or settings change, so read the environment through
    ``Js``: the launcher copies each ``OMD_X`` to ``DSH_OMD_X``, which no ``.env`` can set.
    Each of ``files`` is copied beside the patch, where a row names it as ``./file.mjs``.
    """

    name: str
    rows: tuple[Mapping[str, Any], ...]
    files: tuple[Path, ...] = ()
    profiles: tuple[Profile, ...] = ("web", "headless", "acp")


@attrs.frozen
class BridgeMethod:
    """Python that a harness plugin calls as ``ctx.omd.call(name, params, signal)``.

    ``load`` returns ``run(app, params, cancelled)``, where the last is a ``threading.Event``.
    """

    name: str
    load: Callable[[], Callable[[App, Mapping[str, Any], Any], object]]
