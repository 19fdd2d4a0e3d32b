"""Command hooks as adapters describe them."""

import re
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs

from omd_core import Session

from .._scan import Scan, strings, table
from .._servers import seconds

Moment = Literal[
    "session_start",
    "prompt",
    "before_tool",
    "after_tool",
    "tool_failed",
    "approval",
    "stop",
    "subagent_stop",
    "session_end",
]


@attrs.frozen
class Hook:
    """``event`` is the agent's own name for it. ``cwd`` is relative to the project's root.

    ``condition`` narrows a tool hook, as in ``Bash(git push *)``. With ``fail_closed`` a hook
    that crashes blocks. Nothing waits for one in the ``background``.
    """

    path: Path
    event: str
    command: str
    seconds: float
    matcher: str = ""
    condition: str = ""
    cwd: str = ""
    env: Mapping[str, str] = attrs.field(factory=dict)
    background: bool = False
    fail_closed: bool = False


class Occasion(NamedTuple):
    """What is happening, in the harness's terms.

    ``text`` is the prompt, the tool's output, the model's last answer or a notice.
    ``subject`` is what a matcher tests when there is no tool, such as ``startup``.
    ``repeats`` counts how often stop hooks have already kept this turn going.
    """

    session: Session
    moment: Moment
    tool: str = ""
    arguments: Mapping[str, Any] = {}
    call_id: str = ""
    text: str = ""
    subject: str = ""
    repeats: int = 0
    exit_code: int | None = None

    @property
    def timestamp(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

    @property
    def tool_input(self) -> dict[str, Any]:
        """The arguments, with the absolute ``file_path`` that hooks expect."""
        arguments = dict(self.arguments)
        if isinstance(path := arguments.get("file_path"), str) and "\0" not in path:
            arguments["file_path"] = str((self.session.cwd / path).resolve())
        return arguments


class HookDialect(NamedTuple):
    """One agent's rules for hooks.

    ``tools`` gives, for a harness tool, the names that matchers may use; the first goes on
    stdin. ``stdin(hook, occasion, tool name)`` is the JSON input, or ``None`` if the hook does
    not apply after all. Events in ``self_matched`` leave the matcher to that function. With
    ``plain_context``, output that is not JSON goes to the model at the start and with a prompt.
    Exit code 2 blocks; for the events in ``crash_blocks``, any code but 0 does.
    """

    events: Mapping[str, Moment]
    tools: Callable[[str], tuple[str, ...]]
    stdin: Callable[[Hook, Occasion, str], dict[str, Any] | None]
    default_seconds: float
    units_per_second: int = 1
    plain_context: bool = False
    self_matched: tuple[str, ...] = ()
    crash_blocks: tuple[str, ...] = ()


def snake_case_input(hook: Hook, occasion: Occasion, tool: str) -> dict[str, Any]:
    """Claude Code's input, which the other agents' inputs resemble."""
    session, moment, text = occasion.session, occasion.moment, occasion.text
    data: dict[str, Any] = {
        "session_id": session.root.id,
        "transcript_path": "",
        "cwd": str(session.cwd),
        "permission_mode": "default",
        "hook_event_name": hook.event,
    }
    if moment in ("before_tool", "after_tool", "tool_failed"):
        data |= {"tool_name": tool, "tool_input": occasion.tool_input}
        data["tool_use_id"] = occasion.call_id
    response = {"stdout": text, "stderr": "", "exit_code": occasion.exit_code}
    if occasion.tool != "bash":
        response = {"content": text, "filePath": occasion.tool_input.get("file_path")}
    stop = {"stop_hook_active": occasion.repeats > 0, "last_assistant_message": text}
    by_moment: dict[Moment, dict[str, Any]] = {
        "session_start": {"source": occasion.subject},
        "prompt": {"prompt": text},
        "after_tool": {"tool_response": {**response, "success": True}},
        "tool_failed": {"error": text},
        "approval": {"message": text, "notification_type": occasion.subject},
        "stop": stop,
        "subagent_stop": {**stop, "agent_id": session.id},
        "session_end": {"reason": occasion.subject},
    }
    return data | by_moment.get(moment, {})


def read_hooks(
    scan: Scan,
    path: Path,
    events: object,
    dialect: HookDialect,
    *,
    command_keys: tuple[str, ...] = ("command",),
    off: tuple[str, ...] = (),
) -> Iterator[Hook]:
    """Events that list handlers, either directly or in ``{matcher, hooks}`` groups.

    The first of ``command_keys`` that a handler has is its command. ``off`` lists the names or
    commands of handlers to leave out.
    """
    if events and not isinstance(events, dict):
        scan.error(path, "hooks must be an object keyed by event")
    for event, groups in table(events).items():
        if event not in dialect.events:
            if groups:
                scan.note(path, f"{event} hooks do not run: the harness has no such event")
            continue
        for group in _listed(groups):
            for handler in _listed(table(group).get("hooks", group)):
                fields = {"matcher": table(group).get("matcher"), **table(handler)}
                fields["command"] = next(filter(None, map(fields.get, command_keys)), None)
                if fields.get("name", fields["command"]) in off:
                    continue
                if hook := _hook(scan, path, event, fields, dialect):
                    yield hook


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _hook(
    scan: Scan, path: Path, event: str, fields: Mapping[str, Any], dialect: HookDialect
) -> Hook | None:
    if (kind := fields.get("type", "command")) != "command":
        scan.note(path, f"a {event} hook of type {kind} does not run: only commands do")
        return None
    command, matcher = fields.get("command"), "|".join(strings(fields["matcher"])).strip()
    if not isinstance(command, str) or not command.strip() or "\0" in command:
        scan.error(path, f"a {event} hook was skipped: it has no command for this system")
        return None
    try:
        re.compile(matcher if matcher != "*" else "")
    except re.error as error:
        scan.error(path, f"a {event} hook was skipped: its matcher {matcher!r}: {error}")
        return None
    if "\xa0" in command:
        scan.error(path, f"a {event} hook holds a no-break space, which a shell takes for a letter")
    if isinstance(args := fields.get("args"), list):
        command = " ".join(map(_one_word, [command, *args]))
    return Hook(
        path,
        event,
        command,
        seconds(fields.get("timeoutSec"))
        or seconds(fields.get("timeout"), dialect.units_per_second)
        or dialect.default_seconds,
        matcher,
        condition=str(fields.get("if") or ""),
        cwd=str(fields.get("cwd") or ""),
        env={name: str(value) for name, value in table(fields.get("env")).items()},
        background=fields.get("async") is True,
        fail_closed=fields.get("failClosed") is True,
    )


def _one_word(word: object) -> str:
    """Quote a word of the shell-less form, in which only the project's folder expands."""
    parts = str(word).split("${CLAUDE_PROJECT_DIR}")
    return '"$CLAUDE_PROJECT_DIR"'.join(map(shlex.quote, parts))
