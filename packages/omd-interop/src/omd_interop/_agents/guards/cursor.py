"""Cursor."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from omd_core import inside
from omd_interop import adapter as kit
from omd_interop._hooks.plugins import newest_version, plugin_at, plugin_hooks
from omd_interop.adapter import Hook, Occasion, Permission, Reply, Scan, strings, table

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
    if event == "subagentStart":
        # Cursor's name for the subagent that has no definition.
        kind = str(given.get("subagent_type") or "generalPurpose")
        if tool != "Task" or not (hook.matcher == "*" or re.search(hook.matcher, kind)):
            return None
        return data | {"subagent_type": kind, "task": given.get("prompt", "")}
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
    if event == "postToolUseFailure":
        return data | {"error_message": occasion.text, "failure_type": "error"}
    if event == "postToolUse":
        shell = {"exitCode": occasion.exit_code, "stdout": occasion.text}
        return data | {
            "tool_output": json.dumps(shell if tool == "Shell" else data["tool_response"])
        }
    return data


def _adjust(hook: Hook, _occasion: Occasion, reply: Reply) -> Reply:
    permission = reply.fields.get("permission") or "allow"
    if hook.event in HOOKS.needs_json and permission not in ("allow", "ask", "deny"):
        problem = f"A Cursor hook answered with the unknown permission {permission!r:.80}."
        return reply._replace(block=reply.block or problem)
    return (
        reply._replace(block=reply.block or reply.ask) if hook.event == "subagentStart" else reply
    )


HOOKS = kit.HookDialect(
    events={
        "sessionStart": "session_start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before_tool",
        "beforeShellExecution": "before_tool",
        "beforeMCPExecution": "before_tool",
        "beforeReadFile": "before_tool",
        "subagentStart": "before_tool",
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
    self_matched=(*_SHELL_EVENTS, "subagentStart", "beforeSubmitPrompt", "stop", "subagentStop"),
    renamed={"bash": {"workdir": "working_directory"}, "grep": {"include": "glob"}},
    bare_names=False,
    after_failure=("afterShellExecution", "afterMCPExecution"),
    adjust=_adjust,
    needs_json=(
        *("preToolUse", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile"),
        "subagentStart",
    ),
)


def hooks(scan: Scan) -> Iterator[Hook]:
    system = [kit.system_folder(scan, "cursor", "Cursor")] if scan.user else []
    if scan.user:
        yield from _plugin_hooks(scan, scan.config(".cursor") / "plugins")
    for folder in (*system, scan.config(".cursor")):
        path = folder / "hooks.json"
        for hook in kit.read_hooks(scan, path, scan.data(path).get("hooks"), HOOKS):
            yield attrs.evolve(hook, cwd=str(folder)) if scan.user else hook


def _plugin_hooks(scan: Scan, folder: Path) -> Iterator[Hook]:
    cached = (each for market in scan.children(folder / "cache") for each in scan.children(market))
    for root in (*scan.children(folder / "local"), *(newest_version(scan, c) for c in cached)):
        for hook in plugin_hooks(scan, plugin_at(scan, root, "cursor", ".cursor-plugin"), HOOKS):
            yield attrs.evolve(hook, cwd=str(root))


def permissions(scan: Scan) -> Iterator[Permission]:
    folder = scan.config(".cursor", "CURSOR_CONFIG_DIR")
    path = folder / ("cli-config.json" if scan.user else "cli.json")
    for written in strings(table(scan.data(path).get("permissions")).get("deny")):
        for rule in kit.read_permissions(
            scan, path, {"deny": _in_claude_notation(written)}, base=kit.base_of(scan), anchor="/"
        ):
            yield attrs.evolve(rule, written=written)
    if not scan.user:
        yield from kit.read_ignore_file(scan, scan.folder / ".cursorignore")


def _in_claude_notation(written: str) -> str:
    tool, given = kit.split_rule(written) or ("", "")
    first, colon, rest = given.partition(":")
    if tool.lower() == "shell" and given:
        return f"Bash({first} {rest if colon else '*'})"
    if tool.lower() == "mcp":
        return kit.plain_name(f"mcp__{first or '*'}__{rest or '*'}")
    return written
