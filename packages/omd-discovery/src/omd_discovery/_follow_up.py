"""What happens after a search: a hit that is used teaches it, and a use can close a gap.

This runs after every tool call, so it loads no model.
"""

import json
import time

from omd_contracts.capabilities import Capability
from omd_contracts.session_events import CommandRun, SkillLoaded, TurnEnded
from omd_core import App, Session, SessionEnded, ToolFinished

from ._catalog import listing
from ._gaps import Gaps, content_of, project_of
from ._lessons import PastQueries
from ._model import Model
from ._tables import tables

_WAIT_SECONDS = 1800
_WAIT_CALLS = 12
# A tool that needs no activation is used at once. A later call is not due to the search.
_WAIT_CALLS_IF_READY = 2
_WAITING_SEARCHES = 8
_WORDS_THAT_ANSWER = 0.75


def observe(
    session: Session, event: ToolFinished | SkillLoaded | CommandRun | TurnEnded | SessionEnded
) -> None:
    if isinstance(event, TurnEnded | SessionEnded):
        if (gaps := session.app.shared(Gaps)).newest_open():
            gaps.close_built_for()
        if isinstance(event, SessionEnded) and session.host.keeps_sessions:
            session.app.shared(FollowUp).give_up(session)
    elif (name := event.name) != "capability_search":
        kind = {ToolFinished: "tool", SkillLoaded: "skill", CommandRun: "command"}[type(event)]
        worked = not (isinstance(event, ToolFinished) and (event.is_error or event.exit_code))
        follow_up = session.app.shared(FollowUp)
        follow_up.saw(session, f"{kind}:{name}" if worked else "", is_call=kind == "tool")
        if worked:
            follow_up.close_gaps(session, f"{kind}:{name}")


def _signs_of_use(capability: Capability) -> list[str]:
    """The events, as ``kind:name``, that mean this capability was used."""
    signs = [f"tool:{capability.tool}"] if capability.tool else []
    if capability.kind in ("skill", "command"):
        signs.append(f"{capability.kind}:{capability.name}")
    return signs


def _conversation(session: Session) -> str:
    """The key that links a search to later uses: the session, or for ``omd call`` its folder."""
    return session.id if session.host.keeps_sessions else str(session.workspace.folder)


def _compared_uses(session: Session) -> dict[str, float]:
    return {}


class FollowUp:
    def __init__(self, app: App) -> None:
        self._app, self._ledger = app, tables(app)
        self._gaps, self._lessons = app.shared(Gaps), app.shared(PastQueries)

    def expect(self, session: Session, query: str, hits: list[Capability], gap: str) -> None:
        """Store a search so that a later use of a hit is credited to it, and to its ``gap``."""
        awaited: dict[str, tuple[str, str, int]] = {}
        for hit in hits:
            ready = hit.kind == "tool" and hit.status == "active"
            calls = _WAIT_CALLS_IF_READY if ready else _WAIT_CALLS
            for sign in _signs_of_use(hit):
                awaited.setdefault(sign, (hit.ref, content_of(hit), calls))
        row = (_conversation(session), time.time(), query, gap, json.dumps(awaited))
        with self._ledger.transaction() as db:
            db.execute("INSERT INTO discovery_searches VALUES (NULL, ?, ?, ?, ?, ?, 0)", row)
            self.give_up(session, keep=_WAITING_SEARCHES)

    def saw(self, session: Session, sign: str, *, is_call: bool) -> None:
        """Credit a use to the latest search that found it, and age the others."""
        sql = "SELECT * FROM discovery_searches WHERE conversation = ? ORDER BY id DESC"
        for search in self._ledger.query(sql, (_conversation(session),)):
            ref, content, calls = json.loads(search["hits"]).get(sign, ("", "", 0))
            stale = time.time() - search["at"] > _WAIT_SECONDS
            if search["calls"] < calls and not stale:
                self._lessons.add(ref, search["query"])
                self._gaps.close(search["gap"], ref, content)
                self._delete(search["id"])
                sign = ""
            elif stale or search["calls"] >= _WAIT_CALLS:
                self._gaps.add_weight(session, search["query"], search["gap"])
                self._delete(search["id"])
            elif is_call:
                update = "UPDATE discovery_searches SET calls = calls + 1 WHERE id = ?"
                self._ledger.execute(update, (search["id"],))

    def give_up(self, session: Session, keep: int = 0) -> None:
        """Count as unused all but the newest ``keep`` searches that still wait."""
        sql = """SELECT id, query, gap FROM discovery_searches WHERE conversation = ?
                 ORDER BY id DESC LIMIT -1 OFFSET ?"""
        for search in self._ledger.query(sql, (_conversation(session), keep)):
            self._gaps.add_weight(session, search["query"], search["gap"])
            self._delete(search["id"])

    def forget(self, session: Session) -> None:
        """Drop the last search, because the agent reported that none of its hits will do."""
        self._ledger.execute(
            """DELETE FROM discovery_searches
               WHERE id = (SELECT max(id) FROM discovery_searches WHERE conversation = ?)""",
            (_conversation(session),),
        )

    def _delete(self, search: int) -> None:
        self._ledger.execute("DELETE FROM discovery_searches WHERE id = ?", (search,))

    def close_gaps(self, session: Session, sign: str) -> None:
        """Close the open gaps that a used capability answers, though no search led to it."""
        newest, compared = self._gaps.newest_open(), session.shared(_compared_uses)
        if newest <= compared.get(sign, 0):
            return
        compared[sign] = newest
        from ._words import terms

        for capability in listing(session).by_ref.values():
            if sign in _signs_of_use(capability):
                use = self._gaps.note_use(project_of(session), capability)
                described = set(terms(f"{use.name} {use.summary}"))
                for gap in self._gaps.open(use.project):
                    wanted = set(terms(gap.query))
                    if len(wanted & described) >= _WORDS_THAT_ANSWER * len(wanted):
                        self._gaps.close(gap.id, use.ref, use.content)
        if self._app.shared(Model).loaded:
            from ._gap_matching import GapMatcher

            self._app.shared(GapMatcher).close_answered()
