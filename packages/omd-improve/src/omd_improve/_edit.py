"""The proposal to replace the text of an instruction file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omd_contracts.diffs import diff_block
from omd_contracts.evaluation import Asset
from omd_core import (
    Job,
    Proposal,
    ProposalHandler,
    Recovered,
    Review,
    Session,
    Stale,
    find_secrets,
    write_atomically,
)

from ._texts import text_of


def propose_edit(session: Session, asset: Asset, text: str, evidence: str) -> Proposal:
    """Propose ``text`` for the file or, if it is a link as CLAUDE.md often is, for its target."""
    payload = {"ref": asset.ref, "path": str(asset.sources[0].resolve()), "evidence": evidence}
    payload |= {"old": text_of(asset), "new": text}
    return session.app.proposals.prepare(session, "instructions-edit", payload)


class EditHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        path, old, new = (job.payload[key] for key in ("path", "old", "new"))
        return Review(
            f"Update {Path(path).name}",
            (f"Replace {path}", job.payload["evidence"]),
            tuple(find_secrets(new)),
            (diff_block(Path(path).name, old, new),),
        )

    def target(self, job: Job) -> str:
        return str(job.payload["ref"])

    def check(self, job: Job) -> None:
        if not _holds(job, "old"):
            raise Stale(f"{job.payload['path']} has changed since it was tested.")

    def commit(self, job: Job) -> Mapping[str, Any]:
        _write(job, "new")
        return {"path": job.payload["path"]}

    def undo(self, job: Job) -> None:
        if not _holds(job, "new"):
            raise Stale(f"{job.payload['path']} has changed since, and undoing would lose that.")
        _write(job, "old")

    def recover(self, job: Job) -> Recovered:
        return "new" if _holds(job, "new") else "old" if _holds(job, "old") else "partial"


def _holds(job: Job, side: str) -> bool:
    path, content = Path(job.payload["path"]), str(job.payload[side]).encode()
    return path.resolve() == path and path.is_file() and path.read_bytes() == content


def _write(job: Job, side: str) -> None:
    path, root = Path(job.payload["path"]), job.workspace.root
    write_atomically(path, job.payload[side], below=root if path.is_relative_to(root) else None)
