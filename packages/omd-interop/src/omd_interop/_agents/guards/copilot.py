"""GitHub Copilot, in VS Code and on the command line."""

import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from omd_interop import adapter as kit
from omd_interop._hooks.plugins import plugin_at, plugin_hooks
from omd_interop.adapter import Hook, Occasion, Permission, Reply, Scan, strings, table

from . import claude

_SYSTEM = "osx" if sys.platform == "darwin" else "linux"
_KEYS = (_SYSTEM, "bash", "command", "exec")
_TOOLS = {
    "bash": ("bash", "run_in_terminal"),
    "read": ("view", "read_file"),
    "read_image": ("view",),
    "write": ("create", "create_file"),
    "edit": ("edit", "replace_string_in_file"),
    "subagent": ("task",),
    "ask_user_question": ("ask_user",),
}
_CLI_ARGUMENTS = {
    "file_path": "path",
    "content": "file_text",
    "old_string": "old_str",
    "new_string": "new_str",
    "include": "glob",
}
_UNREAD = ("allowedMcpServers", "permissions.disableBypassPermissionsMode", "sandbox")
_UNREAD_IN_EDITOR = ("chat.hookFilesLocations", "chat.tools.eligibleForAutoApproval")


def _tools(tool: str) -> tuple[str, ...]:
    own = (
        (tool.removeprefix("mcp__").replace("__", "-", 1),) if tool.startswith("mcp__") else (tool,)
    )
    return (*_TOOLS.get(tool, own), *claude.HOOKS.tools(tool))


def _cli_names(tool: str) -> dict[str, str]:
    return _CLI_ARGUMENTS if tool in ("read", "read_image", "write", "edit", "grep") else {}


def _stdin(hook: Hook, occasion: Occasion, tool: str) -> dict[str, Any] | None:
    """A hook's input: in VS Code's shape if its event is capitalised, or else the CLI's."""
    if hook.event.lower() == "permissionrequest" and not claude.needs_permission(occasion):
        return None
    data = kit.snake_case_input(hook, occasion, claude.HOOKS.tools(occasion.tool)[0])
    data |= {"sessionId": data["session_id"], "transcriptPath": data["transcript_path"]}
    if hook.event[0].isupper():
        if path := occasion.tool_input.get("file_path"):
            data["tool_input"]["filePath"] = path
        if occasion.moment == "after_tool":
            data["tool_result"] = {"result_type": "success", "text_result_for_llm": occasion.text}
        return data | {"hookEventName": hook.event, "timestamp": occasion.timestamp}
    if occasion.tool:
        names = _cli_names(occasion.tool)
        arguments = {names.get(key, key): value for key, value in occasion.tool_input.items()}
        data |= {"toolName": tool, "toolArgs": json.dumps(arguments)}
    if occasion.moment == "after_tool":
        data["toolResult"] = {"resultType": "success", "textResultForLlm": occasion.text}
    return data | {"timestamp": int(time.time() * 1000)}


def _adjust(hook: Hook, occasion: Occasion, reply: Reply) -> Reply:
    if reply.arguments is None:
        return reply
    given = dict(reply.arguments)
    names = {"file_path": "filePath"} if hook.event[0].isupper() else _cli_names(occasion.tool)
    for ours, theirs in names.items():
        if theirs in given and theirs not in occasion.arguments:
            value = given.pop(theirs)
            if ours not in given or value != occasion.tool_input.get(ours):
                given[ours] = value
    return reply._replace(arguments=None if given == occasion.tool_input else given)


_EVENTS = {name: moment for name, moment in claude.HOOKS.events.items() if name != "env"}
HOOKS = kit.HookDialect(
    events={
        **_EVENTS,
        **{name[0].lower() + name[1:]: moment for name, moment in _EVENTS.items()},
        "userPromptSubmitted": "prompt",
        "agentStop": "stop",
    },
    tools=_tools,
    stdin=_stdin,
    default_seconds=30,
    crash_blocks=("preToolUse", "PreToolUse"),
    after_failure=("postToolUse", "PostToolUse"),
    adjust=_adjust,
)


def _folder(scan: Scan) -> Path:
    return scan.user_config(".copilot", "COPILOT_HOME") if scan.user else scan.folder / ".github"


def _settings(scan: Scan) -> dict[Path, dict[str, Any]]:
    names = ("copilot/settings.json", "copilot/settings.local.json")
    paths = (
        _folder(scan) / name for name in (("config.json", "settings.json") if scan.user else names)
    )
    return {path: scan.data(path) for path in paths}


def hooks(scan: Scan) -> Iterator[Hook]:
    files = _settings(scan)
    if any(settings.get("disableAllHooks") is True for settings in files.values()):
        files = {}
    else:
        yield from _plugin_hooks(scan, files) if scan.user else ()
        paths = scan.files(_folder(scan) / "hooks", ".json", nested=False)
        files |= {path: scan.data(path) for path in paths}
    if scan.user:
        policies = kit.system_folder(scan, "github-copilot") / "policy.d"
        files |= {path: scan.data(path) for path in scan.files(policies, ".json", nested=False)}
    for path, settings in files.items():
        if settings.get("disableAllHooks") is not True:
            yield from kit.read_hooks(scan, path, settings.get("hooks"), HOOKS, command_keys=_KEYS)


def _plugin_hooks(scan: Scan, files: dict[Path, dict[str, Any]]) -> Iterator[Hook]:
    home, enabled = _folder(scan), {}
    markets = scan.children(home / "installed-plugins")
    roots = {root: f"{root.name}@{each.name}" for each in markets for root in scan.children(each)}
    for settings in files.values():
        listed = settings.get("installedPlugins") or settings.get("installed_plugins")
        for entry in map(table, listed if isinstance(listed, list) else ()):
            key = f"{entry.get('name')}@{entry.get('marketplace')}"
            roots[scan.locate(str(entry.get("cache_path")), home)] = key
            enabled[key] = entry.get("enabled")
        enabled |= table(settings.get("enabledPlugins"))
    for root in (root for root, key in roots.items() if enabled.get(key) is not False):
        data = home / "plugin-data" / root.parent.name / root.name
        plugin = plugin_at(scan, root, "copilot", ".plugin", ".", ".github/plugin", data=data)
        usual = "hooks.json" * scan.is_file(root / "hooks.json")
        for hook in plugin_hooks(scan, plugin, HOOKS, usual=usual, command_keys=_KEYS):
            yield attrs.evolve(hook, cwd=str(root / hook.cwd))


def permissions(scan: Scan) -> Iterator[Permission]:
    files = _settings(scan)
    if scan.user:
        path = kit.system_folder(scan, "github-copilot", "GitHubCopilot") / "managed-settings.json"
        files[path] = scan.data(path)
    for path, settings in files.items():
        written = table(settings.get("permissions")).items()
        lists = {key: table(value).get("overridable", value) for key, value in written}
        urls = strings(settings.get("deniedUrls")) + strings(settings.get("denied_urls"))
        lists["deny"] = [*strings(lists.get("deny")), *(f"Domain({url})" for url in urls)]
        base = kit.base_of(scan)
        for rule in kit.read_permissions(scan, path, lists, base=base, anchor=base):
            # For Copilot, *.example.com covers example.com too.
            is_wide = rule.target == "host" and rule.pattern.startswith(r".*\.")
            yield attrs.evolve(rule, pattern=rf"(.*\.)?{rule.pattern[4:]}") if is_wide else rule
        yield from kit.denied_servers(scan, path, settings)
        kit.name_unread(scan, path, settings, _UNREAD)
    yield from _editor_rules(scan)


def editor_profile(scan: Scan) -> Path:
    """Where VS Code keeps the user's files."""
    if _SYSTEM == "osx":
        return scan.home / "Library/Application Support/Code/User"
    return scan.user_config(".config", "XDG_CONFIG_HOME") / "Code/User"


def _editor_rules(scan: Scan) -> Iterator[Permission]:
    """In VS Code's lists of what is approved automatically, ``false`` means always ask."""
    path = (editor_profile(scan) if scan.user else scan.folder / ".vscode") / "settings.json"
    settings = scan.data(path)
    kit.name_unread(scan, path, settings, _UNREAD_IN_EDITOR)

    def refused(kind: str) -> Iterator[str]:
        entries = table(settings.get(f"chat.tools.{kind}.autoApprove")).items()
        return (key for key, value in entries if table(value).get("approve", value) is False)

    for key in refused("terminal"):
        pattern = f"{re.escape(key)}( .*)?"
        if written := re.fullmatch(r"/(.+)/([a-z]*)", key):
            pattern = f".*?(?{'i' * ('i' in written[2])}:{written[1]}).*"
        yield Permission(path, "ask", key, "command", pattern)
    for key in refused("edits"):
        yield Permission(path, "ask", key, "write", key)
