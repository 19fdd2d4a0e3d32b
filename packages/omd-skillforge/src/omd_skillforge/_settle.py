"""Brings trust and the evidence into line with a skill's files, once they have changed."""

from omd_contracts.evidence import AssetRemoved, AssetSaved, changes_by, record_change
from omd_core import Job

from ._change import Revision, Site
from ._folders import skill_id


def is_settled(job: Job, *, undoing: bool) -> bool:
    return any(change.undo == undoing for change in changes_by(job))


def settle(
    job: Job, site: Site, name: str, old: Revision, new: Revision, undoing: bool, proof: str = ""
) -> int:
    """Record that ``new`` replaced ``old``, or the reverse. Returns the revision's number."""
    gone, now = (new, old) if undoing else (old, new)
    app, trust, path = job.app, job.app.trust, str(site.path)
    loads = now.digest and (now.pin or not site.folder.within)
    # A replaced revision stays approved, since another branch may still hold it.
    if gone.pin and (undoing or not loads):
        trust.unpin(job.workspace, trust.restore(gone.pin))
    if now.pin:
        trust.pin(job.workspace, trust.restore(now.pin))
    asset = skill_id(app, job.workspace, site.path, name, (now if loads else gone).digest)
    if not loads:
        record_change(job, AssetRemoved(asset=asset, path=path, undo=undoing))
        return 0
    # Content that was here before gets its earlier number again.
    known = {e.subject: e.revision for e in app.events.read(AssetSaved) if e.path == path}
    saved = AssetSaved(
        asset=asset,
        path=path,
        undo=undoing,
        revision=known.get(now.digest, len(known) + 1),
        previous=gone.digest,
        context_bytes=now.context_bytes,
        verified_by="" if undoing else proof,
    )
    record_change(job, saved)
    return saved.revision
