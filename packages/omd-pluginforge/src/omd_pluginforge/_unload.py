"""Unloading a forged plugin. It only takes rights away, so the user is not asked."""

from typing import Any

from omd_contracts.evidence import AssetRemoved, record_change
from omd_core import Job, ProposalHandler, Recovered, Review

from ._authority import KIND, revoke_always, take_back
from ._forge import is_unloaded
from ._mounts import Mounts
from ._shelf import Slot


class UnloadHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        slot = Slot.of(job)
        effects = (
            'No session can call its tools any more, and an "always" for it is withdrawn.',
            "Its files and revisions stay. Loading it again needs approval.",
        )
        return Review(f"Unload the {slot.scope} plugin {slot.name}", effects)

    def target(self, job: Job) -> str:
        return Slot.of(job).ref

    def check(self, job: Job) -> None:
        """Unloading is always possible, so there is nothing to check."""

    def commit(self, job: Job) -> dict[str, Any]:
        app, slot = job.app, Slot.of(job)
        keys = {slot.key(digest) for digest in slot.history}
        with app.ledger.transaction(sync=True):
            revoke_always(app, KIND, keys)
            for key in keys:
                take_back(app, key)
            if not is_unloaded(slot, job.payload["digest"]):
                record_change(job, AssetRemoved(asset=slot.asset(job.payload["digest"])))
        if job.session is not None:
            job.session.shared(Mounts).sync()
        return {"ref": slot.ref}

    def recover(self, job: Job) -> Recovered:
        return "new" if is_unloaded(Slot.of(job), job.payload["digest"]) else "old"
