"""The one review of everything in a project that waits for trust."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._app import App
from ._errors import OmdError, Stale
from ._proposal import Job, Proposal, ProposalHandler, Recovered
from ._review import Block, Review, diff_block, shown_content
from ._schema import structure
from ._session import Session
from ._tools import Call
from ._trust import Change, Definition
from ._workspace import Workspace

_ADOPTED = "trust.adopted"
_TRUSTED_BY_THE_ORIGINAL = ("hook", "MCP server", "command", "skill")


def _digests(changes: list[Change]) -> list[list[str]]:
    return sorted([side.digest if side else "" for side in (c.old, c.new)] for c in changes)


def prepare_trust(session: Session) -> Proposal | None:
    """A proposal for all that waits, or ``None`` when a trusted project has nothing new."""
    trust, workspace = session.app.trust, session.workspace
    changes = trust.waiting(workspace)
    if not changes and trust.is_trusted(workspace):
        return None
    payload = {"root": str(workspace.root), "changes": _digests(changes)}
    return session.app.proposals.prepare(session, "trust", payload)


def trust_command(session: Session, _text: str) -> str:
    proposal = prepare_trust(session)
    if proposal is None:
        return "Nothing in this project waits for review."
    return session.app.proposals.apply(Call(session), proposal.id).outcome()


class TrustHandler(ProposalHandler):
    def _changes(self, job: Job) -> list[Change]:
        changes = job.app.trust.waiting(job.workspace)
        if _digests(changes) != job.payload["changes"]:
            raise Stale("The project's definitions changed while the review was open.")
        return changes

    def review(self, job: Job) -> Review:
        changes = self._changes(job)
        effects = [_sentence(change) for change in changes] or ["It defines nothing yet."]
        effects.append("Whatever is added or changed later waits for another review.")
        blocks = [block for change in changes for block in _blocks(change)]
        return Review(f"Trust {job.workspace.root}", tuple(effects), blocks=tuple(blocks))

    def check(self, job: Job) -> None:
        self._changes(job)

    def commit(self, job: Job) -> dict[str, Any]:
        changes = self._changes(job)
        job.app.trust.accept(job.workspace, changes)
        return {"trusted": str(job.workspace.root), "definitions": len(changes)}

    def undo(self, job: Job) -> None:
        raise OmdError(f"Trust is withdrawn as a whole: omd trust remove {job.workspace.root}")

    def recover(self, job: Job) -> Recovered:
        trust = job.app.trust
        waiting = _digests(trust.waiting(job.workspace))
        left = any(change in waiting for change in job.payload["changes"])
        return "new" if trust.is_trusted(job.workspace) and not left else "old"


def _sentence(change: Change) -> str:
    subject = change.new or change.old
    assert subject is not None
    verb = "Drop the removed" if not change.new else "Use the changed" if change.old else "Use the"
    return f"{verb} {subject.kind} {subject.name}."


def _blocks(change: Change) -> Iterator[Block]:
    old, new = (side or Definition("", "") for side in (change.old, change.new))
    if old.text != new.text:
        yield diff_block(f"{new.kind or old.kind} {new.name or old.name}", old.text, new.text)
    elif old.fingerprint != new.fingerprint:
        yield Block(f"{new.kind} {new.name}: a masked value changed", new.text)
    for path in sorted({*old.files, *new.files}):
        before, after = old.files.get(path), new.files.get(path)
        if before != after:
            yield diff_block(path, shown_content(before or b""), shown_content(after or b""))


def adopt_original_roots(app: App) -> None:
    """Trust each root that the TypeScript oh-my-dsh trusted, once, as its content stands."""
    path = app.home.original_config
    try:
        fields = structure(json.loads(path.read_bytes()), dict[str, Any])
        roots = structure(fields.get("trustedWorkspaces") or [], list[str], "trustedWorkspaces")
    except (OmdError, OSError, ValueError, RecursionError) as error:
        raise OmdError(f"{path}: {error}") from None
    for root in map(Path, roots):
        if root.is_absolute() and not any(app.events.read(_ADOPTED, subject=str(root))):
            workspace = Workspace.at(root)
            waiting = app.trust.waiting(workspace)
            changes = [c for c in waiting if c.new and c.new.kind in _TRUSTED_BY_THE_ORIGINAL]
            with app.ledger.transaction(sync=True):
                if workspace.root == workspace.folder:
                    app.trust.accept(workspace, changes)
                    app.decisions.record("trusted", f"Trust {root}", via=path.name)
                app.events.record(_ADOPTED, {}, subject=str(root))
