"""Each place where Python code spells the old name, and what the server takes it to mean.

Servers do not look inside strings. So a doctest, ``getattr(x, "name")``, ``"pkg.module.name"``
and an entry of ``__all__`` are each shown to the server as the code that they stand for.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from ._plan import Plan
from ._server import Spot
from ._symbols import names_within, occurrences
from ._syntax import enclosing, field, is_listed, node_at, spelling

_EXAMPLE = re.compile(r"^[ \t]*>>> .*(?:\n(?![ \t]*(?:```|\"\"\"|'''))[ \t]*\S.*)*", re.MULTILINE)
_LINE = re.compile(r"[ \t]*(?:(>>>|\.\.\.) )?([^\r\n]+)")
_DOTTED = re.compile(r"(?<![\w./:-])(?:[^\W\d]\w*[.:])+\Z")
_BY_NAME = re.compile(r"\b(?:(?:get|set|has|del)attr|patch\.object|spy)\Z")
_DOCUMENTS = (".rst", ".md", ".txt")
_SETTINGS = (".toml", ".cfg", ".ini", ".yml", ".yaml")


class Mention(NamedTuple):
    """``ties`` are the declarations of the old name that it means; ``None`` if it means nothing.

    ``offset`` is its place in the tree of ``node``, which may not be the file's own.
    """

    node: Node
    offset: int
    ties: set[Spot] | None


def find_mentions(plan: Plan, spots: list[Spot], home: str) -> dict[Spot, Mention]:
    """What ``spots`` mean, and the mentions in other kinds of file that are code too."""
    server, sources = plan.server, plan.server.sources
    meanings = plan.meanings(spots)
    mentions = {
        s: Mention(node_at(sources.text(s.path).content, s.start), s.start, _ties(plan, found))
        for s, found in meanings.items()
    }
    quoted: dict[str, list[Spot]] = {}
    for spot, (node, _, ties) in mentions.items():
        if node.type == "string_content" and ties is None:
            quoted.setdefault(spot.path, []).append(spot)
    for path in plan.named:
        if path.endswith(_DOCUMENTS + _SETTINGS) and sources.readable(path):
            quoted[path] = occurrences(server, path, plan.old)
    for path, inside in quoted.items():
        shown = path if server.spec.language_of(path) else home
        mentions |= _in_doctests(plan, inside, shown)
        if not path.endswith(_DOCUMENTS):
            mentions |= _in_dotted_paths(plan, inside, shown)
        if path == shown:
            mentions |= _in_lookups(
                plan, {s: node_at(sources.text(path).content, s.start) for s in inside}, path
            )
    return mentions


def _ties(plan: Plan, definitions: list[Spot]) -> set[Spot] | None:
    return set(names_within(plan.server, definitions, plan.old)) if definitions else None


def _ask(
    plan: Plan, path: str, content: str, offsets: dict[Spot, int]
) -> Iterator[tuple[Spot, Mention]]:
    """The mentions at ``offsets`` if the file held ``content``, which moves no declaration."""
    if not offsets:
        return
    end = len(plan.server.sources.text(path).content)
    answers = plan.server.definitions_if(path, content, list(offsets.values()))
    for (spot, offset), found in zip(offsets.items(), answers, strict=True):
        real = [each for each in found if each.path != path or each.start < end]
        yield spot, Mention(node_at(content, offset), offset, _ties(plan, real))


def _in_doctests(plan: Plan, spots: list[Spot], shown: str) -> dict[Spot, Mention]:
    """The examples are added to a module as code, and their expected output as strings."""
    text = plan.server.sources.text
    content, offsets = f"{text(shown).content}\n\n", dict[Spot, int]()
    for example in _EXAMPLE.finditer(text(spots[0].path).content) if spots else ():
        for line in _LINE.finditer(example.string, *example.span()):
            start, end = line.span(2)
            inside = [spot for spot in spots if start <= spot.start < end]
            if line[1] or inside:
                content += "" if line[1] else '_ = "'
                offsets |= {spot: len(content) + spot.start - start for spot in inside}
                content += f"{line[2]}\n" if line[1] else re.sub(r"[\"'\\]", " ", line[2]) + '"\n'
    return dict(_ask(plan, shown, content, offsets))


def _in_dotted_paths(plan: Plan, spots: list[Spot], shown: str) -> dict[Spot, Mention]:
    """As in ``mock.patch`` and entry points. Text that only looks like a path stays text."""
    text = plan.server.sources.text
    content, offsets = f"{text(shown).content}\n\n", {}
    for spot in spots:
        before = text(spot.path).content[max(spot.start - 200, 0) : spot.start]
        if dotted := _DOTTED.search(before):
            names = re.split("[.:]", dotted[0])[:-1]
            modules = ", ".join(".".join(names[:n]) for n in range(len(names), 0, -1))
            content += f"def _():\n import {modules}\n {'.'.join(names)}."
            offsets[spot] = len(content)
            content += f"{plan.old}\n"
    return {s: found for s, found in _ask(plan, shown, content, offsets) if found.ties is not None}


def _in_lookups(plan: Plan, strings: dict[Spot, Node], path: str) -> dict[Spot, Mention]:
    """``getattr(x, "name")`` is asked as ``getattr(x  .name )``; ``__all__`` at the file's end."""
    content, offsets = f"{plan.server.sources.text(path).content}\n\n", {}
    for spot, node in strings.items():
        string = node.parent
        if not string or (node.start_byte, node.end_byte) != spot[1:]:
            continue
        target, call = string.prev_named_sibling, enclosing(string, "call")
        if is_listed(node, "__all__"):
            offsets[spot] = len(content)
            content += f"{plan.old}\n"
        elif (
            target
            and not target.prev_named_sibling
            and string.parent == field(call, "arguments")
            and _BY_NAME.search(spelling(field(call, "function")))
        ):
            attribute = ".".rjust(spot.start - target.end_byte) + plan.old
            attribute = attribute.ljust(string.end_byte - target.end_byte)
            content = content[: target.end_byte] + attribute + content[string.end_byte :]
            offsets[spot] = spot.start
    return dict(_ask(plan, path, content, offsets))
