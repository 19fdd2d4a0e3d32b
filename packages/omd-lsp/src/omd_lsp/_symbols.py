"""A file's outline, and the symbol that a name or a position means."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

import attrs

from omd_core import OmdError

from ._server import Server, Spot

_KINDS = (
    "symbol file module namespace package class method property field constructor enum interface "
    "function variable constant string number boolean array object key null member struct event "
    "operator type-parameter"
)
_KIND_NAMES = dict(enumerate(_KINDS.split()))
MAX_CANDIDATES = 30


@attrs.frozen
class Symbol:
    """``spot`` is its name and ``body`` the whole declaration."""

    name: str
    kind: str
    spot: Spot
    body: Spot
    parent: "Symbol | None" = None

    @property
    def qualified(self) -> str:
        return f"{self.parent.qualified}.{self.name}" if self.parent else self.name

    def holds(self, spot: Spot) -> bool:
        return self.body.start <= spot.start < self.body.end


def kind_of(sent: Mapping[str, Any]) -> str:
    return _KIND_NAMES.get(sent["kind"], "symbol")


def outline(server: Server, path: str) -> list[Symbol]:
    """A file's symbols, each before its children."""

    def walk(items: Sequence[Mapping[str, Any]], parent: Symbol | None) -> Iterator[Symbol]:
        for item in items:
            body = server.spot_in(path, item.get("range") or item["location"]["range"])
            spot = server.spot_in(path, item["selectionRange"]) if "range" in item else body
            symbol = Symbol(item["name"], kind_of(item), spot, body, parent)
            yield symbol
            yield from walk(item.get("children") or (), symbol)

    if not server.provides("documentSymbol"):
        return []
    answer = server.connection.request("textDocument/documentSymbol", server.document(path))
    return list(walk(answer or (), None))


def name_pattern(server: Server, name: str) -> re.Pattern[str]:
    # The name comes first so that the search can skip ahead to it.
    word, literal = server.spec.word, re.escape(name)
    return re.compile(f"{literal}(?<!{word}{literal})(?!{word})")


def occurrences(server: Server, path: str, name: str) -> list[Spot]:
    """Where ``name`` stands as a whole word."""
    content = server.sources.text(path).content
    return [Spot(path, *match.span()) for match in name_pattern(server, name).finditer(content)]


def name_at(server: Server, spot: Spot) -> str:
    text = server.sources.readable(spot.path)
    return text.content[spot.start : spot.end] if text else ""


def names_within(server: Server, spots: Sequence[Spot], name: str) -> list[Spot]:
    """The name itself in each of the ranges that start a declaration, such as ``self.name``."""
    found = []
    for spot in spots:
        text = server.sources.readable(spot.path)
        if text and (match := name_pattern(server, name).search(text.content, *spot[1:])):
            found.append(Spot(spot.path, *match.span()))
    return found


def resolve(server: Server, path: str, symbol: str, line: int | None, column: int | None) -> Spot:
    """The word meant. A name outranks a column, since models miscount columns."""
    text = server.sources.text(path)
    if line is not None and not 1 <= line <= len(text.starts):
        raise OmdError(f"{server.sources.name(path)} has no line {line}. Lines count from 1.")
    if symbol.strip():
        return _by_name(server, path, symbol.strip(), line, column)
    if line is None or column is None or column < 1:
        raise OmdError("Give symbol, or line and column, counted from 1.")
    offset = text.offset({"line": line - 1, "character": column - 1}, "utf-16")
    for match in re.compile(f"{server.spec.word}+").finditer(text.content, *text.span(line - 1)):
        if match.start() <= offset <= match.end():
            return Spot(path, *match.span())
    raise OmdError(f"There is no name at {server.sources.line(path, offset)}")


def _by_name(server: Server, path: str, symbol: str, line: int | None, column: int | None) -> Spot:
    text, qualified = server.sources.text(path), _dotted(symbol)
    owner, _, name = qualified.rpartition(".")
    spots = occurrences(server, path, name) if name else []
    if line is not None:
        spots = [spot for spot in spots if text.line_of(spot.start) == line - 1] or _refuse(
            server, f"{name} is not on line {line}", dict.fromkeys(spots, "")
        )
        if column is not None:
            offset = text.offset({"line": line - 1, "character": column - 1}, "utf-16")
            spots = [spot for spot in spots if spot.start <= offset <= spot.end] or spots
    if not spots:
        raise OmdError(f"{symbol} does not occur in {server.sources.name(path)}.")
    if len(spots) == 1 and not owner:
        return spots[0]
    symbols = outline(server, path)
    declared = {
        spot: each.qualified
        for each in symbols
        if _dotted(f".{each.qualified}").endswith(f".{qualified}")
        for spot in names_within(server, [each.spot], name)
        if spot in spots
    }
    if owner and not declared:
        spots = _qualified_by(server, spots, owner, symbols) or _refuse(
            server, f"{symbol} is not declared or used here", dict.fromkeys(spots, "")
        )
    spots = list(declared) or spots
    if len(spots) == 1:
        return spots[0]
    server.wait_until_indexed()
    meanings: list[tuple[set[Spot], Spot]] = []
    for spot, targets in zip(spots, server.find_each("definition", spots), strict=True):
        if targets and not any(known.intersection(targets) for known, _ in meanings):
            meanings.append((set(targets), spot))
    spots = [spot for _, spot in meanings] or spots
    if len(spots) > 1:
        _refuse(server, f"{symbol} is ambiguous", {s: declared.get(s, "") for s in spots})
    return spots[0]


def _dotted(name: str) -> str:
    """One spelling for ``Shape::area``, ``(*Shape).area`` and ``Shape.area()``."""
    return re.sub(r"[(*)]", "", name).replace("::", ".")


def _qualified_by(
    server: Server, spots: Sequence[Spot], owner: str, symbols: Sequence[Symbol]
) -> list[Spot]:
    """Those written as ``owner.name``, or else those inside ``owner``, such as its parameter."""
    content = server.sources.text(spots[0].path).content
    written = [s for s in spots if content.endswith((f"{owner}.", f"{owner}::"), 0, s.start)]
    owners = [each for each in symbols if f".{each.qualified}".endswith(f".{owner}")]
    return written or [spot for spot in spots if any(each.holds(spot) for each in owners)]


def _refuse(server: Server, problem: str, candidates: Mapping[Spot, str]) -> NoReturn:
    lines = [
        server.sources.line(spot.path, spot.start) + (f"  ({name})" if name else "")
        for spot, name in list(candidates.items())[:MAX_CANDIDATES]
    ]
    advice = " Give the line, and if need be the column, of one of these:" if lines else ""
    raise OmdError("\n".join([f"{problem}.{advice}", *lines]))
