"""Rewrites tables for Markdown, whose cells hold one line and span nothing."""

from copy import deepcopy

from lxml.html import HtmlElement

from ._notation import integer

_LINE_BREAK = "¦br¦"  # Passes through the converter as text, which <br> does not.
_BLOCKS = ("br", "p", "div", "ul", "ol", "li", "dl", "dt", "dd", "blockquote")
_LONGEST_REPEATED = 200  # Characters of one cell.
_LONGEST_CELL = 2000  # A longer cell is a column of the page's layout.
_MOST_ADDED_CELLS = 100_000  # In one page.
_IS_LAYOUT = "boolean(.//table or .//pre or .//h1 or .//h2 or @role='presentation')"


def holds_data(table: HtmlElement) -> bool:
    """False for a table that only lays the page out."""
    if table.xpath(_IS_LAYOUT):
        return False
    sizes = [len(cell.text_content()) for cell in table.iter("td", "th")]
    return len(sizes) > 1 and max(sizes) <= _LONGEST_CELL


def simplify_tables(root: HtmlElement) -> None:
    """Call ``with_line_breaks`` on the Markdown that is made from the result."""
    allowance = _MOST_ADDED_CELLS
    for table in filter(holds_data, root.findall(".//table")):
        for cell in list(table.iter("td", "th")):
            if len(cell):
                _join_lines(cell)
        if table.xpath(".//*[@rowspan or @colspan]"):
            for group in (table, *table.iterchildren("thead", "tbody", "tfoot")):
                allowance = _fill_spans(group.findall("tr"), allowance)


def with_line_breaks(markdown: str) -> str:
    return markdown.replace(f"{_LINE_BREAK} ", _LINE_BREAK).replace(_LINE_BREAK, "<br>")


def _join_lines(cell: HtmlElement) -> None:
    if next(cell.iter(*_BLOCKS), None) is None:
        return
    seen_text = pending = False

    def continued(text: str | None) -> str | None:
        nonlocal seen_text, pending
        if not text or not text.strip():
            return text
        text = _LINE_BREAK + text.lstrip() if seen_text and pending else text
        seen_text, pending = True, False
        return text

    def walk(element: HtmlElement) -> None:
        nonlocal pending
        element.text = continued(element.text)
        for child in list(element):
            is_block = child.tag in _BLOCKS
            pending |= is_block
            if pending and seen_text and not is_block and child.text_content().strip():
                # The break belongs before a link or code, not inside it.
                child.addprevious(marker := child.makeelement("span"))
                marker.text, pending = _LINE_BREAK, False
                marker.drop_tag()
            walk(child)
            pending |= is_block
            child.tail = continued(child.tail)
            if is_block:
                child.drop_tag()

    walk(cell)


def _fill_spans(rows: list[HtmlElement], allowance: int) -> int:
    """Repeat each spanning cell in the places it covers. Returns the allowance that is left."""
    covered: list[dict[int, HtmlElement]] = [{} for _ in rows]
    for at, row in enumerate(rows):
        cells, column = list(row.iterchildren("td", "th")), 0
        for cell in cells:
            while column in covered[at]:
                column += 1
            width = max(1, min(integer(cell, "colspan", 1), 1000))
            height = min(max(0, integer(cell, "rowspan", 1)) or len(rows), len(rows) - at)
            if len(cells) == 1 and not covered[at] and height == 1:
                width = 1  # A heading across the table is said once.
            if (allowance := allowance - (width * height - 1)) < 0:
                raise ValueError(f"its table cells span more than {_MOST_ADDED_CELLS:,} places")
            cell.attrib.pop("colspan", None)
            cell.attrib.pop("rowspan", None)
            for down in range(height):
                for across in range(width):
                    place = covered[at + down]
                    if not (down or across):
                        place[column] = cell
                    else:
                        place[column + across] = _repeat(cell, "above" if down else "left")
            column += width
        places = range(max(covered[at], default=-1) + 1)
        allowance -= len(places) - len(covered[at])
        row.extend(covered[at][n] if n in covered[at] else row.makeelement("td") for n in places)
    return allowance


def _repeat(cell: HtmlElement, direction: str) -> HtmlElement:
    if len(cell.text_content()) <= _LONGEST_REPEATED and len(cell.findall(".//*")) < 20:
        return deepcopy(cell)
    pointer = cell.makeelement(cell.tag)
    pointer.text = f"(same as {direction})"
    return pointer
