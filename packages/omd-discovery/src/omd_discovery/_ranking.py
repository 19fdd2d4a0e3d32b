"""Words and meaning fused into one order, and the floor that a hit must clear."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ._meaning_index import Mask, MeaningIndex
from ._vector_cache import Vectors
from ._word_index import WordIndex
from ._words import spoken, terms

if TYPE_CHECKING:
    from ._encoder import Encoder, Wordings

MAX_SUMMARY = 4096
_WORDS_WEIGHT = 0.3
_MEANING_FLOOR = 0.33
_WORDS_FLOOR = 0.3
_WORDS_THAT_SUFFICE = 0.6
# Each further word of a query dilutes its match, so past this many terms the floors sink.
_SHORT_QUERY = 4
# The floor sinks no lower. It also applies to an entry that shares several terms with the query.
_LOWEST_MEANING_FLOOR = 0.2
# Past queries lie nearer to any query than descriptions do. These amounts are taken off their
# match: the first at the floor, the second against the entries that have none.
_FLOOR_HANDICAP = 0.08
_RANK_HANDICAP = 0.28
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[\n。！？]")


class Entry(NamedTuple):
    """The fields of a capability that ranking reads. Its status is not among them."""

    ref: str
    kind: str
    name: str
    summary: str
    parameters: str = ""


def parameter_text(schema: object) -> str:
    """The names, descriptions and choices of a JSON Schema's top-level properties."""
    properties = schema.get("properties") if isinstance(schema, Mapping) else None
    parts = []
    for name, about in properties.items() if isinstance(properties, Mapping) else ():
        parts.append(f"{spoken(str(name))}:")
        if isinstance(about, Mapping):
            choices = about.get("enum")
            told = [about.get("description"), *(choices if isinstance(choices, list) else ())]
            parts += [text for text in told if isinstance(text, str)]
    return " ".join(parts)[:MAX_SUMMARY]


def wordings(name: str, summary: str, parameters: str = "") -> Wordings:
    """The texts to embed: the name with the first sentence, all the rest, and the name alone."""
    name, summary = spoken(name), summary[:MAX_SUMMARY].strip()
    opening = f"{name}: {_SENTENCE_END.split(summary, 1)[0]}"
    return *[opening, f"{summary} {parameters}".strip()] * 2, name


class Ranking:
    def __init__(self, entries: Sequence[Entry], encoder: Encoder | None) -> None:
        self.entries, self.encoder = entries, encoder
        self._rows = {entry.ref: row for row, entry in enumerate(entries)}
        self._kinds = np.array([entry.kind for entry in entries], str)
        self._named = defaultdict(list)
        for row, entry in enumerate(entries):
            self._named[_name_key(entry.name)].append(row)
        self._words = WordIndex(
            terms(e.name) * 2 + terms(f"{e.summary[:MAX_SUMMARY]} {e.parameters}") for e in entries
        )
        self._used = np.zeros(len(entries), bool)
        self.meaning: MeaningIndex | None = None
        if encoder is not None:
            texts = [wordings(e.name, e.summary, e.parameters) for e in entries]
            self.meaning = MeaningIndex(encoder, texts)

    def teach(self, ref: str, queries: list[str]) -> None:
        if (row := self._rows.get(ref)) is not None:
            self._used[row] = True
            self._words.teach(row, set(terms(" ".join(queries))))
            if self.meaning:
                self.meaning.teach(row, queries)

    def best(self, query: str, kinds: Collection[str], limit: int) -> list[tuple[str, float]]:
        """The refs that clear the floor, best first, with their scores."""
        if not self.entries:
            return []
        allowed = np.isin(self._kinds, list(kinds)) if kinds else np.ones(len(self.entries), bool)
        scores, learnt, clears = self._scores(query, allowed)
        # Entries with past uses trade places among themselves, so they bury no new one.
        used = np.flatnonzero(clears & allowed & self._used)
        scores[used[np.argsort(learnt[used])]] = np.sort(scores[used])
        named = [self._rows[query]] if query in self._rows else self._named.get(_name_key(query))
        if named:
            scores[named], clears[named] = max(1, scores.max() + 0.001), True
        rows = np.flatnonzero(clears & allowed)
        if len(rows) > limit:
            rows = rows[scores[rows] >= np.partition(scores[rows], -limit)[-limit]]
        rows = rows[np.argsort(-scores[rows], kind="stable")[:limit]]
        return [(self.entries[row].ref, round(float(scores[row]), 3)) for row in rows.tolist()]

    def _scores(self, query: str, allowed: Mask) -> tuple[Vectors, Vectors, Mask]:
        """Each entry's score, its score with all that it has learnt, and if it clears the floor."""
        words, any_used = terms(query), self._used.any()
        brevity = min(1, _SHORT_QUERY / max(1, len(set(words))))
        own = self._words.match(words)
        taught = self._words.match(words, taught=True) if any_used else own
        clears = taught.share >= _WORDS_FLOOR * brevity
        if not (self.encoder and self.meaning and (vector := self.encoder.encode(query)).any()):
            scores = np.maximum(own.strength, taught.strength - _RANK_HANDICAP)
            return scores, taught.strength, clears
        if self.meaning.filling is None and self.encoder.reads(query):
            clears = taught.share >= _WORDS_THAT_SUFFICE
        cosines = self.meaning.match(vector, allowed, own.share)
        blended, nearest = self.meaning.match_past(vector) if any_used else (cosines, cosines)
        closest = np.maximum(cosines, blended - _FLOOR_HANDICAP)
        floor = max(_LOWEST_MEANING_FLOOR, _MEANING_FLOOR * math.sqrt(brevity))
        clears |= (closest >= floor) | ((closest >= _LOWEST_MEANING_FLOOR) & (taught.shared > 1))
        scores = _fused(np.maximum(cosines, nearest - _RANK_HANDICAP), own.share)
        return scores, _fused(blended, taught.share), clears


def _fused(cosines: Vectors, share: Vectors) -> Vectors:
    return cosines * (1 - _WORDS_WEIGHT) + share * _WORDS_WEIGHT


def _name_key(name: str) -> str:
    return spoken(name).casefold() or name
