"""Turns a policy into the runner's command line."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, cast

import attrs

from omd_core import OmdError

from ._places import START
from ._policy import Policy
from ._runner import backends, standby
from ._runner.rules import Rules, Unenforceable

Backend = Literal["bubblewrap", "landlock", "seatbelt"]

_ONLY_WAITING = ("--already-confined", standby.OPTION, "--")
_choose = cache(backends.choose)


class SandboxError(OmdError):
    """This machine cannot enforce the policy, so nothing was started."""


def backend(environ: Mapping[str, str] = os.environ) -> Backend | None:
    """The best backend that works here. ``OMD_SANDBOX`` can name one, but never turn them off."""
    return _backend(environ.get("OMD_SANDBOX", ""))


def confine(argv: Sequence[str | Path], policy: Policy) -> list[str]:
    """The command that runs ``argv`` under ``policy``, or ``SandboxError``."""
    return [*START, *enforcing_options(policy), "--", *map(str, argv)]


def unsupervised_prefix(policy: Policy, needed: Sequence[Path]) -> list[str] | None:
    """Bubblewrap's own command line, which saves starting the runner; ``None`` without it.

    It has no system-call filter, so the caller must start it in a session of its own, from a
    thread that outlives it. ``needed`` stay visible when they are under a private ``/tmp``.
    """
    needs_runner = not policy.network or not policy.subprocesses or policy.memory is not None
    if needs_runner or policy.exact or _backend_of(policy) != "bubblewrap":
        return None
    from ._runner import bubblewrap

    rules = Rules(options_of(policy))
    options = bubblewrap.options(rules, list(map(os.path.realpath, needed)))
    return [backends.bwrap(), *options, "--", *bubblewrap.broker_prefix(rules)]


def standby_command(prefix: Sequence[str]) -> list[str] | None:
    """Followed by a program, it starts the sandbox of ``prefix`` before the arguments are known.

    ``None`` if this sandbox cannot wait. ``_runner.standby`` has the protocol. Bubblewrap mounts
    at once, so discard the process if a path that it names is replaced.
    """
    if "--inside" in prefix or "--backend=landlock" in prefix:
        return [*prefix[:-1], standby.OPTION, "--"]
    return None if START[-1] in prefix else [*prefix, *START, *_ONLY_WAITING]


def unprotectable(policy: Policy) -> list[Path]:
    """The protected or hidden paths that the backend cannot keep from ``policy.write``."""
    if _backend_of(policy) != "landlock":
        return []
    return list(map(Path, Rules(options_of(attrs.evolve(policy, exact=()))).inside_writable()))


def enforcing_options(policy: Policy) -> list[str]:
    chosen = _backend_of(policy)
    if chosen is None:
        raise SandboxError(backends.NONE_WORKS)
    if exposed := unprotectable(policy):
        raise SandboxError(backends.cannot_protect(str(exposed[0])))
    return [*options_of(policy), f"--backend={chosen}"]


def _backend_of(policy: Policy) -> Backend | None:
    return _backend(policy.backend) if policy.backend else backend()


def _backend(wanted: str) -> Backend | None:
    try:
        return cast("Backend | None", _choose(wanted))
    except Unenforceable as error:
        raise SandboxError(str(error)) from None


def options_of(policy: Policy) -> list[str]:
    paths: dict[str, Iterable[str | Path]] = {
        "read": ["/"] if policy.read is None else policy.read,
        "write": policy.write,
        "exact": policy.exact,
        "hide": policy.hide,
        "protect": policy.protect,
        "hide-glob": policy.hide_globs,
        "freeze-glob": policy.freeze_globs,
        "guard-git": policy.guard_git or (),
        "socket": policy.sockets or (),
        "setenv": map("=".join, policy.env),
    }
    switches = {
        "--network": policy.network,
        "--subprocesses": policy.subprocesses,
        "--guard-sockets": policy.sockets is not None,
        "--temp": policy.temp,
        "--veil": policy.veil,
        f"--memory={policy.memory}": policy.memory is not None,
    }
    return [
        *(f"--{name}={path}" for name, group in paths.items() for path in group),
        *(switch for switch, on in switches.items() if on),
    ]
