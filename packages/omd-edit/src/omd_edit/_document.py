"""A text file as anchored lines. Bytes outside an edit never change."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from omd_core import OmdError, digest, open_without_links

MAX_BYTES = 32 << 20
_ANCHOR = re.compile(r"\s*(\d{1,9}):([0-9a-fA-F]{8})(?:\|.*)?\s*", re.DOTALL)


def _bare(line: bytes) -> bytes:
    return line.rstrip(b"\r\n")


def _ending(line: bytes) -> bytes:
    return line[len(_bare(line)) :]


class Document:
    def __init__(self, content: bytes) -> None:
        self._bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        self.lines = content[len(self._bom) :].splitlines(keepends=True)

    @classmethod
    def read(cls, path: Path) -> "Document":
        """``path`` is a real path, which the caller has judged readable."""
        if not path.is_file():
            raise OmdError(f"{path} is not a file.")
        if path.stat().st_size > MAX_BYTES:
            raise OmdError(f"{path} is larger than {MAX_BYTES >> 20} MiB.")
        try:
            with open_without_links(path) as file:
                content = file.read()
        except OSError as error:
            raise OmdError(f"{path}: {error.strerror}") from None
        try:
            if "\0" in content.decode():
                raise OmdError(f"{path} is not UTF-8 text: it holds a NUL byte.")
        except UnicodeDecodeError as error:
            raise OmdError(f"{path} is not UTF-8 text (byte {error.start}).") from None
        return cls(content)

    @property
    def content(self) -> bytes:
        return self._bom + b"".join(self.lines)

    def anchor(self, number: int) -> str:
        return f"{number}:{digest(_bare(self.lines[number - 1]))[:8]}"

    def rows(self, first: int, last: int, budget: int) -> list[str]:
        """``LINE:HASH|text`` for as many of these lines as fit in ``budget`` bytes."""
        rows: list[str] = []
        for number in range(first, min(last, len(self.lines)) + 1):
            text = _bare(self.lines[number - 1])
            if len(text) + 20 > budget:
                cut = f"{text[:2000].decode(errors='ignore')} [line cut]"
                return rows or [f"{self.anchor(number)}|{cut}"]
            rows.append(f"{self.anchor(number)}|{text.decode()}")
            budget -= len(text) + 20
        return rows

    def line_at(self, anchor: str) -> int:
        """The line that an anchor names, if that line is still as it was read."""
        match = _ANCHOR.fullmatch(anchor)
        if match is None:
            raise OmdError(f"{anchor!r} is not an anchor such as 12:9f86d081.")
        number = int(match[1])
        if not 1 <= number <= len(self.lines):
            raise OmdError(f"The anchor {anchor} is stale: the file has {len(self.lines)} lines.")
        if self.anchor(number) != f"{number}:{match[2].lower()}":
            raise OmdError(f"The anchor {anchor} is stale: that line changed. Read it again.")
        return number

    def splice(self, after: int, count: int, text: str) -> int:
        """Put ``text`` in place of ``count`` lines after line ``after``; count its lines."""
        new: Sequence[bytes] = text.encode().splitlines()
        ending = self._ending_near(after + bool(count))
        unterminated = bool(self.lines) and not _ending(self.lines[-1])
        if unterminated:
            self.lines[-1] += ending
        self.lines[after : after + count] = [line + ending for line in new]
        # An empty last line exists only through its ending.
        if unterminated and self.lines and _bare(self.lines[-1]):
            self.lines[-1] = _bare(self.lines[-1])
        return len(new)

    def _ending_near(self, number: int) -> bytes:
        if self.lines and (own := _ending(self.lines[max(number, 1) - 1])):
            return own
        endings = Counter(filter(None, map(_ending, self.lines)))
        return endings.most_common(1)[0][0] if endings else b"\n"
