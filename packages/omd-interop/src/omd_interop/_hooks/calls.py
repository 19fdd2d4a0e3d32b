"""The hooks around a tool call: the guard before it and the screen after it."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from omd_core import Session, ToolRequest, ToolResult, Verdict

from .._actions import Action, action_of
from .._dialect import Moment, Occasion, Reply
from .._library import unreadable_guards
from .._scan import table
from .active import Active
from .firing import Hooks, joined
from .frontmatter import Declared

_CHANGED = "A hook changes this call."


def _occasion(session: Session, moment: Moment, request: ToolRequest, action: Action) -> Occasion:
    call = (action.tool, action.arguments, request.call_id)
    return Occasion(session, moment, *call, called=request.name)


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    hooks = session.shared(Hooks)
    if (broken := unreadable_guards(hooks.follow_files())) and broken.kind == "deny":
        return broken
    active = hooks.at("before_tool")
    if request.name == "skill":
        session.shared(Declared).load(str(request.arguments.get("name")))
    if not active or (action := action_of(session, request)) is None:
        return broken
    if request.name == "hash_edit":  # It asks the guards about its read and edit itself.
        action = Action(request.name, request.arguments)
    occasion = _occasion(session, "before_tool", request, action)
    replies, changes = _before(hooks, active, occasion)
    hooks.tell(joined(reply.context for reply in replies))
    hooks.halt = hooks.halt or joined(reply.halt for reply in replies)
    if reason := joined(dict.fromkeys(reply.block or reply.halt for reply in replies)):
        return Verdict("deny", reason)
    if any(change != changes[0] for change in changes):
        return Verdict("deny", "Refused because two hooks change this call in different ways.")
    if changes and not action.is_own:
        return Verdict("deny", f"{_CHANGED} Only the {action.tool} tool can follow that: use it.")
    arguments = changes[0] if changes else None
    if reason := joined([broken.reason if broken else "", *(reply.ask for reply in replies)]):
        return Verdict("ask", reason, arguments)
    return Verdict("replace", _CHANGED, arguments) if changes else None


def _before(
    hooks: Hooks, active: list[Active], occasion: Occasion
) -> tuple[list[Reply], list[Mapping[str, Any]]]:
    """The replies, and the different arguments that they want."""
    replies = hooks.fire(occasion, [each for each in active if not each.hook.sequential])
    changes = [reply.arguments for reply in replies if reply.arguments is not None]
    for each in active:
        if each.hook.sequential and not any(reply.block for reply in replies):
            current = occasion._replace(arguments=changes[0]) if changes else occasion
            for reply in hooks.fire(current, [each]):
                replies.append(reply)
                if reply.arguments is not None:
                    changes[:1] = [reply.arguments]
    # A link is judged under its own name, and again under that of its target.
    path = (
        occasion.tool_input.get("file_path") if occasion.tool in ("read", "write", "edit") else None
    )
    is_path = isinstance(path, str) and "\0" not in path and not any(r.block for r in replies)
    if is_path and (target := os.path.realpath(str(path))) != path:
        arguments = {**occasion.arguments, "file_path": target}
        replies += hooks.fire(occasion._replace(arguments=arguments), active)
    return replies, changes


def screen_for(session: Session, request: ToolRequest) -> Callable[[ToolResult], ToolResult] | None:
    hooks = session.shared(Hooks)
    active = hooks.at("after_tool") + hooks.at("tool_failed")
    if not active or (action := action_of(session, request)) is None:
        return None
    occasion = _occasion(session, "after_tool", request, action)
    concerned = [each for each in active if each.concerns(occasion)]
    return partial(_after, hooks, concerned, occasion) if concerned else None


def _after(
    hooks: Hooks, active: list[Active], occasion: Occasion, result: ToolResult
) -> ToolResult:
    """Pass a result through its hooks in turn, so that each sees what the last one changed."""
    code = table(result.data).get("exitCode") if occasion.tool == "bash" else None
    failed, done = result.is_error or bool(code), set()
    for each in active:
        hook, dialect = each.hook, each.dialect
        moment = dialect.events[hook.event]
        is_due = (moment == "tool_failed") == failed or hook.event in dialect.after_failure
        key = (hook.command, hook.cwd, str(hook.env), moment, dialect.tools(occasion.tool)[0])
        if not is_due or key in done:
            continue
        now = occasion._replace(moment=moment, text=result.text, exit_code=code)
        for reply in hooks.fire(now, [each]):
            done.add(key)
            if reply.output is not None and reply.output != result.text:
                result = ToolResult(reply.output or "(no output)", is_error=result.is_error)
            hooks.tell(joined([reply.block if reply.block != reply.output else "", reply.context]))
            hooks.halt = hooks.halt or reply.halt
    return result
