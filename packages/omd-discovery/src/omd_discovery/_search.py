"""One search from start to end: list, rank, and keep the evidence."""

import threading
import time
from collections.abc import Collection
from concurrent.futures import wait

import attrs

from omd_contracts.capabilities import Capability
from omd_core import Call, OmdError, Session, UsageError, redact

from ._catalog import Listing, listing
from ._follow_up import FollowUp
from ._gap_matching import GapMatcher
from ._gaps import Gaps, project_of
from ._lessons import PastQueries
from ._model import Model
from ._ranking import Entry, Ranking, parameter_text
from ._words import may_be_english, terms

MAX_QUERY = 100_000
READ_OF_A_QUERY = 2000
PATIENCE_SECONDS = 10.0
_ASK_IN_ENGLISH = "Other languages match only word for word. Ask again in English."


@attrs.frozen
class Found:
    """``gap`` is the id of the gap that this search was recorded under, if any."""

    hits: list[tuple[Capability, float]]
    notes: list[str]
    gap: str = ""


def search(call: Call, query: str, kinds: Collection[str], limit: int) -> Found:
    session, (query, stored) = call.session, _typed_and_redacted(query)
    catalog, searcher = listing(session), session.root.shared(Searcher)
    with searcher.lock:
        ranking = searcher.ranking(catalog, call)
        unfinished = ranking.meaning is not None and not ranking.meaning.catch_up()
        best = ranking.best(query, kinds, limit)
        other_kinds = bool(kinds and not best and ranking.best(query, (), 1))
    hits = [(catalog.by_ref[ref], score) for ref, score in best]
    notes = catalog.notes
    if unfinished:
        notes.append("Indexing is under way, so some entries were matched by their words alone.")
    if other_kinds:
        notes.append("There are hits of other kinds.")
    if not (understood := _understands(ranking, query)):
        notes.append(_ASK_IN_ENGLISH)
    gap = ""
    if terms(stored):
        matcher = session.app.shared(GapMatcher)
        similar = matcher.similar(project_of(session), stored) if understood else ""
        if hits:
            session.app.shared(FollowUp).expect(session, stored, [hit for hit, _ in hits], similar)
        elif not notes:  # Only a search that saw everything shows that something is missing.
            gap = session.app.shared(Gaps).see(session, stored, "no-hits", similar)
    return Found(hits, notes, gap)


def report_gap(call: Call, query: str) -> str:
    """Record that nothing found for this query will do. Returns the gap's id."""
    session, app = call.session, call.app
    query, stored = _typed_and_redacted(query)
    if not terms(stored):
        raise OmdError("Say in query what is missing.")
    catalog, searcher = listing(session), session.root.shared(Searcher)
    with searcher.lock:
        ranking = searcher.ranking(catalog, call)
        shown = ranking.best(query, (), 50)
    if not _understands(ranking, query):
        raise OmdError(f"No gap was recorded. {_ASK_IN_ENGLISH}")
    gaps, similar = app.shared(Gaps), app.shared(GapMatcher).similar(project_of(session), stored)
    gap = gaps.see(session, stored, "reported", similar)
    gaps.rule_out(gap, [catalog.by_ref[ref] for ref, _ in shown])
    app.shared(FollowUp).forget(session)
    return gap


def _understands(ranking: Ranking, query: str) -> bool:
    multilingual = ranking.encoder is not None and not ranking.encoder.english_only
    return multilingual or may_be_english(query)


def _typed_and_redacted(query: str) -> tuple[str, str]:
    if len(query) > MAX_QUERY:
        raise UsageError(f"A query may have {MAX_QUERY:,} characters; this has {len(query):,}.")
    if not query.strip():
        raise UsageError("This needs a query: a few words on what you want to do.")
    text = query.encode("utf-8", "replace").decode()
    # Redacted before it is cut or respaced, either of which could disguise a secret.
    typed, redacted = (" ".join(each.split())[:READ_OF_A_QUERY] for each in (text, redact(text)))
    return typed, redacted


class Searcher:
    """A conversation's index, built again only when a name or a description changes."""

    def __init__(self, session: Session) -> None:
        self._app = session.app
        self.lock = threading.Lock()
        self._listing: Listing | None = None
        self._ranking = Ranking([], None)
        self._last_lesson = 0

    def ranking(self, catalog: Listing, call: Call) -> Ranking:
        encoder = self._app.shared(Model).load()
        if catalog is not self._listing or encoder is not self._ranking.encoder:
            entries = [
                Entry(c.ref, c.kind, c.name, c.summary, parameter_text(c.schema))
                for c in catalog.by_ref.values()
            ]
            if entries != self._ranking.entries or encoder is not self._ranking.encoder:
                self._ranking, self._last_lesson = Ranking(entries, encoder), 0
                self._wait_for_vectors(call)
            self._listing = catalog
        self._last_lesson, lessons = self._app.shared(PastQueries).since(self._last_lesson)
        for ref, queries in lessons.items():
            self._ranking.teach(ref, queries)
        self._app.shared(GapMatcher).close_answered()
        return self._ranking

    def _wait_for_vectors(self, call: Call) -> None:
        """Wait for indexing: briefly in a conversation, and to the end in a one-off command."""
        meaning, session = self._ranking.meaning, call.session
        if meaning is None or meaning.filling is None:
            return
        deadline = time.monotonic() + PATIENCE_SECONDS
        while wait([meaning.filling], 0.05).not_done and not call.cancelled.is_set():
            if time.monotonic() >= deadline:
                if session.host.keeps_sessions:
                    return
                session.notify(f"Indexing {len(self._ranking.entries):,} capabilities, once.")
                deadline = float("inf")
