"""GitHub Copilot, in VS Code and on the command line."""

import json
import re
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from omd_core import Skill
from omd_interop import adapter as kit
from omd_interop.adapter import Hook, Occasion, Rule, Scan, Server, Template, strings, table

from . import claude

_SYSTEM = "osx" if sys.platform == "darwin" else "linux"
_TOOLS = {
    "bash": ("bash", "run_in_terminal"),
    "read": ("view", "read_file"),
    "write": ("create", "create_file"),
    "edit": ("edit", "replace_string_in_file"),
    "subagent": ("task",),
}
_CLI_ARGUMENTS = {
    "file_path": "path",
    "content": "file_text",
    "old_string": "old_str",
    "new_string": "new_str",
}


def _stdin(hook: Hook, occasion: Occasion, tool: str) -> dict[str, Any]:
    """The spelling of the event chooses the input: VS Code's, or the command line's."""
    data = kit.snake_case_input(hook, occasion, claude.HOOKS.tools(occasion.tool)[0])
    data["sessionId"] = data["session_id"]
    if hook.event[0].isupper():
        if path := occasion.tool_input.get("file_path"):
            data["tool_input"]["filePath"] = path
        return data | {"hookEventName": hook.event, "timestamp": occasion.timestamp}
    if occasion.tool:
        arguments = {_CLI_ARGUMENTS.get(k, k): v for k, v in occasion.tool_input.items()}
        data |= {"toolName": tool, "toolArgs": json.dumps(arguments)}
    if occasion.moment == "after_tool":
        data["toolResult"] = {"resultType": "success", "textResultForLlm": occasion.text}
    return data | {"timestamp": int(time.time() * 1000)}


HOOKS = kit.HookDialect(
    events={
        **claude.HOOKS.events,
        **{name[0].lower() + name[1:]: moment for name, moment in claude.HOOKS.events.items()},
        "userPromptSubmitted": "prompt",
        "agentStop": "stop",
    },
    tools=lambda tool: (*_TOOLS.get(tool, (tool,)), *claude.HOOKS.tools(tool)),
    stdin=_stdin,
    default_seconds=30,
    crash_blocks=("preToolUse",),
)


def _folder(scan: Scan) -> Path:
    return scan.user_config(".copilot", "COPILOT_HOME") if scan.user else scan.folder / ".github"


def _profile(scan: Scan) -> Path:
    """Where VS Code keeps the user's files."""
    if _SYSTEM == "osx":
        return scan.home / "Library/Application Support/Code/User"
    return scan.user_config(".config", "XDG_CONFIG_HOME") / "Code/User"


def _scope(fields: Mapping[str, Any]) -> tuple[bool, tuple[str, ...]]:
    globs = kit.split_globs(fields.get("applyto"))
    return not {"**", "**/*", "*"}.isdisjoint(globs), globs


def rules(scan: Scan) -> Iterator[Rule]:
    yield from kit.instructions(scan, _folder(scan) / "copilot-instructions.md")
    for folder in [_folder(scan) / "instructions", *[_profile(scan) / "prompts"] * scan.user]:
        yield from kit.read_rules(scan, folder, ".instructions.md", _scope)


def skills(scan: Scan) -> Iterator[Skill]:
    return kit.read_skills(scan, _folder(scan) / "skills", named_by_folder=True)


_PLACEHOLDER = r"(?P<fixed>\$\{workspaceFolder(?:Basename)?\})|\$\{input:(?P<name>[^:{}]+)[^{}]*\}"


def _fill(match: re.Match[str], typed: str, template: Template) -> str | None:
    """``name=value`` fills an input. A prompt with a single input takes all that was typed."""
    if match["fixed"]:
        return template.project.name if "Basename" in match[0] else str(template.project)
    names = {each["name"] for each in re.finditer(_PLACEHOLDER, template.body)} - {None}
    pairs = [word.partition("=") for word in kit.split_words(typed)]
    if all(name in names and equals for name, equals, _ in pairs):
        return {name: value for name, _, value in pairs}.get(match["name"])
    return typed if len(names) == 1 else None


def commands(scan: Scan) -> Iterator[Template]:
    folder = (_profile(scan) if scan.user else _folder(scan)) / "prompts"
    for path in scan.files(folder, ".prompt.md"):
        for template in kit.read_template(scan, path, folder, kit.Syntax(_PLACEHOLDER, _fill)):
            name = template.fields.get("name") or path.name[: -len(".prompt.md")]
            yield attrs.evolve(template, name=str(name))


def hooks(scan: Scan) -> Iterator[Hook]:
    for path in scan.files(_folder(scan) / "hooks", ".json", nested=False):
        settings = scan.data(path)
        if settings.get("disableAllHooks") is not True:
            keys = (_SYSTEM, "bash", "command")
            yield from kit.read_hooks(scan, path, settings.get("hooks"), HOOKS, command_keys=keys)


def servers(scan: Scan) -> Iterator[Server]:
    editor = _profile(scan) if scan.user else scan.folder / ".vscode"
    path = editor / "mcp.json"
    yield from _editor_servers(scan, path, kit.server_table(scan, path), scan.data(path))
    older = table(scan.data(editor / "settings.json").get("mcp"))
    yield from _editor_servers(scan, editor / "settings.json", older.get("servers"), older)
    path = _folder(scan) / ("mcp-config.json" if scan.user else "mcp.json")
    for found in kit.read_servers(
        scan, path, kit.server_table(scan, path), kit.shell_variables({})
    ):
        tools = strings(found.entry.get("tools", "*"))
        yield found.but(include_tools=None if "*" in tools else tools)


def _editor_servers(
    scan: Scan, path: Path, entries: object, section: Mapping[str, Any]
) -> Iterator[Server]:
    inputs = section.get("inputs")
    defaults = {
        str(each.get("id")): str(each["default"])
        for each in map(table, inputs if isinstance(inputs, list) else ())
        if "default" in each
    }
    for found in kit.read_servers(scan, path, entries, kit.editor_variables(scan, defaults)):
        # A default is part of what will run, so it is part of what is reviewed.
        yield attrs.evolve(found, entry={**found.entry, "inputs": defaults}) if defaults else found
