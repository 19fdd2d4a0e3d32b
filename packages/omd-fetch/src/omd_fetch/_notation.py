"""Rewrites markup whose meaning a Markdown converter would lose: powers, code lines and lists."""

import re

from lxml.html import HtmlElement

_STRUCK_OUT = re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through", re.I)
_KEEPS_LINES = re.compile(r"white-space\s*:\s*(pre|break-spaces)", re.I)
_RAISED_ALREADY = "®™℠©°†‡ \xa0"
_CODE = ("pre", "code", "kbd", "samp", "tt")
_FORMULAS = (
    "//script[starts-with(@type, 'math/tex')] | //img[normalize-space(@alt)]"
    "[ancestor-or-self::*[position() < 4][@class='math' or @class='latex' or @class='tex']]"
)


def write_formulas(page: HtmlElement) -> None:
    """Turn the TeX that MathJax keeps in scripts, and others in a picture's ``alt``, into text."""
    for element in page.xpath(_FORMULAS):
        tex = element.get("alt") or element.text or ""
        element.clear(keep_tail=True)
        element.tag, element.text = "code", f"\\({tex.strip()}\\)"


def spell_out(root: HtmlElement) -> None:
    for element in root.xpath(".//*[contains(@style, 'through')]"):
        if _STRUCK_OUT.search(element.get("style")):
            _strike(element)
    # Innermost first, so that a power of a power keeps both.
    for element in reversed(list(root.iter("sup", "sub", "s", "del", "strike"))):
        if next(element.iterancestors(*_CODE), None) is not None:
            _as_plain_text(element)
        elif element.tag == "sup" and not element.text_content().strip(_RAISED_ALREADY):
            element.tag = "span"
    for code in root.xpath(".//code[.//br or @style][not(ancestor::pre or ancestor::table)]"):
        keeps_lines = _KEEPS_LINES.search(code.get("style", ""))
        if code.find(".//br") is not None or (keeps_lines and "\n" in code.text_content().strip()):
            code.tag = "pre"


def write_numbers(ordered: HtmlElement) -> None:
    """Put a list's numbers into its text, where a converter cannot count them afresh."""
    items = ordered.findall("li")
    step = -1 if "reversed" in ordered.attrib else 1
    number = integer(ordered, "start", len(items) if step < 0 else 1)
    for item in items:
        number = integer(item, "value", number)
        item.text = f"({number}) {item.text or ''}"
        number += step
    ordered.tag = "ul"


def integer(element: HtmlElement, attribute: str, default: int) -> int:
    found = re.match(r"\s*([-+]?[0-9]{1,9})", element.get(attribute, ""))
    return int(found[1]) if found else default


def _strike(element: HtmlElement) -> None:
    if element.tag in ("s", "del", "strike") or element.xpath(".//p | .//li | .//td | .//div"):
        return
    struck = element.makeelement("del")
    struck.text, element.text = element.text, None
    struck.extend(list(element))
    element.append(struck)


def _as_plain_text(element: HtmlElement) -> None:
    """Code holds no markup, so a power is written ``2^8`` or ``2^(n+1)``."""
    text = element.text_content()
    if not text.strip():
        return
    if element.tag in ("sup", "sub"):
        plain = text.isalnum() and not (element.tail or "")[:1].isalnum()
        text = ("^" if element.tag == "sup" else "_") + (text if plain else f"({text})")
    else:
        text = f"~~{text}~~"
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text
