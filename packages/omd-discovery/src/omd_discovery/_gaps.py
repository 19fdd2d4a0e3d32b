"""What was looked for and not found: the stored gaps, and the events that tell of them."""

import os
import time
from collections.abc import Iterable
from typing import Literal

import attrs

from omd_contracts.capabilities import Capability
from omd_contracts.evidence import AssetUsed, Gap, GapClosed, GapSeen
from omd_core import App, Session, digest, redact

from ._tables import tables

_WEIGHTS = {"no-hits": 1.0, "reported": 1.0, "unused": 0.25}
_IN_PROJECT = "project IN (?, x'')"


@attrs.frozen
class Use:
    """A capability that worked while gaps were open, and that may answer some of them."""

    ref: str
    name: str
    summary: str
    content: str
    at: float
    project: str


def project_of(session: Session) -> str:
    return str(session.workspace.repository)


def content_of(capability: Capability) -> str:
    return capability.digest or digest(capability.summary)


class Gaps:
    def __init__(self, app: App) -> None:
        self._ledger, self._events = tables(app), app.events

    def see(
        self, session: Session, query: str, reason: Literal["no-hits", "reported"], gap: str
    ) -> str:
        """Count evidence for ``gap``, reopening it if need be, or for a new one. Returns its id."""
        project = project_of(session)
        gap = gap or f"gap-{digest(ascii([project, query.casefold()]))[:10]}"
        values = {"id": gap, "query": query, "weight": _WEIGHTS[reason], "now": time.time()}
        with self._ledger.transaction() as db:
            db.execute(
                """INSERT INTO discovery_gaps
                   VALUES (NULL, :id, :query, 1, :weight, :now, :now, '', :project)
                   ON CONFLICT (id) DO UPDATE SET count = count + 1, weight = weight + :weight,
                   last_seen = :now, closed_by = '', project = :project""",
                values | {"project": os.fsencode(project)},
            )
            self._record_seen(session, gap, query, reason)
        return gap

    def add_weight(self, session: Session, query: str, gap: str) -> None:
        """Add weight to an open gap whose search hits went unused. This never opens a gap."""
        sql = "UPDATE discovery_gaps SET weight = weight + ? WHERE id = ? AND closed_by = ''"
        with self._ledger.transaction() as db:
            if db.execute(sql, (_WEIGHTS["unused"], gap)).rowcount:
                self._record_seen(session, gap, query, "unused")

    def _record_seen(
        self,
        session: Session,
        gap: str,
        query: str,
        reason: Literal["no-hits", "reported", "unused"],
    ) -> None:
        weight, root = _WEIGHTS[reason], session.root.id
        self._events.record(
            GapSeen(subject=gap, session=root, query=query, reason=reason, weight=weight)
        )

    def rule_out(self, gap: str, capabilities: Iterable[Capability]) -> None:
        """Keep these capabilities from closing the gap until their content changes."""
        rows = [(gap, capability.ref, content_of(capability)) for capability in capabilities]
        with self._ledger.transaction() as db:
            db.executemany("REPLACE INTO discovery_ruled_out VALUES (?, ?, ?)", rows)

    def close(self, gap: str, ref: str, content: str) -> None:
        sql = """UPDATE discovery_gaps SET closed_by = :ref WHERE id = :gap AND closed_by = ''
                 AND NOT EXISTS (SELECT 1 FROM discovery_ruled_out
                 WHERE gap = :gap AND ref = :ref AND content = :content)"""
        with self._ledger.transaction() as db:
            if db.execute(sql, {"gap": gap, "ref": ref, "content": content}).rowcount:
                self._events.record(GapClosed(subject=gap, ref=ref))

    def close_built_for(self) -> None:
        """Close each gap that an asset was built for, once that asset has worked."""
        with self._ledger.transaction() as db:
            (last,) = db.execute("SELECT event FROM discovery_progress").fetchone()
            for event in self._events.read(AssetUsed, after=last):
                if event.outcome == "ok" and event.gap:
                    for gap in self._select("id = ? AND last_seen < ?", event.gap, event.at):
                        self.close(gap.id, event.asset.ref, event.asset.digest)
                db.execute("UPDATE discovery_progress SET event = ?", (event.id,))

    def newest_open(self) -> float:
        """When an open gap was last seen; zero if none is open."""
        sql = "SELECT max(last_seen) FROM discovery_gaps WHERE closed_by = ''"
        return self._ledger.query(sql)[0][0] or 0.0

    def open(self, project: str) -> list[Gap]:
        condition = f"{_IN_PROJECT} AND closed_by = '' ORDER BY weight DESC, last_seen DESC"
        return self._select(condition, os.fsencode(project))

    def closed(self, project: str) -> list[Gap]:
        condition = f"{_IN_PROJECT} AND closed_by != '' ORDER BY last_seen DESC"
        return self._select(condition, os.fsencode(project))

    def is_in(self, project: str, gap: str) -> bool:
        return bool(self._select(f"{_IN_PROJECT} AND id = ?", os.fsencode(project), gap))

    def after(self, number: int) -> list[Gap]:
        return self._select("number > ? ORDER BY number", number)

    def _select(self, condition: str, *values: object) -> list[Gap]:
        rows = self._ledger.query(f"SELECT * FROM discovery_gaps WHERE {condition}", values)
        return [attrs.evolve(Gap(*row), project=os.fsdecode(row["project"])) for row in rows]

    def note_use(self, project: str, capability: Capability) -> Use:
        """Keep a use until a process that has the model can compare it with the open gaps."""
        summary = redact(capability.summary.encode("utf-8", "replace").decode())
        row = (capability.ref, capability.name, summary, content_of(capability), time.time())
        sql = "REPLACE INTO discovery_uses VALUES (?, ?, ?, ?, ?, ?)"
        self._ledger.execute(sql, (*row, os.fsencode(project)))
        return Use(*row, project)

    def noted_uses(self) -> list[Use]:
        rows = self._ledger.query("SELECT * FROM discovery_uses")
        return [attrs.evolve(Use(*row), project=os.fsdecode(row["project"])) for row in rows]

    def drop_use(self, use: Use) -> None:
        sql = "DELETE FROM discovery_uses WHERE ref = ? AND at = ?"
        self._ledger.execute(sql, (use.ref, use.at))
