"""Codex."""

import ast
import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from omd_interop import adapter as kit
from omd_interop._hooks.plugins import newest_version, plugin_at, plugin_hooks
from omd_interop.adapter import Hook, Occasion, Permission, Reply, Scan, strings, table

from . import claude

_EDITS = ("write", "edit")
_TOOLS = {
    **dict.fromkeys(_EDITS, ("apply_patch", "Edit", "Write")),
    "subagent": ("spawn_agent", "Agent"),
    "todo_write": ("update_plan",),
    "read_image": ("view_image", "Read"),
}
_EFFECTS: dict[object, kit.Effect] = {"forbidden": "deny", "prompt": "ask"}
_ADD_CONTEXT = ("PreToolUse", "PostToolUse", "SessionStart", "UserPromptSubmit", "SubagentStart")
_UNREAD = (
    "allowed_approval_policies allowed_sandbox_modes allowed_web_search_modes default_permissions "
    "permissions shell_environment_policy"
)


def _stdin(hook: Hook, occasion: Occasion, tool: str) -> dict[str, Any] | None:
    # Codex asks only when a call leaves its sandbox.
    leaves = occasion.arguments.get("sandbox_permissions") or occasion.tool.startswith("mcp__")
    if hook.event == "PermissionRequest" and not leaves:
        return None
    data = kit.snake_case_input(hook, occasion, tool)
    data |= {"turn_id": occasion.call_id, "model": ""}
    if occasion.tool in _EDITS:
        # Codex's hooks look for the file and the change in the text of a patch.
        given = data["tool_input"]
        action = "Add" if occasion.tool == "write" else "Update"
        lines = ["*** Begin Patch", f"*** {action} File: {occasion.arguments.get('file_path')}"]
        for sign, key in (("-", "old_string"), ("+", "new_string"), ("+", "content")):
            lines += [sign + line for line in str(given.get(key, "")).splitlines()]
        given["command"] = "\n".join([*lines, "*** End Patch"])
    return data | ({"tool_response": occasion.text} if occasion.moment == "after_tool" else {})


def _adjust(_hook: Hook, occasion: Occasion, reply: Reply) -> Reply:
    if occasion.moment == "after_tool" and (feedback := reply.block or reply.halt):
        return reply._replace(output=feedback, halt="")
    if occasion.tool in _EDITS and reply.arguments is not None:
        return reply._replace(
            block="A Codex hook rewrites this edit as a patch, which cannot run here."
        )
    return reply


HOOKS = claude.HOOKS._replace(
    tools=lambda tool: _TOOLS.get(tool) or claude.HOOKS.tools(tool),
    stdin=_stdin,
    after_failure=("PostToolUse",),
    adjust=_adjust,
    can_block=("PreCompact", "PostCompact"),
)


def _folders(scan: Scan) -> list[Path]:
    own = scan.config(".codex", "CODEX_HOME")
    return [kit.system_folder(scan, "codex"), own] if scan.user else [own]


def _settings(scan: Scan) -> dict[Path, dict[str, Any]]:
    *system, _ = folders = _folders(scan)
    paths = [folder / name for folder in folders for name in ("hooks.json", "config.toml")]
    paths += [
        folder / name for folder in system for name in ("requirements.toml", "managed_config.toml")
    ]
    return {path: scan.data(path) for path in paths}


def hooks(scan: Scan) -> Iterator[Hook]:
    if scan.user:
        yield from _plugin_hooks(scan, _folders(scan)[-1])
    for path, settings in _settings(scan).items():
        events = settings.get("hooks")
        if isinstance(events, dict):  # Codex keeps its own records beside the events.
            events = {key: value for key, value in events.items() if key[:1].isupper()}
        yield from kit.read_hooks(scan, path, events, HOOKS)


def _plugin_hooks(scan: Scan, home: Path) -> Iterator[Hook]:
    """Codex runs a plugin's hook only while it is the one that the user trusted there."""
    settings = scan.data(home / "config.toml")
    states = table(table(settings.get("hooks")).get("state")).items()
    for key, chosen in table(settings.get("plugins")).items():
        if table(chosen).get("enabled") is False:
            continue
        name, _, market = key.partition("@")
        root = newest_version(scan, home / "plugins/cache" / market / name)
        data = home / "plugins/data" / f"{name}-{market}"
        plugin = plugin_at(scan, root, "codex", ".codex-plugin", data=data)
        own = [table(state) for place, state in states if place.startswith(f"{key}:")]
        yield from plugin_hooks(scan, plugin, HOOKS, keeps=partial(_is_trusted, scan, root, own))


def _is_trusted(
    scan: Scan, root: Path, states: list[dict[str, Any]], event: str, fields: Mapping[str, Any]
) -> bool:
    if fields.get("type") == "mcp_tool" and states:  # It only makes the call ask.
        return True
    current = _trust_hash(event, fields)
    matching = [state for state in states if state.get("trusted_hash") == current]
    if not matching:
        scan.unenforced(root, f"a new or changed {event} hook, until you trust it in Codex")
    return any(state.get("enabled") is not False for state in matching)


def _trust_hash(event: str, fields: Mapping[str, Any]) -> str:
    """Codex's digest of a command hook, with its defaults filled in (hooks/engine/discovery.rs)."""
    usual, most = (1, 3) if event == "SessionEnd" else (600, math.inf)
    timeout, limit = fields.get("timeout"), fields.get("additionalContextLimit")
    handler = {
        "type": fields.get("type", "command"),
        "command": fields["command"],
        "timeout": min(max(timeout, 1), most) if isinstance(timeout, int) else usual,
        "async": fields.get("async", False),
        "statusMessage": fields.get("statusMessage"),
        "additionalContextLimit": limit if event in _ADD_CONTEXT and limit != 2500 else None,
    }
    identity = {
        "event_name": re.sub(r"\B(?=[A-Z])", "_", event).lower(),
        "hooks": [{name: value for name, value in handler.items() if value is not None}],
    }
    if fields["matcher"] is not None and event not in ("UserPromptSubmit", "Stop"):
        identity["matcher"] = fields["matcher"]
    text = json.dumps(identity, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def permissions(scan: Scan) -> Iterator[Permission]:
    for path, settings in _settings(scan).items():
        listed = table(settings.get("rules")).get("prefix_rules")
        for rule in map(table, listed if isinstance(listed, list) else ()):
            words = [
                table(w).get("token") or table(w).get("any_of") for w in rule.get("pattern", ())
            ]
            yield from _prefix_rule(path, rule | {"pattern": words})
        kit.name_unread(scan, path, settings, _UNREAD.split())
        if settings.get("sandbox_mode") == "read-only":
            scan.unenforced(path, "sandbox_mode; choose the read-only permission mode here")
        if settings.get("approval_policy") == "untrusted":
            scan.unenforced(path, "approval_policy; the sandbox decides what needs approval here")
        if settings.get("web_search") == "disabled":
            yield Permission(path, "deny", 'web_search = "disabled"', tool="web_search")
    for folder in _folders(scan):
        for path in scan.files(folder / "rules", ".rules", nested=False):
            yield from _rules_file(scan, path)


def _rules_file(scan: Scan, path: Path) -> Iterator[Permission]:
    """The language is Starlark, a dialect of Python. Only calls and constants are read."""
    text = scan.text(path)
    constants: dict[str, object] = {}

    def value(node: ast.expr) -> object:
        if isinstance(node, ast.List):
            return [value(item) for item in node.elts]
        return constants[node.id] if isinstance(node, ast.Name) else ast.literal_eval(node)

    try:
        statements = ast.parse(text).body
    except (SyntaxError, RecursionError, MemoryError) as error:
        scan.error(path, str(error))
        scan.broken[path] = (str(error), text)
        return
    for statement in statements:
        try:
            match statement:
                case ast.Assign([ast.Name(name)], node):
                    constants[name] = value(node)
                case ast.Expr(ast.Call(ast.Name("prefix_rule"), positional, named)):
                    fields = dict(
                        zip(("pattern", "decision"), map(value, positional), strict=False)
                    )
                    fields |= {str(each.arg): value(each.value) for each in named}
                    yield from _prefix_rule(path, fields)
                case ast.Expr(ast.Call(ast.Name("network_rule"))):
                    scan.unenforced(path, "network_rule")
                case ast.Expr(ast.Constant() | ast.Call(ast.Name("host_executable"))):
                    pass
                case _:
                    raise ValueError("not a call or a constant")
        except (KeyError, ValueError, TypeError):
            if re.search("forbidden|prompt", text):
                written = ast.unparse(statement).partition("\n")[0]
                scan.unenforced(path, f"line {statement.lineno} is computed, so every command asks")
                yield Permission(path, "ask", written, tool="Bash", certain=False)


def _prefix_rule(path: Path, fields: Mapping[str, Any]) -> Iterator[Permission]:
    if effect := _EFFECTS.get(str(fields.get("decision")).lower()):
        choices = ("|".join(map(re.escape, strings(word))) for word in fields["pattern"])
        pattern = r"\ ".join(f"(?:{c})" if "|" in c else c for c in choices) + "( .*)?"
        reason = str(fields.get("justification") or "")
        yield Permission(
            path, effect, json.dumps(fields["pattern"]), "command", pattern, reason=reason
        )
