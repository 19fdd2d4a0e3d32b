"""Cursor."""

import json
import re
from collections.abc import Iterator
from typing import Any

import attrs

from omd_core import Skill, inside
from omd_interop import adapter as kit
from omd_interop.adapter import Hook, Occasion, Rule, Scan, Server, Template

_TOOLS = {
    "bash": ("Shell",),
    "read": ("Read",),
    "read_image": ("Read",),
    "write": ("Write",),
    "edit": ("Write", "Edit"),
    "glob": ("Glob",),
    "grep": ("Grep",),
    "web_fetch": ("WebFetch",),
    "web_search": ("WebSearch",),
    "subagent": ("Task",),
}
_SHELL_EVENTS = ("beforeShellExecution", "afterShellExecution")


def _tools(tool: str) -> tuple[str, ...]:
    if tool.startswith("mcp__"):
        return (f"MCP:{tool.split('__', 2)[-1]}",)
    return _TOOLS.get(tool, (tool,))


def _stdin(hook: Hook, occasion: Occasion, tool: str) -> dict[str, Any] | None:
    session, event, given = occasion.session, hook.event, occasion.tool_input
    data = kit.snake_case_input(hook, occasion, tool) | {
        "conversation_id": session.root.id,
        "generation_id": occasion.call_id,
        "workspace_roots": [str(session.workspace.root)],
    }
    if event in _SHELL_EVENTS:
        command = str(given.get("command", ""))
        if tool != "Shell" or not (hook.matcher == "*" or re.search(hook.matcher, command)):
            return None
        return data | {"command": command, "output": occasion.text}
    if event in ("beforeMCPExecution", "afterMCPExecution"):
        call = {"tool_name": tool[4:], "tool_input": json.dumps(given)}
        return data | call | {"result_json": occasion.text} if tool.startswith("MCP:") else None
    if event == "beforeReadFile":
        if tool != "Read":
            return None
        path = session.cwd / str(given.get("file_path"))
        # A confined hook must not be handed what the sandbox hides from it.
        is_open = inside(path, session.workspace.folder) and not inside(path, session.app.home.root)
        content = Scan(session.app, session.workspace).text(path) if is_open else ""
        return data | {"file_path": str(path), "content": content, "attachments": []}
    if event == "afterFileEdit":
        new = given.get("new_string", given.get("content"))
        edits = [{"old_string": given.get("old_string", ""), "new_string": new}]
        edited = {"file_path": given.get("file_path"), "edits": edits}
        return data | edited if tool == "Write" else None
    if event in ("stop", "subagentStop"):
        return data | {"status": "completed", "loop_count": occasion.repeats}
    return data | ({"tool_output": occasion.text} if event == "postToolUse" else {})


HOOKS = kit.HookDialect(
    events={
        "sessionStart": "session_start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before_tool",
        "beforeShellExecution": "before_tool",
        "beforeMCPExecution": "before_tool",
        "beforeReadFile": "before_tool",
        "postToolUse": "after_tool",
        "afterShellExecution": "after_tool",
        "afterMCPExecution": "after_tool",
        "afterFileEdit": "after_tool",
        "postToolUseFailure": "tool_failed",
        "stop": "stop",
        "subagentStop": "subagent_stop",
        "sessionEnd": "session_end",
    },
    tools=_tools,
    stdin=_stdin,
    default_seconds=60,
    self_matched=_SHELL_EVENTS,
)
# Cursor appends what was typed. Commands copied from Claude Code still say $ARGUMENTS.
_SYNTAX = kit.Syntax(r"\$ARGUMENTS\b", lambda _match, typed, _template: typed)


def rules(scan: Scan) -> Iterator[Rule]:
    if not scan.user:
        yield from kit.instructions(scan, scan.folder / ".cursorrules")
    folder = scan.config(".cursor") / "rules"
    yield from kit.read_rules(
        scan,
        folder,
        ".mdc",
        lambda fields: (
            str(fields.get("alwaysapply")).lower() == "true",
            kit.split_globs(fields.get("globs")),
        ),
    )
    for path in scan.files(folder, ".md"):
        scan.note(path, "Cursor ignores .md files here; name it .mdc to use it")


def skills(scan: Scan) -> Iterator[Skill]:
    return kit.read_skills(scan, scan.config(".cursor") / "skills", named_by_folder=True)


def commands(scan: Scan) -> Iterator[Template]:
    folder = scan.config(".cursor") / "commands"
    for path in scan.files(folder, ".md"):
        yield from kit.read_template(scan, path, folder, _SYNTAX)


def hooks(scan: Scan) -> Iterator[Hook]:
    path = scan.config(".cursor") / "hooks.json"
    for hook in kit.read_hooks(scan, path, scan.data(path).get("hooks"), HOOKS):
        yield attrs.evolve(hook, cwd=str(path.parent)) if scan.user else hook


def servers(scan: Scan) -> Iterator[Server]:
    path = scan.config(".cursor") / "mcp.json"
    entries = kit.server_table(scan, path)
    return kit.read_servers(scan, path, entries, kit.editor_variables(scan))
