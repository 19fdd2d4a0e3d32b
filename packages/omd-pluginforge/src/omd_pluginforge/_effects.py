"""Declared effects: which are allowed, how they read in a review, and the policy they become."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from omd_core import App, OmdError, inside
from omd_sandbox import (
    Policy,
    agent_can_write,
    backend,
    base_policy,
    commands_paused,
    git_objection,
    git_settings,
    scrubbed_environment,
)

from ._forged import Effects

MAX_OF_EACH = 32
_HOST = r"(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*|[0-9a-f]*(:[0-9a-f]*){2,7}"
_OUR_VARIABLES = r"(DSH|OMD|DEEPSEEK)_.*|(EXA|PERPLEXITY)_API_KEY"
_VERBS = {"read": "read", "write": "read and write", "hosts": "fetch from", "env": "see"}


def can_confine(app: App) -> bool:
    return backend(app.environ) is not None


def check_effects(app: App, folder: Path, effects: Effects) -> None:
    for kind in _VERBS:
        if len(getattr(effects, kind)) > MAX_OF_EACH:
            raise OmdError(f"intended_effects.{kind} may have at most {MAX_OF_EACH} entries.")
    for host in effects.hosts:
        if not re.fullmatch(_HOST, host) or re.fullmatch(r"\*\.[^.]+", host):
            raise OmdError(
                f"intended_effects.hosts: {host!r} must be a bare lower-case host, such as "
                "api.example.com or *.example.com, with no scheme, port or path."
            )
    for name in effects.env:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise OmdError(f"intended_effects.env: {name!r} is not the name of a variable.")
        if re.fullmatch(_OUR_VARIABLES, name):
            raise OmdError(f"intended_effects.env: {name} belongs to oh-my-dsh or the harness.")
    for kind in ("read", "write"):
        for declared in getattr(effects, kind):
            locate(app, folder, kind, declared)


def locate(app: App, folder: Path, kind: str, declared: str) -> Path:
    """The real place that a declared path means in this workspace."""
    where = f"intended_effects.{kind}: {declared!r}"
    if not declared or re.search(r"[\0*?]", declared) or ".." in Path(declared).parts:
        raise OmdError(f"{where} must name one file or folder, without wildcards or '..'.")
    named = _named(app, folder, declared)
    real = Path(os.path.realpath(named))
    # The agent can replace anything in the workspace with a link, also after the approval.
    if link := _planted_link(app, folder, named):
        raise OmdError(f"{where} goes through the link {link}. Declare {real} instead.")
    guarded = base_policy(app).protect if kind == "write" else [app.home.root]
    if place := next((path for path in guarded if inside(real, path)), None):
        raise OmdError(f"{where} is in {place}, which no plugin may {kind}.")
    return real


def _planted_link(app: App, folder: Path, path: Path, hops: int = 40) -> Path | None:
    """The first link on the way to ``path`` that the agent could have made."""
    for step in (*reversed(path.parents), path):
        if step.is_symlink():
            if not hops or inside(step.parent, folder) or agent_can_write(app, step.parent):
                return step
            target = step.parent / step.readlink() / path.relative_to(step)
            return _planted_link(app, folder, target, hops - 1)
    return None


def _named(app: App, folder: Path, declared: str) -> Path:
    if declared == "~" or declared.startswith("~/"):
        return Path(app.home.user, declared[2:])
    return folder / declared


def policy_for(app: App, folder: Path, effects: Effects, *, read_only: bool) -> Policy:
    """The plugin's sandbox policy. Missing write paths are created, so they can be granted."""
    read = [locate(app, folder, "read", declared) for declared in effects.read]
    write = [locate(app, folder, "write", declared) for declared in effects.write]
    base = base_policy(app)
    guard_git = git_settings(app.environ) if write and not read_only else None
    for declared, path in zip(effects.write, write, strict=True):
        if not read_only and not path.exists():
            if objection := git_objection(attrs.evolve(base, guard_git=guard_git), path):
                raise OmdError(f"intended_effects.write: {objection}.")
            is_file = "." in path.name and not declared.endswith("/")
            with commands_paused():  # None can put a link in the way meanwhile.
                locate(app, folder, "write", declared)
                (path.parent if is_file else path).mkdir(parents=True, exist_ok=True)
                if is_file:
                    path.touch()
    return attrs.evolve(
        base,
        read=[*read, *write],
        write=[] if read_only else write,
        exact=[*read, *write],
        guard_git=guard_git,
        hide=[*base.hide, app.home.root],
        network=False,
        subprocesses=effects.subprocesses,
    )


def identities(app: App, folder: Path, effects: Effects) -> list[tuple[int, int] | None]:
    """The device and inode of each declared path. A sandbox's grant is bound to these."""
    found: list[tuple[int, int] | None] = []
    for declared in (*effects.read, *effects.write):
        try:
            status = os.stat(_named(app, folder, declared))
            found.append((status.st_dev, status.st_ino))
        except OSError:
            found.append(None)
    return found


def check_host(effects: Effects, host: str) -> None:
    host = host.lower().strip("[]").removesuffix(".")
    if not any(host == h or (h[0] == "*" and host.endswith(h[1:])) for h in effects.hosts):
        raise OmdError(f"It may not fetch from {host}: intended_effects.hosts does not list it.")


def sentences(effects: Effects) -> Iterator[str]:
    for kind, verb in _VERBS.items():
        for value in getattr(effects, kind):
            yield f"May {verb} {_spelled(kind, value)}"
    if effects.subprocesses:
        yield "May start programs, which are held to the same limits."


def cautions(app: App, folder: Path, effects: Effects) -> Iterator[str]:
    for kind in ("read", "write"):
        for declared in getattr(effects, kind):
            if not (real := locate(app, folder, kind, declared)).is_relative_to(folder):
                yield f"It can {kind} outside the workspace: {real}"
    for name in secret_names(effects):
        yield f"It gets the value of {name}, which looks like a secret."
    if effects.hosts and (effects.read or effects.write or effects.env):
        yield "It can send what it reads to the hosts it declares."


def secret_names(effects: Effects) -> list[str]:
    harmless = scrubbed_environment(dict.fromkeys(effects.env, ""))
    return [name for name in effects.env if name not in harmless]


def widening(old: Effects, new: Effects) -> Iterator[str]:
    before = set(sentences(old))
    added = (sentence for sentence in sentences(new) if sentence not in before)
    return (each.replace("May", "Wider than before: it may now", 1) for each in added)


def _spelled(kind: str, value: str) -> str:
    if kind == "env":
        return f"the environment variable {value}"
    if kind == "hosts" or value.startswith(("/", "~/")) or value == "~":
        return value
    return "the whole workspace" if Path(value) == Path() else f"{value} in the workspace"
