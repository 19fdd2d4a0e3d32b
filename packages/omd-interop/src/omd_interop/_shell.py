"""Runs a hook's or a slash command's shell text."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import attrs

from omd_core import Session

MAX_OUTPUT = 1 << 20
_INLINE_PYTHON = re.compile(r"\bpython[\d.]*\s+(?:-[a-zA-Z]*[cm]\b|-\s|<<)")


class Finished(NamedTuple):
    """``code`` is ``None`` after a timeout."""

    code: int | None
    out: str
    err: str


def run_shell(
    session: Session,
    command: str,
    *,
    cwd: Path,
    env: Mapping[str, str],
    seconds: float,
    stdin: str = "",
    confined: bool = True,
) -> Finished:
    """Confined, it gets what the agent's own shell gets, and never more than the workspace."""
    import omd_sandbox as sandbox

    policy, environ = None, dict(session.app.environ)
    if confined:
        policy, environ = sandbox.session_policy(session), sandbox.scrubbed_environment(environ)
        if policy is None and sandbox.backend():
            base = sandbox.base_policy(session.app)
            policy = attrs.evolve(base, write=[session.workspace.folder], temp=True)
    if _INLINE_PYTHON.search(command):
        # Otherwise a json.py that the agent put in the workspace would be imported.
        environ["PYTHONSAFEPATH"] = "1"
    done = sandbox.run(
        ["bash", "-c", command],
        policy,
        env=environ | dict(env),
        cwd=cwd,
        input=stdin.encode(errors="replace"),
        timeout=seconds,
        max_output=MAX_OUTPUT,
    )
    out, err = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    return Finished(None if done.timed_out else done.returncode, out, err)
