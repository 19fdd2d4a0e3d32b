"""Cuts a page down to its article.

trafilatura only says which text belongs to the article. The page's own elements are kept, since
its Markdown drops formulas, renumbers lists and runs words together.
"""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from itertools import takewhile

from lxml import etree
from lxml.html import HtmlElement

from ._blocks import INLINE, Block, blocks_of
from ._notation import write_numbers

_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_IS_IN_LIST = etree.XPath("(self::li or parent::li) and not(ancestor::aside or ancestor::nav)")
_IS_CAPTION = etree.XPath("boolean(ancestor-or-self::figcaption)")
_WORD = re.compile(r"\w+")
_SHORTEST_ARTICLE = 250  # Characters of prose.
_SHORTEST_UNMARKED_ARTICLE = 1500
_PROSE_SHARE = 0.7  # Of the text outside links, on a page that does not say it is an article.
_MATCHING_SHARE = 0.6  # Of a block's runs of three words.
_CONTAINED_SHARE = 0.8  # Of the extracted prose, which one element must hold.
_QUICK_SHARE = 0.4  # Of the page's paragraphs. With less, the slower extractors are asked too.


def reads_like_an_article(region: HtmlElement) -> bool:
    """Whether the region is mostly long paragraphs."""
    blocks = [block for block in blocks_of(region) if not block.is_link]
    prose = sum(block.size for block in blocks if block.is_prose)
    is_long = _paragraphs(blocks) > _SHORTEST_UNMARKED_ARTICLE
    return is_long and prose > _PROSE_SHARE * sum(block.size for block in blocks)


def cut_to_article(page: HtmlElement, body: HtmlElement) -> bool:
    """Remove from ``body`` all but the article. With none, or code outside it, change nothing."""
    import trafilatura  # Takes longer to import than a manual's page takes to convert.

    blocks, kept = blocks_of(body), set[Block]()
    for fast in (True, False):
        text = trafilatura.extract(deepcopy(page), include_comments=False, fast=fast)
        kept.update(_Extraction(blocks, text or "").article())
        size = sum(block.size for block in kept if block.is_prose)
        if size > _paragraphs(blocks) * _QUICK_SHARE:
            break
    kept.update(_set_alike(blocks, kept))
    if size < _SHORTEST_ARTICLE or any(b.element.tag == "pre" and b not in kept for b in blocks):
        return False
    _remove_others(body, blocks, kept)
    return True


def _set_alike(blocks: list[Block], kept: set[Block]) -> Iterator[Block]:
    """New text in the same markup as the article's: the extractor often stops at a section."""
    settings = {block.setting for block in kept if block.element.tag != "h1"}
    settings = {each for each in settings if not any("comment" in (name or "") for _, name in each)}
    said = {block.text for block in kept}
    for block in blocks:
        is_text = block.is_prose or (block.element.tag not in ("p", "div") and not block.is_link)
        if is_text and block.setting in settings and block.text not in said:
            said.add(block.text)
            yield block


def _paragraphs(blocks: list[Block]) -> int:
    return sum(b.size for b in blocks if b.is_prose and b.element.tag in ("p", "div", "td"))


class _Extraction:
    """The blocks whose words are in an extracted text. ``core`` is their prose, less copies."""

    def __init__(self, blocks: list[Block], text: str) -> None:
        self.blocks, self.found, self.core = blocks, set[Block](), set[Block]()
        lines = {tuple(_WORD.findall(line)) for line in re.split(r"[\n|]", text)} - {()}
        left = Counter(_runs(_WORD.findall(text)))
        # Pages hide further copies of an article, for printing or sharing. Paragraphs count first.
        for block in sorted(blocks, key=lambda block: block.element.tag != "p"):
            words = _WORD.findall(block.text)
            runs = [run for run in _runs(words) if run in left] if len(words) > 3 else []
            if tuple(words) in lines or len(runs) > _MATCHING_SHARE * max(1, len(words) - 2):
                self.found.add(block)
                used_up = sum(left[run] <= 0 for run in runs)
                if block.is_prose and used_up <= _MATCHING_SHARE * len(runs):
                    self.core.add(block)
                    left.subtract(runs)
        self._parents = Counter(block.element.getparent() for block in self.core)

    def article(self) -> Iterator[Block]:
        """The title, what was found in and next to the story, and what was missed within it."""
        if not self.core:
            return
        blocks, inside = self.blocks, set(self._container().iter())
        yield from [b for b in blocks if b.element.tag == "h1" and b in self.found][:1]
        places = [at for at, block in enumerate(blocks) if block.element in inside]
        written = [at for at in places if blocks[at] in self.core]
        first = self._reach(range(written[0], -1, -1))
        last = self._reach(range(written[-1], len(blocks)))
        for at in range(min(first, places[0]), max(last, places[-1]) + 1):
            if self._belongs(at, within=first < at < last):
                yield blocks[at]

    def _container(self) -> HtmlElement:
        """The innermost element with most of the prose, or one around it with prose of its own."""
        held = Counter[HtmlElement]()
        for block in self.core:
            for element in block.element.iterancestors():
                held[element] += block.size
        enough = _CONTAINED_SHARE * sum(block.size for block in self.core)
        holders = [element for element, size in held.items() if size >= enough]
        holders.sort(key=lambda element: len(list(element.iterancestors())))
        return next((element for element in holders if self._parents[element] > 1), holders[-1])

    def _reach(self, onward: range) -> int:
        """The furthest prose that follows on with nothing but extracted text between."""
        blocks = self.blocks
        unbroken = takewhile(lambda at: blocks[at] in self.found and not blocks[at].is_link, onward)
        return [at for at in unbroken if blocks[at] in self.core or blocks[at].is_whole][-1]

    def _is_beside_prose(self, element: HtmlElement) -> bool:
        """Whether a paragraph, or an item's list, is in an element with the article's prose."""
        holder = element.getparent() if element.tag == "li" else element
        return (
            element.tag in ("p", "li")
            and holder is not None
            and self._parents[holder.getparent()] > 1
        )

    def _belongs(self, at: int, *, within: bool) -> bool:
        block = self.blocks[at]
        tag, found = block.element.tag, block in self.found
        if tag == "textarea":  # It holds a copy to paste elsewhere.
            return False
        if block.is_formula and not block.is_link:
            return True
        if block.is_whole:
            return found or tag == "pre" or (within and not block.is_link)
        if block.is_link:
            return found and (within or self._is_beside_prose(block.element))
        if found:
            is_copy = block.is_prose and block not in self.core
            return (
                not is_copy or within or (tag == "p" and block.element.getparent() in self._parents)
            )
        if _IS_CAPTION(block.element):
            return False
        if within and _IS_IN_LIST(block.element):
            return True
        if tag in _HEADINGS:
            return within and self.blocks[at + 1] in self.found
        is_bare = block.element in self._parents or (tag == "div" and not block.element.attrib)
        return within and block.is_prose and (tag in ("p", "dd") or is_bare)


def _runs(words: list[str]) -> Iterator[tuple[str, str, str]]:
    return zip(words, words[1:], words[2:], strict=False)


def _remove_others(body: HtmlElement, blocks: list[Block], kept: set[Block]) -> None:
    needed = {body}
    for block in kept:
        parts = block.element.iter() if block.is_whole else block.element.iter("br")
        for element in (*parts, *(owner for owner, _ in block.places)):
            needed.update((element, *takewhile(lambda e: e not in needed, element.iterancestors())))
    for block in set(blocks) - kept:
        for owner, part in block.places:
            setattr(owner, part, None)
    for ordered in body.findall(".//ol"):
        if ordered in needed and not needed.issuperset(ordered.findall("li")):
            write_numbers(ordered)
    for element in [child for parent in needed for child in parent if child not in needed]:
        if element.tag not in INLINE or element.text_content():  # It kept two words apart.
            element.tail = f" {element.tail or ''}"
        element.tag = "img"  # Removing them one by one would copy the text around them each time.
    etree.strip_elements(body, "img", with_tail=False)
