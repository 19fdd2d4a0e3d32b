"""The sandbox inside a running harness: its rows, what ``confinement.mjs`` asks, and a check."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import Any

import attrs

from omd_console.records import Finding
from omd_contracts.harness import HarnessPatch, Js
from omd_core import App, Session, Workspace, is_secret_name
from omd_sandbox import (
    Policy,
    SandboxError,
    backend,
    base_policy,
    can_read,
    commands_paused,
    confine,
    kernel_limits,
    launch,
    project_policy,
    standby_command,
    unsupervised_prefix,
    workspace_policy,
)

from ._file_guard import hidden, just_judged, why_unwritable

_INSTALL = "Install bubblewrap, for example with `sudo apt install bubblewrap`."


def patch() -> HarnessPatch:
    # Started without omd, the row has failure signatures but no runner, and refuses to load.
    runner = Js("JSON.parse(process.env.DSH_OMD_RUNNER ?? '[]')")
    config = {"runnerCommand": runner, "runnerFailureSignatures": list(launch.FAILURE_SIGNATURES)}
    plugin = {"id": "omd-confinement", "name": "./confinement.mjs"}
    return HarnessPatch("dsh-sandbox", ({"id": "sandbox", "config": config}, {"insert": [plugin]}))


def describe(app: App, _params: Mapping[str, Any], _cancelled: Event) -> dict[str, object]:
    credentials = [os.path.realpath(path) for path in launch.credentials(app.home)]
    secret_names = list(filter(is_secret_name, app.environ))
    return {"credentials": credentials, "secrets": secret_names}


def prefix(app: App, params: Mapping[str, Any], _cancelled: Event) -> dict[str, object]:
    """What goes in front of a shell command, and the command that starts it ahead of time."""
    return _prefix(app, _policy(app, params, writing=params["mode"] == "workspace-write"))


def search(app: App, params: Mapping[str, Any], _cancelled: Event) -> dict[str, object] | None:
    """What goes in front of the search tools' ripgrep, and the options that skip hidden files."""
    if not backend(app.environ):
        return None
    policy, here = _policy(app, params, writing=False), glob.escape(params["cwd"].rstrip("/"))
    skipped = [
        pattern.removeprefix(here) if pattern.startswith(f"{here}/") else f"**/{anywhere}"
        for pattern in (*policy.hide_globs, *(glob.escape(str(path)) for path in policy.hide))
        if (anywhere := pattern.partition("/**/")[2]) or pattern.startswith(f"{here}/")
    ]
    # Ripgrep opens no socket and is sent to no folder with hidden ones, so it needs no broker.
    policy = attrs.evolve(policy, sockets=None, veil=False)
    return {**_prefix(app, policy), "options": [f"--glob=!{each}" for each in skipped]}


def read_refusal(app: App, params: Mapping[str, Any], _cancelled: Event) -> str | None:
    policy = _policy(app, params, writing=False)
    return None if can_read(policy, Path(params["path"])) else hidden(params["path"])


def begin_write(app: App, params: Mapping[str, Any], _cancelled: Event) -> str:
    """Why the path may not be written, or else empty.

    Commands are paused until ``end_write``, or one could make the folder a Git repository first.
    """
    policy = _policy(app, params, writing=True)
    app.shared(_pause).enter_context(commands_paused())
    return why_unwritable(policy, Path(params["path"]))


def end_write(app: App, _params: Mapping[str, Any], _cancelled: Event) -> None:
    app.shared(_pause).close()


def _pause(_app: App) -> ExitStack:
    return ExitStack()


def _policy(app: App, params: Mapping[str, Any], *, writing: bool) -> Policy:
    """The session's policy, or the project's when the harness acts for no session."""
    if session := app.sessions.get(params.get("sessionId", "")):
        judged = just_judged(session, params.get("call"), writing=writing)
        return judged or workspace_policy(session, writing=writing)
    return project_policy(app, Workspace.at(Path(params["workspaceRoot"])), writing=writing)


def _prefix(app: App, policy: Policy) -> dict[str, object]:
    words = unsupervised_prefix(policy, [app.home.user]) or confine([], policy)
    return {"prefix": words, "standby": standby_command(words)}


def check(session: Session) -> Iterator[Finding]:
    from omd_sandbox import run

    app = session.app
    try:
        name = backend(app.environ)
    except SandboxError as error:
        yield Finding("broken", str(error), "Correct or unset OMD_SANDBOX.")
        return
    if name is None:
        remedy = "Unset OMD_SANDBOX." if app.environ.get("OMD_SANDBOX") else _INSTALL
        yield Finding("broken", "No sandbox works here, so shell commands are refused.", remedy)
        return
    policy = attrs.evolve(base_policy(app), temp=True)
    trial = run(["/bin/sh", "-c", ': > "$TMPDIR/trial"'], policy, env={}, cwd="/", timeout=20)
    if trial.returncode:
        said = trial.stderr.decode(errors="replace").strip()
        yield Finding("broken", f"A command failed under {name}: {said}", _INSTALL)
    else:
        yield Finding("ok", f"Commands run under {name}.")
    yield from (Finding("note", limit) for limit in kernel_limits(app.environ))
    runner = launch.runner_command(app.home, app.environ)
    if session.permission_mode == "danger-full-access":
        text = "DSH_PERMISSION_MODE turns the sandbox off: the agent can approve its own proposals."
        yield Finding("note", text, "Unset it.")
    elif reason := launch.why_read_only(runner, session.workspace.folder):
        yield Finding("note", "Sessions in this folder start read-only.", reason)
