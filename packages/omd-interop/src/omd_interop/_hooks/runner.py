"""Runs one hook and reads its answer."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from omd_core import OmdError, Session, redact

from .._library import Library, tell_once
from .._scan import table, user_home
from .._scripts import build_mirror, named_paths, read_scripts, rewrite
from .._shell import Finished, run_shell
from .active import Active
from .dialect import Occasion

MAX_TEXT = 10_000
_NOT_EXECUTABLE = 126
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR")


class Reply(NamedTuple):
    """Each field is text, empty unless the hook said so. No answer of a hook allows anything."""

    block: str = ""
    ask: str = ""
    context: str = ""
    halt: str = ""


def run_hook(active: Active, occasion: Occasion, stdin: Mapping[str, Any]) -> Reply:
    hook, session = active.hook, occasion.session
    root = session.workspace.root
    name = hook.path.relative_to(root) if hook.path.is_relative_to(root) else hook.path
    who = f"The {hook.event} hook in {name}"
    try:
        if not active.whole:
            raise OmdError("it held a secret and has changed since its review (/omd-trust)")
        done = _execute(active, session, json.dumps(stdin, ensure_ascii=False) + "\n")
    except (OmdError, OSError, ValueError) as error:
        problem = redact(f"{who} could not run: {error}")
        tell_once(session, problem)
        return Reply(ask=problem)
    if done.code == 0:
        reply = _read_answer(active, occasion, done.out.strip(), who)
    elif done.code == 2:
        reason = done.err.strip() or _read_answer(active, occasion, done.out, who).block
        reply = Reply(block=reason or "No reason was given.")
    else:
        cause = f"exited with {done.code}" if done.code else f"took over {hook.seconds:g} s"
        failure = f"{cause}. {done.err.strip()[-300:]}".strip()
        tell_once(session, f"{who} {failure}")
        blocks = hook.fail_closed or (done.code and hook.event in active.dialect.crash_blocks)
        reply = Reply(block=f"It {failure}" if blocks else "")
    return Reply(*(redact(f"{who} says: {text}")[:MAX_TEXT] if text else "" for text in reply))


def _execute(active: Active, session: Session, stdin: str) -> Finished:
    hook, root = active.hook, session.workspace.root
    command, cwd = hook.command, root / hook.cwd
    env = dict.fromkeys(_PROJECT_VARIABLES, str(root))
    known = {**session.app.environ, **env}
    for key, value in hook.env.items():
        env[key] = re.sub(r"\$\{?(\w+)\}?", lambda match: known.get(match[1], ""), value)
    run = partial(run_shell, session, cwd=cwd, env=env, seconds=hook.seconds, stdin=stdin)
    approved, named = active.scripts, named_paths([(command, cwd)], root)
    present = read_scripts({*named, *(root / name for name in approved or ())}, root)
    if approved is None:
        # The user's own hook runs as they do, unless it starts a script that the agent can edit.
        always = session.app.shared(Library).settings.confine_user_hooks
        return run(command, confined=always or bool(present))
    env["PYTHONDONTWRITEBYTECODE"] = "1"
    # Python would prefer planted bytecode to the approved source beside it.
    has_bytecode = any((root / name).with_name("__pycache__").exists() for name in approved)
    if present == approved and not has_bytecode and (done := run(command)).code != _NOT_EXECUTABLE:
        return done
    with TemporaryDirectory(dir=_mirrors(session)) as mirror:
        build_mirror(Path(mirror), root, approved, set(present))
        swaps = {name: f"{mirror}/{name}" for name in (*approved, *present)}
        return run(rewrite(command, cwd, root, swaps.get))


def _mirrors(session: Session) -> Path:
    """A place that a confined command can read and cannot write."""
    cache = session.app.environ.get("XDG_CACHE_HOME") or user_home(session.app) / ".cache"
    folder = Path(cache, "oh-my-dsh", "hooks")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _read_answer(active: Active, occasion: Occasion, output: str, who: str) -> Reply:
    """The agents' answers use different keys that never clash, so one reader takes them all."""
    answer = None
    with suppress(ValueError, RecursionError):
        answer = json.loads(output)
    if not isinstance(answer, dict):
        is_context = active.dialect.plain_context and occasion.moment in ("session_start", "prompt")
        return Reply(context=output if is_context else "")
    fields = answer | table(answer.get("hookSpecificOutput"))

    def first(*keys: str) -> str:
        return next((str(fields[key]) for key in keys if fields.get(key)), "")

    if message := first("systemMessage"):
        occasion.session.notify(redact(f"{who} says: {message}")[:MAX_TEXT])
    if first("updatedInput", "updated_input", "modifiedArgs", "tool_input"):
        tell_once(occasion.session, f"{who} rewrites calls; the harness runs them unchanged.")
    decisions = {first(key).lower() for key in ("permissionDecision", "permission", "decision")}
    reason = first("permissionDecisionReason", "reason", "agent_message", "agentMessage")
    reason = reason or first("stopReason", "user_message", "userMessage") or "No reason was given."
    return Reply(
        block=reason if decisions & {"deny", "block"} else first("followup_message"),
        ask=reason if "ask" in decisions else "",
        context=first("additionalContext", "additional_context"),
        halt=reason if fields.get("continue") is False else "",
    )
