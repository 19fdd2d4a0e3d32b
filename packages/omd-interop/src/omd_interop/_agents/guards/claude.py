"""Claude Code."""

import glob
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from omd_interop import adapter as kit
from omd_interop._claude_plugins import plugins
from omd_interop._claude_settings import SETTINGS, level_folder, managed_files, user_folder
from omd_interop._hooks.plugins import plugin_hooks
from omd_interop.adapter import Hook, Occasion, Permission, Scan, strings, table

from . import claude_sandbox

_TOOLS = {
    "bash": ("Bash",),
    "read": ("Read",),
    "read_image": ("Read",),
    "write": ("Write",),
    "edit": ("Edit", "MultiEdit"),
    "glob": ("Glob",),
    "grep": ("Grep",),
    "lsp": ("LSP",),
    "web_fetch": ("WebFetch",),
    "web_search": ("WebSearch",),
    **dict.fromkeys(("subagent", "subagent_fork", "agent"), ("Agent", "Task")),
    "send_message": ("SendMessage",),
    "todo_write": ("TodoWrite",),
    "skill": ("Skill",),
    "ask_user_question": ("AskUserQuestion",),
    "exit_plan_mode": ("ExitPlanMode",),
    "job_output": ("TaskOutput", "BashOutput"),
    "job_kill": ("TaskStop", "KillShell"),
    "schedule_create": ("CronCreate",),
    "schedule_delete": ("CronDelete",),
    "schedule_list": ("CronList",),
}
_NEEDS_PERMISSION = ("bash", "write", "edit", "web_fetch", "web_search", "exit_plan_mode")
_UNREAD = (
    "allowManagedHooksOnly allowManagedMcpServersOnly allowedHttpHookUrls allowedMcpServers "
    "permissions.disableBypassPermissionsMode sandbox.credentials sandbox.network "
    "strictPluginOnlyCustomization"
)


def _tools(tool: str) -> tuple[str, ...]:
    return _TOOLS.get(tool, (kit.plain_name(tool),))


def needs_permission(occasion: Occasion) -> bool:
    """Whether Claude Code would ask about the call, which is when its PermissionRequest runs."""
    return occasion.tool in _NEEDS_PERMISSION or occasion.tool.startswith("mcp__")


def _stdin(hook: Hook, occasion: Occasion, tool: str) -> dict[str, Any] | None:
    if hook.event == "PermissionRequest" and not needs_permission(occasion):
        return None
    return kit.snake_case_input(hook, occasion, tool)


HOOKS = kit.HookDialect(
    events={
        "env": "environment",
        "SessionStart": "session_start",
        "SubagentStart": "subagent_start",
        "UserPromptSubmit": "prompt",
        "UserPromptExpansion": "expansion",
        "PreToolUse": "before_tool",
        "PermissionRequest": "before_tool",
        "PostToolUse": "after_tool",
        "PostToolUseFailure": "tool_failed",
        "PostToolBatch": "after_batch",
        "Notification": "approval",
        "Stop": "stop",
        "SubagentStop": "subagent_stop",
        "SessionEnd": "session_end",
    },
    tools=_tools,
    stdin=_stdin,
    default_seconds=600,
    plain_context=True,
    renamed={
        "bash": {"timeoutMs": "timeout"},
        "grep": {"include": "glob"},
        "skill": {"name": "skill"},
    },
    can_block=(
        *("ConfigChange", "Elicitation", "ElicitationResult", "PreCompact", "TaskCompleted"),
        *("TaskCreated", "TeammateIdle", "WorktreeCreate"),
    ),
)


def _own_settings(scan: Scan) -> dict[Path, dict[str, Any]]:
    folder = level_folder(scan)
    return {folder / name: scan.data(folder / name) for name in SETTINGS}


def _managed_settings(scan: Scan) -> dict[Path, dict[str, Any]]:
    return {path: scan.data(path) for path in managed_files(scan)} if scan.user else {}


def settings_files(scan: Scan) -> dict[Path, dict[str, Any]]:
    """The settings of this level, weakest first. An administrator's are at the user's level."""
    return _own_settings(scan) | _managed_settings(scan)


def hooks(scan: Scan) -> Iterator[Hook]:
    managed, files = _managed_settings(scan), settings_files(scan)
    # A project can switch off only its own hooks, and that is reviewed like their removal.
    if any(settings.get("disableAllHooks") is True for settings in managed.values()):
        return
    is_off = any(settings.get("disableAllHooks") is True for settings in files.values())
    # Variables can change what a hook does, so a project's wait for review like its hooks.
    user = scan.data(user_folder(scan) / SETTINGS[0])
    env_matters = scan.user or any(each.get("hooks") for each in (user, *files.values()))
    for path, settings in (managed if is_off else files).items():
        yield from kit.read_hooks(scan, path, settings.get("hooks"), HOOKS)
        if env_matters and (env := table(settings.get("env"))):
            yield Hook(path, "env", "env", 1, env={key: str(value) for key, value in env.items()})
    for plugin in () if is_off else plugins(scan):
        yield from plugin_hooks(scan, plugin, HOOKS, usual="hooks/hooks.json")


def permissions(scan: Scan) -> Iterator[Permission]:
    files = settings_files(scan)
    for path, settings in files.items():
        yield from _listed(scan, path, settings, scan.user)
        yield from kit.denied_servers(scan, path, settings)
        kit.name_unread(scan, path, settings, _UNREAD.split())
        if table(settings.get("permissions")).get("defaultMode") in ("plan", "dontAsk"):
            scan.unenforced(path, "permissions.defaultMode; choose a permission mode here")
    yield from claude_sandbox.rules(scan, files, partial(_listed, scan))


def _listed(
    scan: Scan, path: Path, settings: dict[str, Any], is_users: bool
) -> Iterator[Permission]:
    lists, base = table(settings.get("permissions")), "" if is_users else kit.base_of(scan)
    anchor = glob.escape(str(path.parent)) if is_users else base
    yield from kit.read_permissions(scan, path, lists, base=base, anchor=anchor)
    if path in managed_files(scan):
        # No folder is documented for their "/path", so it holds in the project too.
        rooted = {key: [r for r in strings(lists.get(key)) if "(/" in r] for key in lists}
        yield from kit.read_permissions(scan, path, rooted)
