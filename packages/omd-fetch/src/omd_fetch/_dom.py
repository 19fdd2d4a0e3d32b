"""Parses a page, finds its main landmark and renders elements as Markdown."""

import re
from contextlib import suppress

import html_to_markdown
from ada_url import join_url
from lxml import etree
from lxml.html import HtmlElement, HTMLParser, tostring

from ._notation import spell_out, write_formulas, write_numbers
from ._tables import simplify_tables, with_line_breaks

_NEVER_SHOWN = ("script", "style", "template", "svg", "iframe", "link")
_HEAD_ONLY = ("title", "meta", "base", "noscript", *_NEVER_SHOWN)
# lxml parses these characters but refuses to store them again.
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_CONTROL_REFERENCE = re.compile(
    rb"&#(?:0*(?:[1-8]|1[124-9]|2\d|3[01])(?!\d)|x0*(?:1[\da-f]|[1-8bcef])(?![\da-f]));?", re.I
)
_NUMBER_COLUMNS = ".//td[contains(@class, 'lineno') or contains(@class, 'gutter')][.//pre]"
_NOT_CODE = etree.XPath(".//*[self::button or @class='linenos' or @class='lineno' or @class='ln']")
_LINES = etree.XPath(
    ".//div | .//p | .//li | .//span[@class][contains(concat(' ', @class, ' '), ' line ')"
    " or contains(@class, 'code-line') or contains(@class, 'token-line')]"
)
_WRAPPERS = etree.XPath("ancestor::*[position() < 3]")
_LANDMARKS = (".//*[@role='main']", ".//main", ".//article")
_FURNITURE = (
    ".//nav | .//dialog | .//select[count(.//option) > 20]"
    " | .//*[self::header or self::footer or self::aside]"
    "[not(ancestor::main or ancestor::article or ancestor::section or ancestor::*[@role='main'])]"
    "[not(.//h1)] | .//*[@role][@role='navigation' or @role='banner' or @role='contentinfo'"
    " or @role='search']"
)
# A menu whose end tag is missing holds the whole page.
_HOLDS_CONTENT = etree.XPath(".//pre or .//main or .//*[@role='main'] or .//h1 and count(.//p) > 2")
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight-source|highlight)-([\w+#]+)")
_PERMALINK_SIGNS = ("¶", "#", "§", "\u200b", "🔗")
_OPTIONS = html_to_markdown.ConversionOptions(
    extract_metadata=False,
    compact_tables=True,
    sup_symbol="<sup>",
    sub_symbol="<sub>",
    hidden_content="all",  # Closed tabs, and all of a page that is streamed in.
    preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
)


def parse(source: bytes) -> tuple[HtmlElement, HtmlElement]:
    """The page and its body. Of the scripts, only metadata is kept."""
    parser = HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    source = _CONTROL_REFERENCE.sub(b"", source.translate(None, _CONTROL_BYTES))
    page = etree.fromstring(source, parser) if source.strip() else None
    if any(error.level_name == "FATAL" for error in parser.error_log):
        raise ValueError("its HTML is nested too deeply or too broken to parse")
    if page is None:
        page = parser.makeelement("html")
    if (body := page.find("body")) is None:
        body = etree.SubElement(page, "body")
    # Browsers show what follows </body>, and a <main> with no <body> before it; lxml hides both.
    body[:0] = [child for child in page.xpath("head/*") if child.tag not in _HEAD_ONLY]
    if body.tail:
        etree.SubElement(body, "p").text = body.tail
    body.extend([*body.itersiblings(), *page.itersiblings(etree.Element)])
    metadata = page.xpath("//script[@type='application/ld+json']/text()")
    write_formulas(page)
    etree.strip_elements(page, *_NEVER_SHOWN, with_tail=False)
    for text in metadata:
        etree.SubElement(page, "script", type="application/ld+json").text = text
    return page, body


def resolve_links(region: HtmlElement, url: str) -> None:
    """Make links absolute, and drop the marks that only link to their own heading."""
    with suppress(ValueError, IndexError):
        url = join_url(url, region.xpath("//base/@href")[0])
    for link in list(region.iter("a")):
        if not len(link) and (link.text or "").strip() in _PERMALINK_SIGNS and _is_anchor(link):
            link.drop_tree()
        else:
            _make_absolute(link, "href", url)
    for image in region.iter("img"):
        _make_absolute(image, "src", url)


def _is_anchor(link: HtmlElement) -> bool:
    return link.get("href", "").startswith("#") and not link.xpath("ancestor::pre")


def _make_absolute(element: HtmlElement, name: str, base: str) -> None:
    element.attrib.pop("title", None)
    if (value := element.attrib.pop(name, None)) is not None:
        with suppress(ValueError):
            if not (absolute := join_url(base, value)).startswith(("data:", "javascript:")):
                element.set(name, absolute)


def text_length(element: HtmlElement) -> int:
    return len("".join(element.text_content().split()))


def main_region(body: HtmlElement) -> HtmlElement:
    """Strip the menus from ``body``, and return the one landmark that holds the content."""
    for element in body.xpath(_FURNITURE):
        if not _HOLDS_CONTENT(element):
            element.drop_tree()
    for path, share in zip(_LANDMARKS, (0.1, 0.1, 0.6), strict=True):
        found: list[HtmlElement] = body.xpath(path)
        if len(found) == 1 and text_length(found[0]) >= share * text_length(body):
            return found[0]
    return body


def to_markdown(element: HtmlElement) -> str:
    for column in element.xpath(_NUMBER_COLUMNS):
        column.drop_tree()
    # Sphinx sets signatures in italics, whose asterisks would run into those of *args.
    for signature in element.xpath(".//dt[starts-with(@class, 'sig')]"):
        _as_code(signature, signature.text_content().strip())
    for table in element.xpath(".//table[.//pre]"):  # A Markdown cell cannot hold a block.
        for part in table.xpath(". | * | tr/* | */tr | */tr/*"):
            part.tag = part.tag if part.tag in ("pre", "table") else "div"
        table.tag = "div"
    _keep_meaning(element)
    return with_line_breaks(_render(element))


def _keep_meaning(root: HtmlElement) -> None:
    spell_out(root)
    for ordered in root.xpath(".//ol[@reversed or li/@value][not(ancestor::pre)]"):
        write_numbers(ordered)
    simplify_tables(root)
    for block in root.xpath(".//pre[not(ancestor::pre)]"):
        _flatten_code(block)


def _render(element: HtmlElement) -> str:
    html = tostring(element, encoding="unicode", with_tail=False)
    result = html_to_markdown.convert(html, _OPTIONS)
    if any("depth" in str(warning.kind).lower() for warning in result.warnings):
        raise ValueError("its HTML is nested too deeply")
    return (result.content or "").strip()


def _flatten_code(block: HtmlElement) -> None:
    """Reduce a highlighted block to its text and language."""
    holders = [*block.findall("code"), block, *_WRAPPERS(block)]
    language = _LANGUAGE.search(" ".join(holder.get("class", "") for holder in holders))
    for decoration in _NOT_CODE(block):
        decoration.drop_tree()
    for line_break in block.iter("br"):
        line_break.text = "\n"
    for line in reversed(_LINES(block)):
        following = line.getnext()
        after = line.tail or ("\n" if following is not None and following.tag == "br" else "")
        if not (line.text_content().endswith("\n") or after.startswith("\n")):
            line.tail = f"\n{line.tail or ''}"
    code = _as_code(block, block.text_content())
    if language and language[1] not in ("default", "none"):
        code.set("class", f"language-{language[1]}")


def _as_code(element: HtmlElement, text: str) -> HtmlElement:
    element.clear(keep_tail=True)
    code = etree.SubElement(element, "code")
    code.text = text
    return code
