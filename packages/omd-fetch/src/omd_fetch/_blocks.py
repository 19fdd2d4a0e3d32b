"""A page's text, grouped by the blocks that a reader sees."""

import re
from itertools import islice
from typing import Any

import attrs
from lxml.html import HtmlElement, defs

from ._tables import holds_data

INLINE = defs.phrase_tags | defs.font_style_tags | defs.special_inline_tags
INLINE |= {"bdi", "data", "mark", "nobr", "rb", "rp", "rt", "ruby", "time", "wbr"}
_TEX_OPENINGS = ("\\(", "\\[", "$$", "\\begin{")
_ADDRESS = re.compile(r"\s*https?://\S+\s*")
_SHORTEST_PROSE = 80  # Characters.


@attrs.define(eq=False)
class Block:
    """An element's text without that of the blocks in it. Code, or a table, ``is_whole``.

    ``places`` are the attributes that hold the text. ``linked`` of its ``size`` is in links.
    """

    element: HtmlElement
    is_whole: bool
    pieces: list[str] = attrs.Factory(list)
    places: list[tuple[HtmlElement, str]] = attrs.Factory(list)
    size: int = 0
    linked: int = 0

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    @property
    def setting(self) -> tuple[tuple[object, str | None], ...]:
        """The tag and class of its element and of the two around that."""
        around = islice(self.element.iterancestors(), 2)
        return tuple((each.tag, each.get("class")) for each in (self.element, *around))

    @property
    def is_link(self) -> bool:
        return self.linked * 2 > self.size

    @property
    def is_prose(self) -> bool:
        return self.size >= _SHORTEST_PROSE and not self.is_link

    @property
    def is_formula(self) -> bool:
        has_mathml = self.is_whole and self.element.find(".//math") is not None
        return has_mathml or self.text.startswith(_TEX_OPENINGS)


def blocks_of(root: HtmlElement) -> list[Block]:
    """The blocks that have text, in the order of their first words."""
    known = {root: (Block(root, is_whole=False), False)}

    def locate(element: HtmlElement) -> tuple[Block, bool]:
        """The element's block, and whether it is in a link."""
        unknown = []
        while element not in known:
            unknown.append(element)
            element = element.getparent()  # type: ignore[assignment]
        block, in_link = known[element]
        for element in reversed(unknown):
            tag = element.tag
            is_custom_word = "-" in str(tag) and block.element.tag == "p"
            if not (tag in INLINE or is_custom_word or block.is_whole or tag == "math"):
                block = Block(element, tag == "pre" or (tag == "table" and holds_data(element)))
            block.is_whole |= tag == "math"
            in_link |= tag == "a"
            known[element] = block, in_link
        return block, in_link

    found, block = [], known[root][0]
    texts: list[Any] = root.xpath(".//text()")
    for text in texts:
        if not (size := len(text.strip())):
            block.pieces.append(" ")
            continue
        owner = text.getparent()
        block, in_link = locate(owner.getparent() if text.is_tail else owner)
        if not block.size:
            found.append(block)
        block.pieces.append(f" {text}" if owner.tag == "br" or owner.tag not in INLINE else text)
        block.places.append((owner, "tail" if text.is_tail else "text"))
        block.size += size
        block.linked += size * (in_link or bool(_ADDRESS.fullmatch(text)))
    return found
