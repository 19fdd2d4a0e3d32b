"""HTML as Markdown.

An article extractor guesses which paragraphs matter. That suits news, but elsewhere it drops
headings and links. A page is an article if two of three signs hold: it says so, it has no code,
and it is mostly long paragraphs. Any other keeps its whole main landmark.
"""

import re
from collections.abc import Iterable
from copy import deepcopy

from lxml.html import HtmlElement

from ._article import cut_to_article, reads_like_an_article
from ._dom import main_region, parse, resolve_links, text_length, to_markdown

_ARTICLE_MARKS = (
    "//meta[@property='og:type' or @name='og:type'][contains(@content, 'rticle')]"
    " | //meta[starts-with(@property, 'article:')]"
    " | //*[contains(@itemtype, 'Article') or contains(@itemtype, 'BlogPosting')]"
    " | //*[@itemprop='articleBody' or contains(@class, 'entry-content')"
    " or contains(@class, 'post-content') or contains(@class, 'article-body')]"
    """ | /html/script[contains(., 'Article"') or contains(., 'BlogPosting"')]"""
)
_MANUAL_GENERATORS = re.compile(
    "sphinx|docutils|mkdocs|docusaurus|vitepress|starlight|rustdoc|doxygen|javadoc|docbook|"
    "makeinfo|texi2|antora|asciidoctor|gitbook|mintlify|docfx",
    re.IGNORECASE,
)
_LONGEST_ARTICLE = 200_000  # Characters. Longer pages are books or specifications.


def convert_html(source: bytes, url: str, *, whole: bool = False) -> tuple[str, str]:
    """Markdown for a UTF-8 page, and a note if that is less than half of the page's text."""
    page, body = parse(source)
    everything = text_length(body)
    if not everything:
        return "", "The page has no text; it may need JavaScript. raw=true gives its source."
    if whole or (
        everything < _LONGEST_ARTICLE and _is_article(page, body) and cut_to_article(page, body)
    ):
        region = body
    else:
        region = main_region(body)
    kept = text_length(region)
    resolve_links(region, url)
    text = to_markdown(region)
    if kept * 2 >= everything:
        return text, ""
    share = f"{kept / everything:.0%} of the page's text"
    return text, f"This is the main content, {share}; whole_page=true gives all of it."


def _is_article(page: HtmlElement, body: HtmlElement) -> bool:
    generators: Iterable[str] = page.xpath("//meta[@name='generator']/@content")
    if any(map(_MANUAL_GENERATORS.search, generators)):
        return False
    signs = bool(page.xpath(_ARTICLE_MARKS)), not body.xpath(".//pre[normalize-space()]")
    return all(signs) or (any(signs) and reads_like_an_article(main_region(deepcopy(body))))
