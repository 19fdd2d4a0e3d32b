"""The state of the whole loop as data, for the page, the report and ``omd status``."""

from collections.abc import Mapping
from itertools import islice
from pathlib import PurePath
from typing import Any

import attrs

from omd_core import App, Session

from ._facts import EVERYWHERE, Asset, Gap, Revision
from ._optimizer import SHOWN, Optimizer
from ._standing import points
from ._suggestion import Suggestion

Row = dict[str, Any]
_LISTED = 50
_STATES = ("active", "elsewhere", "unloaded", "absent")


@attrs.frozen
class Overview:
    """``gaps``, ``procedures`` and ``decisions`` hold the first fifty."""

    suggestions: list[Suggestion]
    open_gaps: int
    gaps: list[Row]
    procedures: list[Row]
    proposals: list[Row]
    assets: list[Row]
    decisions: list[Row]

    def as_data(self) -> Row:
        suggestions = [found.as_data() for found in self.suggestions]
        return attrs.asdict(self, recurse=False) | {"suggestions": suggestions}


def overview(app: App, session: Session | None) -> Overview:
    optimizer = Optimizer(app, session)
    planner, view = optimizer.plan(), optimizer.view
    lessons = planner.lessons
    assets = [
        _asset(asset, view.digest_of(asset), lessons.revisions)
        for asset in lessons.assets
        if asset.digests
    ]
    assets.sort(key=lambda row: (_STATES.index(row["state"]), -row["uses"]))
    gaps = [
        {"id": g.key, "query": g.text, "times": g.times, "at": g.last_seen, "answer": g.answer}
        for g in planner.gaps[:_LISTED]
    ]
    procedures = [
        {"id": p.key, "command": p.text, "sessions": p.times, "recoveries": p.recoveries}
        for p in planner.procedures[:_LISTED]
        if p.demand > 1
    ]
    proposals = [
        {"id": p.id, "kind": p.kind, "title": p.review.title, "at": p.created}
        for p in view.pending()
    ]
    fields = ("action", "title", "proposal", "by", "via")
    decisions = [
        {"at": event.at} | {name: str(event.data.get(name, "")) for name in fields}
        for event in islice(view.events("decision", newest_first=True), _LISTED)
        if isinstance(event.data, Mapping)
    ]
    best, open_gaps = planner.suggestions()[:SHOWN], optimizer.policy.count(Gap)
    return Overview(best, open_gaps, gaps, procedures, proposals, assets, decisions)


def _asset(asset: Asset, current: str, revisions: Mapping[str, Revision]) -> Row:
    """The figures are those of the revision in force, or else of the last one."""
    known = [revisions[key] for key in asset.digests]
    shown = revisions.get(current, Revision(current)) if current else known[-1]
    projects = sorted({PurePath(place).name for place in asset.places if place != EVERYWHERE})
    if current:
        state = "active"
    elif asset.places or not shown.saved:
        state = "elsewhere" if projects else "absent"
    else:
        state = "unloaded"
    kind, _, name = asset.key.partition(":")
    head = {
        "ref": asset.key,
        "kind": kind,
        "name": name.rpartition("/")[2] if kind == "plugin" else name,
    }
    head |= {"state": state}
    earlier = [_revision(other) for other in reversed(known) if other is not shown]
    return head | _revision(shown) | {"projects": projects, "other_revisions": earlier}


def _revision(revision: Revision) -> Row:
    comparisons = [
        found | {"text": points(found)}
        for found in sorted(revision.comparisons.values(), key=lambda found: -found["event"])
    ]
    approved = [found for found in comparisons if found["suite_approved"]]
    ablations = [found for found in approved if found["mode"] == "ablate"]
    return {
        "digest": revision.key,
        "revision": revision.number,
        "promoted": bool(revision.promoted),
        "context_bytes": revision.context_bytes,
        "uses": revision.uses,
        "failures": revision.failures,
        "effect": next(iter(ablations or approved), None),
        "comparisons": comparisons,
    }
