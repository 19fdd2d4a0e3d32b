"""Showing, writing and undoing a rule. Each touches only its own line of the file."""

from pathlib import Path
from typing import Any

from omd_contracts.diffs import diff_block
from omd_contracts.evidence import AssetId, AssetRemoved, AssetSaved, project_of, record_change
from omd_contracts.rules import Rule, RuleChange, rules_in
from omd_core import (
    Block,
    Job,
    ProposalHandler,
    Recovered,
    Review,
    Stale,
    digest,
    structure,
    write_atomically,
)

from . import files
from .alike import closeness

_RELATED = 0.4
_READERS = {
    "project": "Every session in this project reads it, as do your team and other agents.",
    "user": "Every session in all your projects reads it.",
}


class RuleHandler(ProposalHandler):
    def review(self, job: Job) -> Review:
        change = structure(job.payload, RuleChange)
        before, after = files.read(Path(change.path)), files.after(job.app, job.workspace, change)
        verb = "Retire" if not change.text else "Revise" if change.replaces else "Add"
        effects = [
            f"Change {change.path}. {_READERS[change.scope]}",
            f"Its rules then take {files.size_of(after)} of {files.budget(job.app)} bytes.",
            *["A rule is advice, and nothing has checked that it is right."] * bool(change.text),
            *filter(None, [change.origin]),
        ]
        related = [
            f"Check that it agrees with: {line}"
            for line in files.lines_of(after)
            if line != change.text and closeness(line, change.text) >= _RELATED
        ]
        blocks = [diff_block("AGENTS.md", before, after)]
        blocks += [Block("Evidence", change.evidence)] * bool(change.evidence)
        title = f"{verb} a {change.scope} rule: {change.text or change.replaces}"
        return Review(title, tuple(effects), (*change.cautions, *related[:3]), tuple(blocks))

    def target(self, job: Job) -> str:
        change = structure(job.payload, RuleChange)
        return Rule(change.text or change.replaces, change.scope, Path(change.path)).ref

    def check(self, job: Job) -> None:
        files.after(job.app, job.workspace, structure(job.payload, RuleChange))

    def commit(self, job: Job) -> dict[str, Any]:
        change = structure(job.payload, RuleChange)
        path, after = Path(change.path), files.after(job.app, job.workspace, change)
        before = job.app.ledger.put_blob(files.read(path)) if path.exists() else ""
        _write(job, change, after)
        _record(job, change, change.replaces, change.text, undo=False)
        return {"ref": self.target(job), "path": path, "before": before, "after": digest(after)}

    def undo(self, job: Job) -> None:
        change = structure(job.payload, RuleChange)
        path, before = Path(change.path), job.result.get("before")
        now = files.read(path)
        if digest(now) == job.result.get("after"):
            text = job.app.ledger.get_blob(before).decode() if before else ""
        elif change.text and change.text not in rules_in(now):
            raise Stale(f"{path} no longer has this rule as it was approved.")
        else:
            text = files.exchanged(now, change.text, change.replaces)
        if text or before:
            _write(job, change, text)
        else:
            path.unlink(missing_ok=True)
        _record(job, change, change.text, change.replaces, undo=True)

    def recover(self, job: Job) -> Recovered:
        change = structure(job.payload, RuleChange)
        lines = files.lines_of(files.read(Path(change.path)))
        is_new = change.text in lines if change.text else change.replaces not in lines
        return "new" if is_new else "old"


def _write(job: Job, change: RuleChange, text: str) -> None:
    below = job.workspace.root if change.scope == "project" else None
    write_atomically(Path(change.path), text, below=below)


def _record(job: Job, change: RuleChange, gone: str, now: str, *, undo: bool) -> None:
    project = project_of(job.workspace, change.scope)
    facts: dict[str, Any] = {"path": change.path, "undo": undo}

    def asset(text: str) -> AssetId:
        rule = Rule(text, change.scope, Path(change.path))
        return AssetId.of(project, rule.ref, rule.digest)

    if gone:
        record_change(job, AssetRemoved(asset=asset(gone), **facts))
    if now:
        size = len(now.encode())
        facts |= {"previous": gone and asset(gone).digest, "context_bytes": size}
        record_change(job, AssetSaved(asset=asset(now), revision=1, **facts))
