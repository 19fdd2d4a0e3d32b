"""The state of the whole loop as data, for the page, the report and ``omd status``."""

from itertools import islice
from pathlib import PurePath
from typing import Any

import attrs

from omd_contracts.evidence import Gap, list_gaps
from omd_core import Decision, Session, unstructure

from ._history import Revision
from ._optimizer import LISTED, Optimizer
from ._suggestion import Advice

Row = dict[str, Any]
_STATES = ("active", "unloaded", "absent", "elsewhere")
_CLOSED_GAPS = 5


@attrs.frozen
class Overview:
    """As seen from ``project``. ``gaps``, ``procedures`` and ``decisions`` hold the first fifty."""

    project: str
    advice: Advice
    open_gaps: int
    gaps: list[Row]
    closed_gaps: list[Row]
    procedures: list[Row]
    proposals: list[Row]
    assets: list[Row]
    decisions: list[Row]

    def as_data(self) -> Row:
        data = attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("advice"))
        return data | self.advice.as_data()


def overview(session: Session) -> Overview:
    app = session.app
    optimizer, gaps = Optimizer(app, session), list_gaps(session)
    built = {saved.gap: saved.asset.ref for saved in optimizer.saved_here}

    def gap_row(gap: Gap) -> Row:
        row = {"id": gap.id, "query": gap.query, "times": gap.count, "at": gap.last_seen}
        return row | {"answer": gap.closed_by or built.get(gap.id, "")}

    return Overview(
        project=str(session.workspace.root),
        advice=optimizer.advice(),
        open_gaps=len(gaps),
        gaps=[gap_row(gap) for gap in gaps[:LISTED]],
        closed_gaps=[gap_row(gap) for gap in list_gaps(session, closed=True)[:_CLOSED_GAPS]],
        procedures=[
            {"id": p.key, "command": p.text, "sessions": p.times, "recoveries": p.recoveries}
            for p in optimizer.procedures[:LISTED]
            if p.rank > 1
        ],
        proposals=[
            {"id": p.id, "kind": p.kind, "title": p.review.title, "at": p.created}
            for p in app.proposals.having("pending")
        ],
        assets=asset_rows(session, optimizer),
        decisions=unstructure(list(islice(app.events.read(Decision, newest_first=True), LISTED))),
    )


def asset_rows(session: Session, optimizer: Optimizer) -> list[Row]:
    """A row for each name in each project, led by the revision in force or else the last one."""
    groups: dict[tuple[str | None, str], list[Revision]] = {}
    for asset, revision in optimizer.history.revisions.items():
        groups.setdefault((asset.project, asset.ref), []).append(revision)
    in_force, rows = {(asset.project, asset.ref): asset for asset in optimizer.in_force}, []
    for (project, ref), known in groups.items():
        shown = known[-1]
        if current := in_force.get((project, ref)):
            state, shown = "active", optimizer.history.revisions.get(current, Revision(current))
        elif shown.asset.belongs_in(session.workspace):
            state = "unloaded" if shown.saved else "absent"
        else:
            state = "elsewhere"
        kind, name = shown.asset.kind, shown.asset.name
        name = name.rpartition("/")[2] if kind == "plugin" else name
        row: Row = {"ref": ref, "kind": kind, "name": name, "state": state, "project": project}
        row |= {"projects": [PurePath(project).name] if project else [], **_revision(shown)}
        row["other_revisions"] = [_revision(each) for each in reversed(known) if each is not shown]
        rows.append(row)
    return sorted(rows, key=lambda row: (_STATES.index(row["state"]), -row["uses"], row["ref"]))


def _revision(revision: Revision) -> Row:
    comparisons = [
        attrs.asdict(found) | {"id": found.comparison, "event": found.id, "text": found.figures}
        for found in sorted(revision.comparisons.values(), key=lambda found: -found.id)
    ]
    approved = [found for found in comparisons if found["suite_approved"]]
    ablations = [found for found in approved if found["mode"] == "ablate"]
    return {
        "digest": revision.asset.digest,
        "revision": revision.saved.revision if revision.saved else 0,
        "promoted": revision.promoted,
        "context_bytes": revision.saved.context_bytes if revision.saved else 0,
        "uses": revision.uses,
        "failures": revision.failures,
        "effect": next(iter(ablations or approved), None),
        "comparisons": comparisons,
    }
