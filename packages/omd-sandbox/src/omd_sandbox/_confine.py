"""Turns a policy into the runner's command line."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, cast

from omd_core import OmdError

from ._policy import Policy
from ._runner import backends
from ._runner.rules import Rules, Unenforceable

Backend = Literal["bubblewrap", "landlock", "seatbelt"]
START = (sys.executable, "-IS", os.path.join(os.path.dirname(__file__), "_start.py"))

_choose = cache(backends.choose)


class SandboxError(OmdError):
    """This machine cannot enforce the policy, so nothing was started."""


def backend(environ: Mapping[str, str] = os.environ) -> Backend | None:
    """The best backend that works here. ``OMD_SANDBOX`` can name one, but never turn them off."""
    return _backend(environ.get("OMD_SANDBOX", ""))


def confine(argv: Sequence[str | Path], policy: Policy) -> list[str]:
    """The command that runs ``argv`` under ``policy``, or ``SandboxError``."""
    return [*START, *enforcing_options(policy), "--", *map(os.fspath, argv)]


def runner_command(policy: Policy) -> list[str]:
    """A prefix for the harness's ``runnerCommand``, which appends the workspace and the command.

    A workspace that cannot be made writable safely stays read-only.
    """
    return [*START, *_options(policy), "--harness"]


def unprotectable(policy: Policy) -> list[Path]:
    """The protected or hidden paths that the backend cannot keep from ``policy.write``."""
    exposed = Rules(_options(policy)).inside_writable()
    return list(map(Path, exposed)) if exposed and _backend_of(policy) == "landlock" else []


def enforcing_options(policy: Policy) -> list[str]:
    chosen = _backend_of(policy)
    if chosen is None:
        raise SandboxError(backends.NONE_WORKS)
    if exposed := unprotectable(policy):
        raise SandboxError(backends.cannot_protect(str(exposed[0])))
    return [*_options(policy), f"--backend={chosen}"]


def _backend_of(policy: Policy) -> Backend | None:
    return _backend(policy.backend) if policy.backend else backend()


def _backend(wanted: str) -> Backend | None:
    try:
        return cast("Backend | None", _choose(wanted))
    except Unenforceable as error:
        raise SandboxError(str(error)) from None


def _options(policy: Policy) -> list[str]:
    paths = {
        "read": ["/"] if policy.read is None else policy.read,
        "write": policy.write,
        "hide": policy.hide,
        "protect": policy.protect,
    }
    switches = {
        "--network": policy.network,
        "--subprocesses": policy.subprocesses,
        "--temp": policy.temp,
        f"--memory={policy.memory}": policy.memory is not None,
    }
    return [
        *(f"--{name}={path}" for name, group in paths.items() for path in group),
        *(switch for switch, on in switches.items() if on),
    ]
