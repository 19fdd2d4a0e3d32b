"""Text as unit vectors, through an ONNX sentence model."""

import os
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Tokenizer, Truncation

from ._vector_cache import VectorCache, Vectors
from ._words import NOT_LATIN, is_latin

# Unless this is set before it loads, ONNX Runtime reports its use to its vendor.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # type: ignore[import-untyped]

if TYPE_CHECKING:
    from ._model import ModelFiles

Wordings = tuple[str, ...]
"""Ways to say one thing. Its vector is their mean, so one that is repeated weighs more."""

_MAX_TOKENS = 128
_SAVED_TOGETHER = 64


def unit(vector: Vectors) -> Vectors:
    length = np.linalg.norm(vector)
    return vector / length if length else vector


class Encoder:
    """Turns text into vectors. Text that the model cannot read gets the zero vector."""

    def __init__(self, files: "ModelFiles", cache_folder: Path) -> None:
        identity = files.verify()
        self.english_only = files.name == "english"
        tokenizer = Tokenizer.from_file(files.tokenizer)
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._network = onnxruntime.InferenceSession(
            str(files.weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._network.get_inputs()]
        self.width = len(self._run("width"))
        self._cache = VectorCache(cache_folder / f"vectors-1-{identity[:16]}.db", self.width)
        self._indexer = ThreadPoolExecutor(1, "omd-indexing")
        self._workers = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "omd-encoding")
        self._closed = threading.Event()
        # One search asks for its query's vector to rank, then again to find its gap.
        self.encode = lru_cache(maxsize=2)(self._encode)

    def reads(self, text: str) -> bool:
        """Whether every word of the text is in a script that the model knows."""
        return not self.english_only or is_latin(text)

    def _encode(self, text: str) -> Vectors:
        # To an English model all Chinese looks alike, so any of it would match any other.
        text = NOT_LATIN.sub(" ", text) if self.english_only else text
        if not any(character.isalpha() for character in text):
            return np.zeros(self.width, np.float32)
        return self._run(text.encode("utf-8", "replace").decode())

    def _run(self, text: str) -> Vectors:
        # One text at a time: in a quantised batch a vector depends on its neighbours.
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        tokens = self._network.run(None, {name: known[name] for name in self._inputs})[0][0]
        return unit(tokens.mean(axis=0, dtype=np.float32))

    def cached(self, items: Sequence[Wordings]) -> tuple[Vectors, list[int]]:
        """A row for each item, and the positions of those still to be computed."""
        return self._cache.read(["\n".join(item) for item in items])

    def vectors(self, items: Sequence[Wordings]) -> Vectors:
        """A row for each item, computing and keeping what the cache lacks."""
        matrix, missing = self.cached(items)
        self._fill(matrix, items, missing)
        return matrix

    def fill_later(
        self, matrix: Vectors, items: Sequence[Wordings], missing: list[int]
    ) -> Future[None]:
        return self._indexer.submit(self._fill, matrix, items, missing)

    def _fill(self, matrix: Vectors, items: Sequence[Wordings], missing: list[int]) -> None:
        for start in range(0, len(missing), _SAVED_TOGETHER):
            if self._closed.is_set():
                return
            rows = missing[start : start + _SAVED_TOGETHER]
            keys = ["\n".join(items[row]) for row in rows]
            found, absent = self._cache.read(keys)
            computed = self._workers.map(self._mean, (items[rows[at]] for at in absent))
            for at, vector in zip(absent, computed, strict=True):
                found[at] = vector
            matrix[rows] = self._cache.write(keys, found)

    def _mean(self, item: Wordings) -> Vectors:
        return unit(np.sum([self._encode(text) * n for text, n in Counter(item).items()], axis=0))

    def close(self) -> None:
        self._closed.set()
        self._indexer.shutdown()
        self._workers.shutdown()
        self._cache.close()
