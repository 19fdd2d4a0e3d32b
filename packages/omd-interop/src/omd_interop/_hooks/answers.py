"""Reads what a hook has said. The agents' keys never clash, so one reader takes them all."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .._dialect import Occasion, Reply
from .._scan import table
from .._shell import Exit
from .active import Active

_NO_REASON = "No reason was given."
_NOT_EXECUTABLE = 126
_DENIAL = re.compile(r"\[sandbox\]|omd-sandbox: |Read-only file system|: Permission denied")
_PROGRESS = re.compile(r'^\s*\{.*"type"\s*:\s*"progress".*\}\s*$', re.MULTILINE)
_INPUT_KEYS = ("updatedInput", "updated_input", "modifiedArgs", "tool_input")
_OUTPUT_KEYS = (
    *("updatedToolOutput", "updatedMCPToolOutput", "updated_mcp_tool_output", "modifiedResult"),
)
_TEXT_KEYS = ("file", "content", "text", "textResultForLlm", "text_result_for_llm")
_TAKES_PLAIN_TEXT = ("session_start", "subagent_start", "prompt", "expansion")


def read_answer(active: Active, occasion: Occasion, done: Exit) -> tuple[Reply, str]:
    """The reply, and how the hook failed if it did."""
    hook, dialect = active.hook, active.dialect
    out, err = _PROGRESS.sub("", done.out).strip(), done.err.strip()
    answer = None if done.code is None else _object(out or (err if dialect.blocks_above else ""))
    reply = _reply(active, occasion, answer or {})
    if answer is None and not done.code and dialect.plain_context:
        reply = Reply(context=out if occasion.moment in _TAKES_PLAIN_TEXT else "")
    # The sandbox's refusal makes some programs exit with 2. That must not keep a turn going.
    was_confined = bool(done.code) and bool(_DENIAL.search(err))
    limit = dialect.blocks_above
    code_blocks = done.code == 2 or bool(limit and answer is None and (done.code or 0) > limit)
    if code_blocks and not (was_confined and occasion.moment in ("stop", "subagent_stop")):
        return reply._replace(block=reply.block or err or (not answer and out) or _NO_REASON), ""
    needs_json = done.code == 0 and hook.event in dialect.needs_json
    is_strict, must_answer = hook.fail_closed or needs_json, hook.fail_closed and needs_json
    if done.code is None:
        failure = f"took over {hook.seconds:g} s."
    elif done.code and (answer is None or hook.event in dialect.crash_blocks or hook.fail_closed):
        failure = f"exited with {done.code}. {err[-600:]}".strip()
    elif answer is None and (out or must_answer) and is_strict and not reply.context:
        failure = "answered with something other than a JSON object."
    else:
        return reply, ""
    if is_strict or (done.code and hook.event in dialect.crash_blocks):
        withheld = f"The result is withheld, because a hook {failure}"
        is_result = occasion.moment == "after_tool"
        return Reply(
            reply.block or f"It {failure}", output=withheld if is_result else None
        ), failure
    # Its own agent would have let it finish, so what it would have said is unknown.
    is_unknown = was_confined or done.code == _NOT_EXECUTABLE
    return Reply(ask=f"It {failure}" if is_unknown else ""), failure


def _object(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        value = json.loads(value) if isinstance(value, str) else value
        return value if isinstance(value, dict) else None
    return None


def _reply(active: Active, occasion: Occasion, answer: dict[str, Any]) -> Reply:
    specific = table(answer.get("hookSpecificOutput"))
    layers = (answer, specific, table(specific.get("decision")))
    fields = answer | specific | layers[2]

    def first(*keys: str) -> str:
        return next((str(fields[key]) for key in keys if fields.get(key)), "")

    keys = ("permissionDecision", "permission", "decision", "behavior")
    decisions = {str(layer.get(key)).lower() for layer in layers for key in keys}
    reason = first("permissionDecisionReason", "reason", "agent_message", "agentMessage", "message")
    reason = reason or first("stopReason", "user_message", "userMessage") or _NO_REASON
    is_denied = bool(decisions & {"deny", "block"})
    halts = fields.get("continue") is False or (is_denied and fields.get("interrupt") is True)
    # A hook that prints its input back has a tool_input at the top level, which changes nothing.
    asked = (
        {key: value for key, value in answer.items() if key != "tool_input"} | specific | layers[2]
    )
    given = next((asked[key] for key in _INPUT_KEYS if asked.get(key)), None)
    output = next((fields[key] for key in _OUTPUT_KEYS if fields.get(key) is not None), None)
    reply = Reply(
        block=reason if is_denied else first("followup_message"),
        ask=reason if decisions & {"ask", "defer"} else "",
        context=first("additionalContext", "additional_context"),
        halt=first("stopReason") or reason if halts else "",
        output=None if output is None else _text(output),
        fields=fields,
    )
    if given is None or occasion.moment != "before_tool":
        return reply
    changed = _object(given) if isinstance(given, str) else given
    if not isinstance(changed, dict):
        return reply._replace(block=reply.block or "Its replacement for the call is not an object.")
    merges = "tool_input" in asked
    return reply._replace(arguments=_arguments(active, occasion, changed, merges=merges))


def _arguments(
    active: Active, occasion: Occasion, changed: Mapping[str, Any], *, merges: bool
) -> dict[str, Any] | None:
    """The hook's arguments under the harness's names, or ``None`` if they are the call's own."""
    seen, dialect = occasion.tool_input, active.dialect
    ours = {theirs: name for name, theirs in dialect.renamed.get(occasion.tool, {}).items()}
    # The harness requires a description, which other agents' tools do not.
    result = {key: value for key, value in seen.items() if merges or key == "description"}
    added = dialect.translate(occasion.tool, {})
    for key, value in changed.items():
        name = ours.get(key, key)
        is_echo = value == added.get(key, ...) or (name != key and changed.get(name) == value)
        if name in seen or not is_echo:
            result[name] = value
    return None if result == seen else result


def _text(output: object) -> str:
    """The text in a tool's output, in any of the agents' shapes."""
    if isinstance(output, str):
        return output
    if isinstance(output, list):
        return "\n".join(map(_text, output))
    if isinstance(output, dict) and "stdout" in output:
        err = output.get("stderr")
        return f"{output['stdout']}[stderr]\n{err}" if err else str(output["stdout"])
    inner = next((key for key in _TEXT_KEYS if key in table(output)), None)
    return _text(table(output)[inner]) if inner else json.dumps(output, ensure_ascii=False)
