"""Which gap a query belongs to, and which gaps a capability answers by its meaning."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from omd_contracts.evidence import Gap
from omd_core import App

from ._gaps import Gaps
from ._meaning_index import similarity
from ._model import Model
from ._ranking import wordings
from ._vector_cache import Vectors
from ._words import terms

_SAME_MEANING = 0.7
_SAME_WORDS = 0.6
# Well above the floor for a hit: a gap closed by mistake hides a real need.
_ANSWERS = 0.45


class GapMatcher:
    def __init__(self, app: App) -> None:
        self._gaps, self._model = app.shared(Gaps), app.shared(Model)
        self._lock = threading.Lock()
        self._known: list[Gap] = []
        self._sizes: list[int] = []
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._vectors: Vectors | None = None

    def similar(self, project: str, query: str) -> str:
        """The id of the project's open or closed gap that means the same as this query, or ""."""
        with self._lock:
            self._read_new_gaps()
            alike = (self._known[at].id for at in self._alike(query))
            return next((gap for gap in alike if self._gaps.is_in(project, gap)), "")

    def _alike(self, query: str) -> Iterator[int]:
        """Positions of known gaps, best first: those with the same words, then the same meaning."""
        words = set(terms(query))
        shared = Counter(at for term in words for at in self._holders.get(term, ()))
        overlaps = {at: n / (len(words) + self._sizes[at] - n) for at, n in shared.items()}
        close = (at for at, overlap in overlaps.items() if overlap >= _SAME_WORDS)
        yield from sorted(close, key=lambda at: -overlaps[at])
        encoder = self._model.loaded
        if encoder and self._vectors is not None and encoder.reads(query):
            cosines = similarity(self._vectors, encoder.encode(query))
            near = np.flatnonzero(cosines >= _SAME_MEANING).tolist()
            yield from sorted(near, key=lambda at: -cosines[at])

    def _read_new_gaps(self) -> None:
        for gap in self._gaps.after(self._known[-1].number if self._known else 0):
            words = set(terms(gap.query))
            for term in words:
                self._holders[term].append(len(self._known))
            self._known.append(gap)
            self._sizes.append(len(words))
        done = 0 if self._vectors is None else len(self._vectors)
        if self._model.loaded and done < len(self._known):
            new = self._vectors_of(self._known[done:])
            self._vectors = new if self._vectors is None else np.concatenate([self._vectors, new])

    def _vectors_of(self, gaps: list[Gap]) -> Vectors:
        """The gaps' vectors. A query that the model cannot read in full gets the zero vector."""
        encoder = self._model.loaded
        assert encoder is not None
        return encoder.vectors([(gap.query if encoder.reads(gap.query) else "",) for gap in gaps])

    def close_answered(self) -> None:
        """Close the gaps that something used since they were last seen would answer."""
        uses = self._gaps.noted_uses()
        if not uses or not (encoder := self._model.load()):
            return
        gaps = {project: self._gaps.open(project) for project in {use.project for use in uses}}
        queries = {project: self._vectors_of(found) for project, found in gaps.items()}
        described = encoder.vectors([wordings(use.name, use.summary) for use in uses])
        for use, vector in zip(uses, described, strict=True):
            cosines = similarity(queries[use.project], vector)
            for gap, cosine in zip(gaps[use.project], cosines, strict=True):
                if cosine >= _ANSWERS and use.at > gap.last_seen:
                    self._gaps.close(gap.id, use.ref, use.content)
            self._gaps.drop_use(use)
