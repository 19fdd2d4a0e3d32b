"""Saving and removing a skill. The file changes in one step, and then the ledger does."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from omd_contracts.evidence import Intent
from omd_core import (
    App,
    Job,
    OmdError,
    Proposal,
    ProposalHandler,
    Recovered,
    Review,
    Stale,
    structure,
    write_atomically,
)

from ._change import Change, Site, unpack
from ._folders import skill_id
from ._settle import is_settled, settle


class SkillHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        from ._review import review_removal, review_save

        change, site = unpack(job)
        if change.text is None:
            return review_removal(job, change, site)
        return review_save(job, change, site, change.text)

    def target(self, job: Job) -> str:
        return f"skill:{job.payload['name']}"

    def check(self, job: Job) -> None:
        change, site = unpack(job)
        if not site.holds(change.old):
            raise Stale(f"{site.path} has changed since the review. Propose it again.")
        if change.text is not None:
            try:
                same = site.folder.read(site.path, change.text.encode()).digest == change.new.digest
            except OmdError as error:
                raise Stale(str(error)) from None
            if not same:
                raise Stale(f"Files in {site.path.parent} have changed since the review.")

    def commit(self, job: Job) -> dict[str, Any]:
        change, site = unpack(job)
        content = None if change.text is None else change.text.encode()
        kept = [site.content(), content]
        if content is not None and change.new.pin:
            kept += site.folder.read(site.path, content).files.values()
        for data in kept:
            if data is not None:
                job.app.ledger.put_blob(data)
        _put(site, content)
        try:
            revision = _settle(job, change, site, undoing=False)
        except Exception:
            _put(site, kept[0])
            raise
        saved = {} if content is None else {"digest": change.new.digest, "revision": revision}
        return {"name": change.name, "path": site.path, **saved}

    def verify(self, job: Job) -> None:
        change, site = unpack(job)
        if change.text is not None and site.folder.read(site.path).digest != change.new.digest:
            raise OmdError(f"{site.path.parent} does not hold what was approved.")

    def undo(self, job: Job) -> None:
        change, site = unpack(job)
        if not site.holds(change.new):
            raise Stale(f"{site.path} has changed since, and undoing would lose that change.")
        _put(site, job.app.ledger.get_blob(change.old.file) if change.old.file else None)
        _settle(job, change, site, undoing=True)

    def recover(self, job: Job) -> Recovered:
        change, site = unpack(job)
        is_old, is_new = site.holds(change.old), site.holds(change.new)
        for draft in site.path.parent.glob(".*.omd-tmp"):
            draft.unlink()
        if is_new:
            _settle(job, change, site, undoing=False)
            return "new"
        if is_old:
            _drop_empty_folder(site)
            if is_settled(job, undoing=False):
                _settle(job, change, site, undoing=True)
        return "old" if is_old else "partial"


def _put(site: Site, content: bytes | None) -> None:
    if content is None:
        site.path.unlink(missing_ok=True)
        _drop_empty_folder(site)
    else:
        write_atomically(site.path, content, below=site.folder.base)


def _drop_empty_folder(site: Site) -> None:
    if site.path.parent != site.folder.path:
        with suppress(OSError):
            site.path.parent.rmdir()


def _settle(job: Job, change: Change, site: Site, *, undoing: bool) -> int:
    with job.app.ledger.transaction(sync=True):
        if is_settled(job, undoing=undoing):
            return 0
        command = change.verified_by if change.proof else ""
        return settle(job, site, change.name, change.old, change.new, undoing, command)


def intents(app: App, proposal: Proposal) -> Iterator[Intent]:
    """Which step of the loop a proposal would take, if it is about a skill."""
    if proposal.kind not in ("skill-write", "skill-remove"):
        return
    change = structure(proposal.payload, Change)
    workspace = app.trust.workspace(Path(proposal.folder))
    with suppress(Stale):
        site = Site.of(app, workspace, change)
        asset = skill_id(
            app, workspace, site.path, change.name, change.new.digest or change.old.digest
        )
        yield Intent("unload" if change.text is None else "save_skill", asset, change.verified_by)
