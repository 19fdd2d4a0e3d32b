"""The proposal that installs, updates or removes whole skills: all of them, or none."""

from pathlib import Path
from typing import Any

from omd_contracts.skills import Skill
from omd_core import Job, OmdError, ProposalHandler, Recovered, Review, Stale, structure

from .._change import Revision, Site, context_bytes
from .._folders import folder_of
from .._settle import is_settled, settle
from .records import Content, Installation, Origins
from .review import review_of
from .shelf import Shelf


class InstallHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        return review_of(job, *_unpack(job))

    def target(self, job: Job) -> str:
        return " ".join(f"skill:{swap['name']}" for swap in job.payload["swaps"])

    def check(self, job: Job) -> None:
        shelf, plan = _unpack(job)
        for swap in plan.swaps:
            if shelf.read(swap.name).files != swap.old.files:
                raise Stale(f"{shelf.path / swap.name} has changed since the review.")

    def commit(self, job: Job) -> dict[str, Any]:
        shelf, plan = _unpack(job)
        shelf.put({swap.name: swap.new for swap in plan.swaps})
        try:
            _settle(job, undoing=False)
        except Exception:
            shelf.put({swap.name: swap.old for swap in plan.swaps})
            raise
        return {"folder": shelf.path, "skills": {s.name: s.new.digest for s in plan.swaps}}

    def verify(self, job: Job) -> None:
        shelf, plan = _unpack(job)
        for swap in plan.swaps:
            if shelf.read(swap.name).files != swap.new.files:
                raise OmdError(f"{shelf.path / swap.name} does not hold what was approved.")

    def undo(self, job: Job) -> None:
        try:
            self.verify(job)
        except OmdError as error:
            raise Stale(f"{error} Undoing would lose that change.") from None
        shelf, plan = _unpack(job)
        shelf.put({swap.name: swap.old for swap in plan.swaps})
        _settle(job, undoing=True)

    def recover(self, job: Job) -> Recovered:
        shelf, plan = _unpack(job)
        found = [(shelf.read(swap.name).files, swap) for swap in plan.swaps]
        if all(files == swap.new.files for files, swap in found):
            shelf.put({})
            _settle(job, undoing=False)
            return "new"
        if any(files not in ({}, swap.old.files, swap.new.files) for files, swap in found):
            return "partial"
        shelf.put({swap.name: swap.old for files, swap in found if files != swap.old.files})
        if is_settled(job, undoing=False):
            _settle(job, undoing=True)
        return "old"


def _unpack(job: Job) -> tuple[Shelf, Installation]:
    plan = structure(job.payload, Installation)
    return Shelf(job.app, folder_of(job.app, job.workspace, plan.into)), plan


def _settle(job: Job, *, undoing: bool) -> None:
    """Bring origins, trust and the evidence into line with the folders, once."""
    shelf, plan = _unpack(job)
    origins = Origins(job.app)
    with job.app.ledger.transaction(sync=True):
        for swap in () if is_settled(job, undoing=undoing) else plan.swaps:
            folder = shelf.path / swap.name
            origins.set(folder, (swap.old if undoing else swap.new).origin)
            (before, old), (after, new) = (_stored(shelf, folder, c) for c in (swap.old, swap.new))
            gone, now = (after, before) if undoing else (before, after)
            skill = now if now.files and (swap.old if undoing else swap.new).approved else gone
            settle(job, Site(shelf.folder, skill.path), skill.name, old, new, undoing)


def _stored(shelf: Shelf, folder: Path, content: Content) -> tuple[Skill, Revision]:
    skill, root = content.skill(shelf.app, folder), shelf.folder.within
    pin = skill.definition(root).record if root and content.files and content.approved else None
    return skill, Revision("", content.digest, context_bytes(skill), pin)
