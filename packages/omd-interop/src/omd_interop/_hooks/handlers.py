"""The types of hook: a shell command, an HTTP request and a question to the model."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from omd_contracts.completion import Question
from omd_contracts.hosts import agent_host
from omd_core import OmdError

from .._dialect import Occasion
from .._library import Library
from .._scan import Scan
from .._scripts import build_mirror, named_paths, read_scripts, rewrite
from .._shell import MAX_OUTPUT, Exit, run_shell
from .active import Active
from .shell_environment import environment_file
from .transcript import session_folder

_COULD_NOT_START = (126, 127)
_PROJECT_VARIABLES = (
    *("CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR"),
)
_JUDGE = (
    "You evaluate a hook of a coding agent. Answer with one JSON object and nothing else: "
    '{"ok": true} to let the agent go on, or {"ok": false, "reason": "..."} to object.'
)


def _expand(text: str, known: Mapping[str, str]) -> str:
    return re.sub(r"\$\{?(\w+)\}?", lambda match: known.get(match[1], ""), text)


def _command(active: Active, occasion: Occasion, stdin: str) -> Exit:
    hook, session = active.hook, occasion.session
    root, settings = session.workspace.root, session.app.shared(Library).settings
    command, cwd, approved = hook.command, root / hook.cwd, active.scripts
    env = dict.fromkeys(_PROJECT_VARIABLES, str(root))
    env |= {"GEMINI_SESSION_ID": session.root.id, "GEMINI_CWD": str(session.cwd)}
    writable = []
    if approved is None:
        scan, environ = Scan(session.app, session.workspace), session.app.environ
        writable += [scan.locate(name, scan.home) for name in settings.hook_folders]
        env |= {name: environ[name] for name in settings.hook_variables if name in environ}
    if occasion.moment == "session_start":
        env["CLAUDE_ENV_FILE"] = str(environment_file(session))
        writable.append(environment_file(session).parent)
    # Claude Code takes the values as they are; Copilot expands them.
    is_literal = "env" in active.dialect.events
    for key, value in hook.env.items():
        env[key] = value if is_literal else _expand(value, {**session.app.environ, **env})
    if approved is None and (data := env.get("CLAUDE_PLUGIN_DATA")):
        Path(data).mkdir(parents=True, exist_ok=True)
        writable.append(Path(data))
    run = partial(
        run_shell, session, cwd=cwd, env=env, seconds=hook.seconds, stdin=stdin, writable=writable
    )
    named = named_paths([(command, cwd, hook.env)], root)
    present = read_scripts({*named, *(root / name for name in approved or ())}, root)
    if approved is None:
        # A hook that starts a script which the agent can edit is confined whatever the setting.
        return run(command, confined=settings.confine_user_hooks or bool(present))
    env["PYTHONDONTWRITEBYTECODE"] = "1"
    # Python would prefer planted bytecode to the approved source beside it.
    has_bytecode = any((root / name).with_name("__pycache__").exists() for name in approved)
    if present == approved and not has_bytecode:
        done = run(command)
        if done.code not in _COULD_NOT_START or not approved:
            return done
    with TemporaryDirectory(dir=session_folder(session)) as mirror:
        build_mirror(Path(mirror), root, approved, set(present))
        swaps = {name: f"{mirror}/{name}" for name in (*approved, *present)}
        return run(rewrite(command, cwd, root, swaps.get, hook.env))


def _http(active: Active, occasion: Occasion, stdin: str) -> Exit:
    """A failed request counts as a command's exit code 1. Redirects are not followed."""
    import http.client
    from urllib.parse import urlsplit

    hook, url = active.hook, urlsplit(active.hook.command)
    kinds = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
    if url.scheme not in kinds or not url.hostname:
        raise OmdError("its url is not an http or https address")
    headers = {key: _expand(value, occasion.session.app.environ) for key, value in hook.env.items()}
    connection = kinds[url.scheme](url.hostname, url.port, timeout=hook.seconds)
    try:
        target = url._replace(scheme="", netloc="", fragment="").geturl() or "/"
        headers = {"Content-Type": "application/json"} | headers
        connection.request("POST", target, stdin.encode(errors="replace"), headers)
        response = connection.getresponse()
        if response.status // 100 != 2:
            return Exit(1, "", f"The server answered {response.status}.")
        return Exit(0, response.read(MAX_OUTPUT).decode(errors="replace"), "")
    except TimeoutError:
        return Exit(None, "", "")
    except (OSError, http.client.HTTPException) as error:
        return Exit(1, "", str(error))
    finally:
        connection.close()


def _prompt(active: Active, occasion: Occasion, stdin: str) -> Exit:
    """Run a prompt hook by asking the session's own model."""
    session, written = occasion.session, active.hook.command
    text = (
        written.replace("$ARGUMENTS", stdin) if "$ARGUMENTS" in written else f"{written}\n\n{stdin}"
    )
    question = Question(_JUDGE, text, max_characters=8000, seconds=active.hook.seconds)
    said = agent_host(session).complete(session, question)
    answer, _ = json.JSONDecoder().raw_decode("{" + said.text.partition("{")[2])
    if not isinstance(answer.get("ok"), bool):
        raise OmdError("the model's answer has no verdict")
    objects = not answer["ok"] and not (answer.get("impossible") and "stop" in occasion.moment)
    return Exit(2 if objects else 0, "", str(answer.get("reason") or ""))


HANDLERS: Mapping[str, Callable[[Active, Occasion, str], Exit]] = {
    "": _command,
    "http": _http,
    "prompt": _prompt,
}
