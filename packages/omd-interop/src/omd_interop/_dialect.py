"""Hooks as adapters describe them."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs

from omd_core import Session

Moment = Literal[
    "environment",
    "session_start",
    "subagent_start",
    "prompt",
    "expansion",
    "before_model",
    "before_tool",
    "after_tool",
    "tool_failed",
    "after_batch",
    "approval",
    "stop",
    "subagent_stop",
    "session_end",
]
TOOL_MOMENTS = ("before_tool", "after_tool", "tool_failed")


@attrs.frozen
class Hook:
    """``event`` is the agent's own name for it. ``cwd`` is relative to the project's root.

    ``condition`` narrows a tool hook, as in ``Bash(git push *)``. With ``fail_closed`` a hook
    that crashes blocks. Nothing waits for one in the ``background``. A ``sequential`` one sees
    the changes of those before it. ``handler`` is empty for a shell command; for ``http`` the
    ``command`` is the URL and ``env`` the headers, and for ``prompt`` it is the prompt.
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
    sequential: bool = False
    once: bool = False
    handler: str = ""


class Occasion(NamedTuple):
    """What is happening, in the harness's terms.

    ``tool`` and ``arguments`` are what the call amounts to: a kernel's cell comes as ``bash``.
    ``called`` is then the tool's own name. ``agent_type`` names a subagent's definition.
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
    called: str = ""
    agent_type: str = ""

    @property
    def timestamp(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

    @property
    def tool_input(self) -> dict[str, Any]:
        """The arguments, with the absolute ``file_path`` that hooks expect."""
        arguments = dict(self.arguments)
        if isinstance(path := arguments.get("file_path"), str) and not self.tool.startswith(
            "mcp__"
        ):
            arguments["file_path"] = os.path.normpath(self.session.cwd / path)
        return arguments


class Reply(NamedTuple):
    """What a hook asks for. No answer of a hook allows anything.

    ``block``, ``ask`` and ``halt`` hold reasons. ``arguments`` replace the call's, and ``output``
    its result. ``fields`` is the JSON answer as given.
    """

    block: str = ""
    ask: str = ""
    context: str = ""
    halt: str = ""
    arguments: Mapping[str, Any] | None = None
    output: str | None = None
    fields: Mapping[str, Any] = {}


class HookDialect(NamedTuple):
    """One agent's rules for hooks.

    ``tools`` gives, for a harness tool, the names that matchers may use; the first goes on
    stdin. ``stdin(hook, occasion, tool name)`` is the JSON input, or ``None`` if the hook does
    not apply after all. Events in ``self_matched`` leave the matcher to that function. With
    ``plain_context``, output that is not JSON goes to the model at the start and with a prompt.
    Exit code 2 blocks; for the events in ``crash_blocks``, any code but 0 does.

    ``renamed`` gives, by harness tool, the agent's names for its arguments. ``bare_names`` makes
    a matcher of plain words a list of exact names and not a regular expression. The events in
    ``after_failure`` also follow a failed call. With ``blocks_above``, every higher exit code
    blocks, and the answer may come on stderr. ``adjust(hook, occasion, reply)`` has the last word
    on an answer. ``can_block`` lists the events that restrict and have no moment here. For those
    in ``needs_json`` other output blocks, and so does no output from a hook that fails closed.
    """

    events: Mapping[str, Moment]
    tools: Callable[[str], tuple[str, ...]]
    stdin: Callable[[Hook, Occasion, str], dict[str, Any] | None]
    default_seconds: float
    units_per_second: int = 1
    plain_context: bool = False
    self_matched: tuple[str, ...] = ()
    crash_blocks: tuple[str, ...] = ()
    renamed: Mapping[str, Mapping[str, str]] = {}
    bare_names: bool = True
    after_failure: tuple[str, ...] = ()
    blocks_above: int | None = None
    adjust: Callable[[Hook, Occasion, Reply], Reply] | None = None
    can_block: tuple[str, ...] = ()
    needs_json: tuple[str, ...] = ()

    def translate(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments under the agent's names."""
        names = self.renamed.get(tool, {})
        usual = {"subagent_type": "general-purpose"} if tool == "subagent" else {}
        return usual | {names.get(key, key): value for key, value in arguments.items()}
