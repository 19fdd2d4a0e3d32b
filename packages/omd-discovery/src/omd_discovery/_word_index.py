"""Matching by words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ._vector_cache import Vectors
from ._words import is_pair

_K1, _B = 1.2, 0.75
# Over half of a query's unknown character pairs straddle two words and mean nothing.
_UNKNOWN_PAIR_WEIGHT = 0.4


class Match(NamedTuple):
    """For each entry: the query's terms it holds, their share by rarity, and its BM25 score."""

    shared: Vectors
    share: Vectors
    strength: Vectors


class WordIndex:
    """BM25 postings, and beside them the words of past queries that led to each entry."""

    def __init__(self, entries: Iterable[list[str]]) -> None:
        rows, counts = defaultdict(list), defaultdict(list)
        sizes = []
        for row, words in enumerate(entries):
            sizes.append(len(words))
            for term, count in Counter(words).items():
                rows[term].append(row)
                counts[term].append(count)
        self._size = len(sizes)
        relative = np.array(sizes, np.float32) * (len(sizes) / max(1, sum(sizes)))
        self._damping = _K1 * (1 - _B + _B * relative)
        self._postings = {t: (np.array(rows[t]), np.array(counts[t], np.float32)) for t in rows}
        self._taught: defaultdict[str, set[int]] = defaultdict(set)
        self._taught_to: dict[int, set[str]] = {}

    def teach(self, row: int, words: set[str]) -> None:
        """Replace the words that count for an entry besides its own."""
        for term in self._taught_to.get(row, ()):
            self._taught[term].discard(row)
        for term in words:
            self._taught[term].add(row)
        self._taught_to[row] = words

    def match(self, query: list[str], *, taught: bool = False) -> Match:
        """With ``taught``, the words of an entry's past queries count as its own."""
        shared, share, strength = np.zeros((3, self._size), np.float32)
        whole = 0.0
        for term in dict.fromkeys(query):
            rows, counts = self._postings.get(term) or (np.empty(0, int), np.empty(0, np.float32))
            if taught and term in self._taught:
                more = np.setdiff1d(np.fromiter(self._taught[term], int), rows, assume_unique=True)
                rows, counts = np.append(rows, more), np.append(counts, np.ones(len(more)))
            holders = max(1, len(rows))
            rarity = math.log(1 + (self._size - holders + 0.5) / (holders + 0.5))
            whole += rarity * (_UNKNOWN_PAIR_WEIGHT if not len(rows) and is_pair(term) else 1)
            shared[rows] += 1
            share[rows] += rarity
            strength[rows] += rarity * counts * (_K1 + 1) / (counts + self._damping[rows])
        return Match(shared, share / (whole or 1), strength / (whole or 1))
