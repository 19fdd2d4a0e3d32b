"""Puts OMD's English sentences into Chinese, by the patterns in ``chinese.toml``.

Reviews and results are stored in English, so they can only be translated as they are shown.
"""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path

import attrs

_SLOT = re.compile(r"\{(t?)\}")
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) +(?=[A-Z`/])|(?<=\n)")
_DEEPEST = 5


@attrs.frozen
class _Pattern:
    english: re.Pattern[str]
    slots: list[str]
    chinese: str

    def fill(self, text: str, depth: int) -> str:
        """The translation, or "" if the text does not fit."""
        if not (found := self.english.fullmatch(text)):
            return ""
        parts = zip(self.slots, found.groups(), strict=True)
        return self.chinese.format(
            *(in_chinese(part, depth + 1) if slot == "t" else part for slot, part in parts)
        )


def _compile(english: str, chinese: str) -> _Pattern:
    first, *rest = _SLOT.split(english)
    ends = list(map(re.escape, rest[1::2]))
    # Atomic groups keep the time linear in the length of the text.
    slots = [f"(?>(.+?){end})" for end in ends[:-1]] + [f"(.+){end}" for end in ends[-1:]]
    return _Pattern(re.compile(re.escape(first) + "".join(slots), re.DOTALL), rest[::2], chinese)


@cache
def _patterns(table: str) -> list[_Pattern]:
    """The narrowest come first: those that begin with fixed text, and the longer ones."""
    pairs = tomllib.loads(Path(__file__).with_name("chinese.toml").read_text("utf-8"))[table]
    order = sorted(pairs, key=lambda key: (key.startswith("{"), key.startswith("{}"), -len(key)))
    return [_compile(english, pairs[english]) for english in order]


def _fitted(table: str, text: str, depth: int) -> str:
    return next(filter(None, (each.fill(text, depth) for each in _patterns(table))), "")


@lru_cache(4096)
def in_chinese(text: str, depth: int = 0) -> str:
    """A sentence that fits no pattern stays as it is."""

    def translated(sentence: str) -> str:
        body = sentence.rstrip(".\n")
        chinese = _fitted("sentences", body, depth)
        return chinese + sentence[len(body) :].replace(".", "。") if chinese else sentence

    if depth > _DEEPEST:
        return text
    sentences = map(translated, _BETWEEN_SENTENCES.split(text))
    return _fitted("openings", text, depth) or re.sub(r"(?<=[。\n]) ", "", " ".join(sentences))
