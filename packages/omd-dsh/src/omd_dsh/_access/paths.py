"""The proposal to open paths for one project."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import attrs

from omd_core import Block, Job, OmdError, ProposalHandler, Recovered, Review, Session, Stale
from omd_sandbox import (
    Opened,
    approvals,
    base_policy,
    change_approvals,
    linked_definitions,
    own_policy,
    real_path,
    unprotectable,
)
from omd_sandbox.hooks import omd_shared_definitions

_MAX_PATHS = 20


def payload(session: Session, readable: Sequence[str], writable: Sequence[str]) -> dict[str, Any]:
    """A proposal's payload: the real paths, less those that are open already."""
    app, own = session.app, session.app.shared(own_policy)
    if not 0 < len(readable) + len(writable) <= _MAX_PATHS:
        raise OmdError(f"Name between 1 and {_MAX_PATHS} paths in readable and writable.")

    def real(named: str, closed: Sequence[Path]) -> str:
        if "\0" in named:
            raise OmdError(f"{named!r} is not a path.")
        path = real_path(app, named if named.startswith(("~", "@")) else str(session.cwd / named))
        if any(Path(path).is_relative_to(os.path.realpath(shut)) for shut in closed):
            raise OmdError(f"{path} cannot be opened: only the user may use it.")
        if not (path.startswith("@") or os.path.exists(path)):
            raise OmdError(f"{path} does not exist. Name its folder, or ask the user to create it.")
        return path

    if any(named.startswith("@") for named in writable):
        raise OmdError("Name an abstract socket in readable.")
    reads = dict.fromkeys(real(named, own.hide) for named in readable)
    writes = dict.fromkeys(real(named, [*own.hide, *own.protect]) for named in writable)
    if held := unprotectable(attrs.evolve(own, write=list(writes))):
        raise OmdError(f"That would expose {held[0]}. Name a narrower folder.")
    already = approvals(app, session.workspace.repository)
    new = Opened(
        [path for path in reads if path not in already.readable],
        [path for path in writes if path not in already.writable],
    )
    if new == Opened():
        raise OmdError("These paths are open already.")
    return attrs.asdict(new) | {"shared": app.collect(omd_shared_definitions, session=session)}


class OpenPaths(ProposalHandler):
    def review(self, job: Job) -> Review:
        paths = _paths(job)
        effects = [
            *map(_effect_of_reading, paths.readable),
            *(f"The agent can change {path} and all below it." for path in paths.writable),
            f"This holds for every session in {job.workspace.repository} until you undo it.",
        ]
        hidden = set(base_policy(job.app).hide) - set(job.app.shared(own_policy).hide)
        warnings = [
            f"{secret} holds credentials, which the agent could send over the network."
            for secret in sorted(path.resolve() for path in hidden)
            if any(map(secret.is_relative_to, paths.readable))
            or any(Path(path).is_relative_to(secret) for path in (*paths.readable, *paths.writable))
        ]
        if any(map(_holds_socket, (*paths.readable, *paths.writable))):
            warnings.append(
                "The program behind a socket acts outside the sandbox. Through Docker, tmux or "
                "D-Bus the agent can do whatever you can, including approving its own proposals."
            )
        linked = [*linked_definitions(job.app), *job.payload.get("shared", ())]
        if any(Path(target).is_relative_to(path) for target in linked for path in paths.writable):
            warnings.append("Your own skills or hooks are here, and load everywhere unreviewed.")
        if paths.writable:
            warnings.append("What the agent puts there runs outside the sandbox when you run it.")
        reason = Block("The agent's reason", job.payload["reason"])
        return Review("Open the sandbox for this project", (*effects,), (*warnings,), (reason,))

    def check(self, job: Job) -> None:
        for path in (*job.payload["readable"], *job.payload["writable"]):
            if real_path(job.app, path) != path:
                raise Stale(f"{path} has become a link.")

    def commit(self, job: Job) -> dict[str, Any]:
        change_approvals(job.app, job.workspace.repository, _paths(job), opened=True)
        return attrs.asdict(_paths(job))

    def undo(self, job: Job) -> None:
        change_approvals(job.app, job.workspace.repository, _paths(job), opened=False)

    def recover(self, job: Job) -> Recovered:
        now, paths = approvals(job.app, job.workspace.repository), _paths(job)
        done = {*paths.readable} <= {*now.readable} and {*paths.writable} <= {*now.writable}
        return "new" if done else "old"


def _effect_of_reading(path: str) -> str:
    if path.startswith("@") or Path(path).is_socket():
        return f"The agent can connect to the socket {path}."
    return f"The agent can read {path} and all below it, and connect to sockets there."


def _holds_socket(path: str) -> bool:
    """Looks two folders deep, as far as ``/run/podman/podman.sock`` is from ``/run``."""
    near = chain([Path(path)], Path(path).glob("*"), Path(path).glob("*/*"))
    with suppress(OSError):
        return path.startswith("@") or any(each.is_socket() for each in near)
    return True


def _paths(job: Job) -> Opened:
    return Opened(job.payload["readable"], job.payload["writable"])
