"""Matching by meaning."""

from __future__ import annotations

from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._vector_cache import Vectors

if TYPE_CHECKING:
    from ._encoder import Encoder, Wordings

Mask = NDArray[np.bool_]

_SHORTLIST = 1024
_READ_WHOLE = 4096  # Up to here, picking and copying a shortlist takes longer than every cosine.
_DESCRIPTION_WEIGHT = 2


class _Taught(NamedTuple):
    """The entries that have past queries. ``starts`` says where each one's ``queries`` begin."""

    rows: NDArray[np.intp]
    blends: Vectors
    queries: Vectors
    starts: NDArray[np.intp]


class MeaningIndex:
    """Vectors that the cache lacks arrive in the background; until then they are zero."""

    def __init__(self, encoder: Encoder, entries: list[Wordings]) -> None:
        self._encoder = encoder
        self._vectors, missing = encoder.cached(entries)
        self.filling: Future[None] | None = None
        if missing:
            self.filling = encoder.fill_later(self._vectors, entries, missing)
        self._signs = _signs(self._vectors)
        self._taught: dict[int, Vectors] = {}
        self._stacked: _Taught | None = None

    def catch_up(self) -> bool:
        """Take in the vectors computed so far. True once there are no more to come."""
        if self.filling is not None:
            if self.filling.done():
                self.filling.result()
                self.filling = None
            self._signs, self._stacked = _signs(self._vectors), None
        return self.filling is None

    def teach(self, row: int, queries: list[str]) -> None:
        """Replace the past queries that count for an entry."""
        self._taught[row] = self._encoder.vectors([(query,) for query in queries])
        self._stacked = None

    def match(self, query: Vectors, allowed: Mask, share: Vectors) -> Vectors:
        """Each entry's cosine; zero for those of a large catalog that are plainly far away."""
        if len(allowed) <= _READ_WHOLE:
            return np.where(allowed, similarity(self._vectors, query), np.float32(0))
        rows = np.flatnonzero(allowed)
        if len(rows) > _SHORTLIST:
            # Counting differing signs reads a 32nd of the memory that cosines would.
            differing = np.bitwise_count(self._signs ^ _signs(query[None])).sum(0, np.uint16)
            distance = differing / np.float32(len(query)) - share / 10
            rows = rows[np.argpartition(distance[rows], _SHORTLIST)[:_SHORTLIST]]
        cosines = np.zeros(len(allowed), np.float32)
        cosines[rows] = similarity(self._vectors[rows], query)
        return cosines

    def match_past(self, query: Vectors) -> tuple[Vectors, Vectors]:
        """Two cosines for each entry that has past queries, and zeros for the others.

        The first is with its description and those queries blended, the second with the nearest.
        """
        blended, nearest = np.zeros((2, len(self._vectors)), np.float32)
        rows, blends, queries, starts = self._stacked = self._stacked or self._stack()
        blended[rows] = similarity(blends, query)
        nearest[rows] = np.maximum.reduceat(similarity(queries, query), starts)
        return blended, nearest

    def _stack(self) -> _Taught:
        rows, queries = np.array(list(self._taught)), np.concatenate(list(self._taught.values()))
        starts = np.cumsum([0, *map(len, self._taught.values())])[:-1]
        sums = self._vectors[rows] * _DESCRIPTION_WEIGHT + np.add.reduceat(queries, starts)
        lengths = np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-6)
        return _Taught(rows, sums / lengths, queries, starts)


def similarity(matrix: Vectors, vector: Vectors) -> Vectors:
    # A matrix product would wake a pool of threads, which costs more than it saves.
    cosines: Vectors = np.einsum("ij,j->i", matrix, vector)
    return cosines


def _signs(vectors: Vectors) -> NDArray[np.uint64]:
    rows, width = vectors.shape
    bits = np.zeros((rows, width + -width % 64), bool)
    bits[:, :width] = vectors > 0
    return np.ascontiguousarray(np.packbits(bits, axis=1).view(np.uint64).T)
