"""Forging and loading: verify, store, then allow calls. Writing the manifest is the commit."""

import json
from contextlib import suppress
from typing import Any

from omd_contracts.evidence import AssetRemoved, AssetSaved, changes_by, record_change
from omd_core import App, Job, OmdError, ProposalHandler, Recovered, Review, Stale, digest

from ._authority import EVERYONE, KIND, add_revision, audience_of, give, take_back
from ._effects import can_confine
from ._forged import MANIFEST, Forged
from ._mounts import Mounts
from ._shelf import Slot, tools_beside
from ._static import inspect_source


def stamp(slot: Slot) -> list[str]:
    """The digests of the manifest and of the plugin that lie in a slot now."""
    manifest, plugin = slot.content(MANIFEST), None
    with suppress(OmdError):
        plugin = slot.read()
    return ["" if manifest is None else digest(manifest), plugin.digest if plugin else ""]


def stored_revision(app: App, plugin_digest: str) -> Forged:
    return Forged.of(json.loads(app.ledger.get_blob(plugin_digest)))


def context_bytes(revision: dict[str, Any]) -> int:
    parts = ("name", "description", "parameters")
    return len(json.dumps([{part: tool[part] for part in parts} for tool in revision["tools"]]))


def is_unloaded(slot: Slot, plugin_digest: str) -> bool:
    changes = slot.app.events.read(
        AssetSaved, AssetRemoved, subject=plugin_digest, newest_first=True
    )
    last = next((event for event in changes if event.asset == slot.asset(plugin_digest)), None)
    return not isinstance(last, AssetSaved)


def _record_save(slot: Slot, plugin_digest: str, job: Job, previous: str) -> None:
    revision = slot.history[plugin_digest]
    saved = AssetSaved(
        asset=slot.asset(plugin_digest),
        revision=revision["revision"],
        previous=previous,
        context_bytes=context_bytes(revision),
        gap=revision["gap"],
    )
    record_change(job, saved)


def _unpack(job: Job) -> tuple[Slot, Forged]:
    return Slot.of(job), Forged.of(job.payload["plugin"])


class ForgeHandler(ProposalHandler):
    """The payload's ``found`` is the slot's stamp, and ``previous`` its last approved digest."""

    def review(self, job: Job) -> Review:
        from ._review import review_of

        slot, plugin = _unpack(job)
        previous = job.payload["previous"]
        old = stored_revision(job.app, previous) if previous in slot.history else None
        lasting = job.session is None or job.session.host.keeps_sessions
        reach = "this session" if lasting else "`omd call` in this folder, until it is unloaded,"
        if job.payload.get("keep"):
            where = "of this project" if slot.scope == "project" else "in all your projects"
            reach = f"every session {where}, until it is unloaded,"
        writes, verifies = _writes(job, plugin), job.payload["verify"]
        return review_of(slot, plugin, old, writes=writes, verifies=verifies, reach=reach)

    def target(self, job: Job) -> str:
        return Slot.of(job).ref

    def grant(self, job: Job) -> str:
        slot, plugin = _unpack(job)
        return slot.key(plugin.digest)

    def check(self, job: Job) -> None:
        slot, plugin = _unpack(job)
        if can_confine(job.app) != job.payload["confined"]:
            raise Stale("Whether it would be confined has changed since the review.")
        try:
            unchanged = stamp(slot) == job.payload["found"]
        except OmdError as error:
            raise Stale(str(error)) from None
        if not unchanged:
            raise Stale(f"{slot.folder} has changed since the review. Propose it again.")
        if clash := tools_beside(slot).intersection(inspect_source(plugin.source).tools):
            raise Stale(f"Another plugin has taken the tool name {min(clash)} since the review.")

    def commit(self, job: Job) -> dict[str, Any]:
        slot, plugin = _unpack(job)
        app = job.app
        app.ledger.put_blob(plugin.record)
        if job.payload["verify"]:
            from ._verify import verify

            read_only = job.session is not None and job.session.permission_mode == "read-only"
            tools = verify(app, job.workspace, plugin, read_only=read_only)
            add_revision(
                app, slot.place, slot.name, plugin.digest, tools, job.id, job.payload["gap"]
            )
        if _writes(job, plugin):
            app.ledger.put_blob(slot.content(MANIFEST) or b"")
            slot.write(plugin.files())
        _settle(job, slot, plugin)
        if job.session is not None:
            job.session.shared(Mounts).sync()
        revision = slot.history[plugin.digest]
        return {
            "ref": slot.ref,
            "digest": plugin.digest,
            "revision": revision["revision"],
            "tools": [tool["name"] for tool in revision["tools"]],
            **({} if job.session else {"notes": [_who_can_call(job, slot.key(plugin.digest))]}),
        }

    def undo(self, job: Job) -> None:
        slot, plugin = _unpack(job)
        if not _writes(job, plugin):
            raise OmdError("This only loaded a plugin. Unload it instead.")
        if stamp(slot)[1] != plugin.digest:
            raise Stale(f"{slot.folder} has changed since, and undoing would lose that change.")
        if manifest := job.payload["found"][0]:
            slot.write({MANIFEST: job.app.ledger.get_blob(manifest)})
        else:
            (slot.folder / MANIFEST).unlink()
            _clear(slot, plugin)
        _settle_undo(job, slot, plugin)

    def recover(self, job: Job) -> Recovered:
        slot, plugin = _unpack(job)
        now = stamp(slot)
        for draft in slot.folder.glob(".*.omd-tmp"):
            draft.unlink()
        if now[1] == plugin.digest and plugin.digest in slot.history:
            _settle(job, slot, plugin)
            return "new"
        if now != job.payload["found"]:
            return "partial"
        if not now[0]:
            _clear(slot, plugin)
        # With only the commit's event, an undo has restored the files but not yet the ledger.
        if len(changes_by(job)) == 1:
            _settle_undo(job, slot, plugin)
        job.app.decisions.withdraw(KIND, slot.key(plugin.digest))
        return "old"


def _who_can_call(job: Job, key: str) -> str:
    """A sentence on which sessions can call the plugin, for whoever approved it."""
    if job.payload.get("keep") or job.app.decisions.granted(KIND, key):
        return "Every session can call it until it is unloaded."
    if job.payload["audience"] != job.app.proposals.get(job.id).session:
        return f"`omd call` can call it in {job.workspace.folder}."
    return (
        "Only the session that proposed it can call it. Any other has to propose loading it, "
        'and answering "always" then gives it to every session.'
    )


def _writes(job: Job, plugin: Forged) -> bool:
    return bool(job.payload["found"][1] != plugin.digest)


def _clear(slot: Slot, plugin: Forged) -> None:
    with suppress(OSError):
        (slot.folder / plugin.source_file).unlink(missing_ok=True)
        slot.folder.rmdir()


def _settle(job: Job, slot: Slot, plugin: Forged) -> None:
    app, key = job.app, slot.key(plugin.digest)
    with app.ledger.transaction(sync=True):
        if slot.scope == "project":
            app.trust.pin(job.workspace, slot.definition(plugin))
        # Under "always" the grant is the only key, so that revoking it ends every use.
        if not app.decisions.granted(KIND, key):
            own = audience_of(job.session) if job.session else job.payload["audience"]
            give(app, EVERYONE if job.payload.get("keep") else own, key)
        if not changes_by(job) and (_writes(job, plugin) or is_unloaded(slot, plugin.digest)):
            previous = job.payload["previous"] if _writes(job, plugin) else ""
            _record_save(slot, plugin.digest, job, previous)


def _settle_undo(job: Job, slot: Slot, plugin: Forged) -> None:
    with job.app.ledger.transaction(sync=True):
        take_back(job.app, slot.key(plugin.digest))
        if slot.scope == "project":
            job.app.trust.unpin(job.workspace, slot.definition(plugin))
        if (restored := job.payload["found"][1]) in slot.history:
            _record_save(slot, restored, job, previous=plugin.digest)
        else:
            record_change(job, AssetRemoved(asset=slot.asset(plugin.digest)))
