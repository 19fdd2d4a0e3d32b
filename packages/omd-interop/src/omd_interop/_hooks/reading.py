"""Reads hooks from an agent's settings."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._dialect import Hook, HookDialect
from .._scan import Scan, strings, table
from .._servers import seconds

_HANDLERS = {"http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "tool"}
_PLACEHOLDER = re.compile(r"\$\{(CLAUDE_(?:PROJECT|SKILL)_DIR|\w*PLUGIN_\w+|user_config\.\w+)\}")
_PROMPT_SECONDS = 30
_NO_COMMAND = "echo It has no command for this system. >&2; exit 1"

Keeps = Callable[[str, Mapping[str, Any]], bool]


def read_hooks(
    scan: Scan,
    path: Path,
    events: object,
    dialect: HookDialect,
    *,
    command_keys: tuple[str, ...] = ("command",),
    off: tuple[str, ...] = (),
    keeps: Keeps | None = None,
) -> Iterator[Hook]:
    """Events that list handlers, either directly or in ``{matcher, hooks}`` groups.

    The first of ``command_keys`` that a handler has is its command. ``off`` lists the names or
    commands of handlers to leave out. ``keeps`` chooses handlers by their event and fields.
    """
    if events and not isinstance(events, dict):
        scan.error(path, "hooks must be an object keyed by event")
    for event, groups in table(events).items():
        if event not in dialect.events:
            is_misspelt = str(event).lower() in map(str.lower, dialect.events)
            report = scan.unenforced if is_misspelt or event in dialect.can_block else scan.note
            if groups:
                report(path, f"{event} hooks do not run: the harness has no such event")
            continue
        for group in _listed(groups):
            shared = {key: table(group).get(key) for key in ("matcher", "sequential")}
            for handler in _listed(table(group).get("hooks", group)):
                fields = shared | table(handler)
                kind = str(fields.get("type", "command"))
                keys = (_HANDLERS[kind],) if kind in _HANDLERS else command_keys
                fields["command"] = next(filter(None, map(fields.get, keys)), None)
                if fields.get("name", fields["command"]) in off or (
                    keeps and not keeps(event, fields)
                ):
                    continue
                if hook := _hook(scan, path, event, fields, dialect):
                    yield hook


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _hook(
    scan: Scan, path: Path, event: str, fields: Mapping[str, Any], dialect: HookDialect
) -> Hook | None:
    kind, moment = str(fields.get("type", "command")), dialect.events[event]
    command, matcher = fields.get("command"), "|".join(strings(fields["matcher"])).strip()
    if kind == "prompt" and moment == "session_start":
        scan.note(path, f"a {event} hook of type prompt does not run")
        return None
    if kind not in ("command", "http", "prompt"):
        outcome = "; you are asked in its place" if moment == "before_tool" else ""
        scan.unenforced(path, f"a {event} hook of type {kind} does not run{outcome}")
        command = command or kind
    fail_closed = fields.get("failClosed") is True or fields.get("onFailure") == "block"
    if not isinstance(command, str) or not command.strip() or "\0" in command:
        outcome = "always blocks" if fail_closed else "was skipped"
        scan.error(path, f"a {event} hook {outcome}: it has no command for this system")
        if not fail_closed:
            return None
        kind, command = "command", _NO_COMMAND
    if problem := _matcher_problem(matcher):
        scan.error(path, f"a {event} hook was skipped: its matcher {matcher!r}: {problem}")
        return None
    if kind == "command" and "\xa0" in command:
        scan.error(path, f"a {event} hook holds a no-break space, which a shell takes for a letter")
    if kind == "command" and (
        isinstance(fields.get("args"), list) or fields.get("exec") == command
    ):
        command = " ".join(map(_one_word, [command, *(fields.get("args") or ())]))
    env = _headers(fields) if kind == "http" else table(fields.get("env"))
    return Hook(
        path,
        event,
        command,
        seconds(fields.get("timeoutSec"))
        or seconds(fields.get("timeout"), dialect.units_per_second)
        or (_PROMPT_SECONDS if kind == "prompt" else dialect.default_seconds),
        matcher,
        condition=str(fields.get("if") or ""),
        cwd=str(fields.get("cwd") or ""),
        env={name: str(value) for name, value in env.items()},
        background=True in (fields.get("async"), fields.get("asyncRewake")),
        fail_closed=fail_closed,
        sequential=fields.get("sequential") is True,
        once=fields.get("once") is True,
        handler="" if kind == "command" else kind,
    )


def _matcher_problem(matcher: str) -> str:
    if re.fullmatch(r"[\w\s|,-]*|\*", matcher):
        return ""
    import regex

    try:
        regex.compile(matcher)
    except regex.error as error:
        return str(error)
    return ""


def _headers(fields: Mapping[str, Any]) -> dict[str, str]:
    """An HTTP hook's headers, without any variable that ``allowedEnvVars`` does not list."""
    allowed = strings(fields.get("allowedEnvVars"))
    return {
        name: re.sub(r"\$\{?(\w+)\}?", lambda m: m[0] if m[1] in allowed else "", str(value))
        for name, value in table(fields.get("headers")).items()
    }


def _one_word(word: object) -> str:
    """Quote a word of the shell-less form, in which only the agent's placeholders expand."""
    parts = _PLACEHOLDER.split(str(word))
    names = (
        re.sub(r"user_config\.", "CLAUDE_PLUGIN_OPTION_", name).upper() for name in parts[1::2]
    )
    quoted = zip(map(shlex.quote, parts[::2]), [*(f'"${name}"' for name in names), ""], strict=True)
    return "".join(literal + variable for literal, variable in quoted)
