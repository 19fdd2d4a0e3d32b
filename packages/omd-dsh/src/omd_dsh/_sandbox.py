"""The sandbox inside a running harness: its rows, what ``confinement.mjs`` asks, and a check."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from threading import Event
from typing import Any

import attrs

from omd_core import App, Finding, HarnessPatch, Js, Session
from omd_sandbox import (
    SandboxError,
    backend,
    base_policy,
    confine,
    is_protected,
    launch,
    unsupervised_prefix,
)

from ._file_guard import unwritable

_INSTALL = "Install bubblewrap, for example with `sudo apt install bubblewrap`."


def patch() -> HarnessPatch:
    # Started without omd, the row has failure signatures but no runner, and refuses to load.
    runner = Js("JSON.parse(process.env.DSH_OMD_RUNNER ?? '[]')")
    config = {"runnerCommand": runner, "runnerFailureSignatures": list(launch.FAILURE_SIGNATURES)}
    plugin = {"id": "omd-confinement", "name": "./confinement.mjs"}
    return HarnessPatch("dsh-sandbox", ({"id": "sandbox", "config": config}, {"insert": [plugin]}))


def describe(app: App, _params: Mapping[str, Any], _cancelled: Event) -> dict[str, object]:
    credentials = [os.path.realpath(path) for path in launch.credentials(app.home)]
    policy = attrs.evolve(base_policy(app), hide=credentials, protect=[app.home.root])
    search = (
        (unsupervised_prefix(policy, []) or confine([], policy)) if backend(app.environ) else []
    )
    return {"credentials": credentials, "scratch": str(app.home.cache), "search_prefix": search}


def prefix(app: App, params: Mapping[str, Any], _cancelled: Event) -> list[str] | None:
    policy, workspace = base_policy(app), Path(params["workspaceRoot"])
    if params["mode"] == "workspace-write":
        policy = attrs.evolve(policy, write=[workspace], temp=True)
    return unsupervised_prefix(policy, [Path(app.environ.get("HOME", "/"))])


def write_refusal(app: App, params: Mapping[str, Any], _cancelled: Event) -> str | None:
    policy = attrs.evolve(base_policy(app), write=[params["workspaceRoot"]])
    return unwritable(params["path"]) if is_protected(policy, Path(params["path"])) else None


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
    elif name == "seatbelt":
        yield Finding("note", "Commands run under Seatbelt, which is untested.")
    else:
        yield Finding("ok", f"Commands run under {name}.")
    runner = launch.runner_command(app.home, app.environ)
    if session.permission_mode == "danger-full-access":
        text = "DSH_PERMISSION_MODE turns the sandbox off: the agent can approve its own proposals."
        yield Finding("note", text, "Unset it.")
    elif reason := launch.why_read_only(runner, session.workspace.folder):
        yield Finding("note", "Sessions in this folder start read-only.", reason)
