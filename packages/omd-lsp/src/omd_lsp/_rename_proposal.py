"""How a planned rename is shown, written and undone."""

from collections.abc import Mapping
from typing import Any

from omd_core import Block, Job, ProposalHandler, Recovered, Review

from ._diffs import diffs
from ._journal import Journal, count, refuse_if_read_only


class RenameHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        journal = _journal(job)
        edits = sum(len(change.edits) for change in journal.changes)
        effects = [f"Makes {count(edits, 'edit')} in {count(len(journal.changes), 'file')}."]
        if not job.payload["remaining"]:
            effects.append("The old name occurs nowhere else in the files searched.")
        if job.payload["ignored"]:
            effects.append(f"Not searched, as .gitignore names them: {job.payload['ignored']}")
        if job.payload.get("denied"):
            effects.append("Files that a rule denies reading were not searched.")
        remaining = (
            Block(group["label"], "\n".join(group["lines"])) for group in job.payload["remaining"]
        )
        blocks = (*diffs(journal, journal.changes, "new"), *remaining)
        return Review(journal.title, tuple(effects), tuple(job.payload["warnings"]), blocks)

    def check(self, job: Job) -> None:
        refuse_if_read_only(job.session)
        _journal(job).require("old")

    def commit(self, job: Job) -> Mapping[str, Any]:
        from ._diagnostics import DiagnosticsWatch

        journal = _journal(job)
        paths = [change.path for change in journal.changes]
        watch = DiagnosticsWatch(job, [*job.payload["suspects"], *paths])
        journal.switch("new")
        return {"files": len(paths), **watch.report()}

    def undo(self, job: Job) -> None:
        journal = _journal(job)
        journal.require("new")
        journal.switch("old")

    def recover(self, job: Job) -> Recovered:
        journal = _journal(job)
        journal.remove_drafts()
        old, new = journal.on_side("old"), journal.on_side("new")
        whole = len(journal.changes) in (len(old), len(new))
        # Without a journal on disk the crash came before the first write or after the last.
        if whole or not journal.is_stored():
            journal.discard()
            return "new" if new else "old"
        return "partial"


def _journal(job: Job) -> Journal:
    return Journal.from_data(job.app, job.id, job.payload)
