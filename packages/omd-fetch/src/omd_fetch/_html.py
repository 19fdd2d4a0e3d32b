"""HTML as Markdown.

An article extractor guesses which paragraphs matter. That suits news and mangles manuals, so
it is used only for prose. Other pages keep everything within their main landmark.
"""

import re
from collections.abc import Iterable
from copy import deepcopy

from lxml.html import HtmlElement

from ._dom import main_region, parse, text_length, to_markdown

_ARTICLE_MARKS = (
    "//meta[@property='og:type' or @name='og:type'][contains(@content, 'rticle')]"
    " | //meta[starts-with(@property, 'article:')]"
    " | //*[contains(@itemtype, 'Article') or contains(@itemtype, 'BlogPosting')]"
    """ | /html/script[contains(., 'Article"') or contains(., 'BlogPosting"')]"""
)
_MANUAL_GENERATORS = re.compile(
    "sphinx|docutils|mkdocs|docusaurus|vitepress|starlight|rustdoc|doxygen|javadoc|docbook|"
    "makeinfo|texi2|antora|asciidoctor|gitbook|mintlify|docfx",
    re.IGNORECASE,
)
_LONGEST_ARTICLE = 200_000  # Characters. Longer pages are books or specifications.
_LINK_TARGET = re.compile(r"\]\(<?http[^)\s]*\)")


def convert_html(source: bytes, url: str, *, whole: bool = False) -> tuple[str, str]:
    """Markdown for a UTF-8 page, and a note if that is less than half of the page's text."""
    page, body = parse(source, url)
    everything = text_length(body)
    if not everything:
        return "", "The page has no text; it may need JavaScript. raw=true gives its source."
    if whole:
        return to_markdown(body), ""
    region = main_region(deepcopy(body))
    text, kept = "", text_length(region)
    if kept < _LONGEST_ARTICLE and not _is_manual(page, region):
        article = _article(page)
        length = _length(article)
        if length >= kept * 0.6 or (length > 250 and page.xpath(_ARTICLE_MARKS)):
            text, kept = article, length
    text = text or to_markdown(region)
    if kept * 2 >= everything:
        return text, ""
    share = f"{kept / everything:.0%} of the page's text"
    return text, f"This is the main content, {share}; whole_page=true gives all of it."


def _is_manual(page: HtmlElement, region: HtmlElement) -> bool:
    generators: Iterable[str] = page.xpath("//meta[@name='generator']/@content")
    if any(map(_MANUAL_GENERATORS.search, generators)) or region.xpath(".//pre[normalize-space()]"):
        return True
    if page.xpath(_ARTICLE_MARKS):
        return False
    is_index = sum(map(text_length, region.iter("a"))) > 0.8 * text_length(region)
    return is_index or bool(region.xpath("(.//code)[1] | (.//th)[1]"))


def _article(page: HtmlElement) -> str:
    import trafilatura  # Takes longer to import than a manual's page takes to convert.

    return (
        trafilatura.extract(
            page, output_format="markdown", include_links=True, include_comments=False, fast=True
        )
        or ""
    )


def _length(markdown: str) -> int:
    return len("".join(_LINK_TARGET.sub("", markdown).split()))
