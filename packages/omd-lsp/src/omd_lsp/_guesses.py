"""Doubts about Python strings, keywords and bare names that the server ties to no symbol."""

import re

from tree_sitter import Node

from ._dispatch import COMPUTED
from ._doubts import Doubt
from ._syntax import (
    CLASS,
    FUNCTION,
    enclosing,
    field,
    function_taking,
    holder,
    owner_of,
    scope_of,
    spelling,
)

_MAKERS = re.compile(r"(?:named_?tuple|Namespace|Mock|make_dataclass|\btype)\Z", re.IGNORECASE)


def doubt_about_field(node: Node, renamed: Node) -> Doubt | None:
    """A string or keyword that gives a member to a class or object made on the spot."""
    maker = spelling(field(enclosing(node, "call"), "function"))
    is_field = node.type == "string_content" or holder(node, "keyword_argument", "name")
    if is_field and owner_of(renamed) and _MAKERS.search(maker):
        return Doubt(f"a member made by {maker}, which may stand in for the class", "check")
    return None


def doubt_about_name(node: Node, renamed: Node) -> Doubt | None:
    function, is_global = function_taking(renamed), scope_of(renamed) is None
    if holder(node, "keyword_argument", "name"):
        if is_global or holder(renamed, FUNCTION, "name"):
            return None
        callee = spelling(field(enclosing(node, "call"), "function")).rpartition(".")[2]
        taker = function or scope_of(renamed)
        if function and spelling(field(function, "name")) in ("__init__", "__new__"):
            taker = enclosing(function, CLASS)
        if callee == spelling(field(taker, "name")):
            return Doubt(f"a keyword in an unresolved call of {callee}", "include")
        return Doubt("a keyword that may be passed on to it", "leave")
    if node.type == "identifier" and not function and (is_global or owner_of(node)):
        if enclosing(node, "import_from_statement"):
            return Doubt("imported from a module that the server cannot find", "check")
        return Doubt("a name that the server cannot resolve", "include")
    return None


def doubt_about_string(node: Node, start: int, renamed: Node) -> Doubt | None:
    """``node`` is the content of a string, in which the old name stands at ``start``."""
    old, at = spelling(renamed), start - node.start_byte
    before, after = spelling(node)[:at].lstrip(), spelling(node)[at + len(old) :].rstrip()
    statement = node.parent and node.parent.parent
    if statement and statement.type == "expression_statement":  # A docstring is prose.
        return None
    is_whole = not (before or after)
    is_code = before.endswith((".", "<")) or after.startswith(("(", " object"))
    if function_taking(renamed):
        return Doubt("a string that may name the keyword", "leave") if is_whole else None
    if holder(renamed, CLASS, "name") or re.match("_*[A-Z][a-z]", old):
        if is_code or not (before or after[:1].strip(":")) or re.search("[a-z][A-Z]", old):
            return Doubt("text that may show its __name__, as a repr does", "include")
    elif is_whole:
        return _about_whole_string(node)
    elif re.search(r"\{[\w.]*\.\Z", before):
        return Doubt("an attribute in a format string", "include")
    elif is_code:
        return Doubt("text that looks like code", "include" if "_" in old else "leave")
    return None


def _about_whole_string(node: Node) -> Doubt:
    around = enclosing(node, FUNCTION) or enclosing(node, "decorated_definition")
    is_key = holder(node.parent, "pair", "key") or holder(node.parent, "subscript", "subscript")
    near = "" if around and is_key else spelling(around or enclosing(node, "module"))
    beside = spelling(enclosing(node, "call", "subscript", "comparison_operator"))
    if COMPUTED.search(near) or re.search("__name__|__dict__", beside):
        return Doubt("a string near a lookup by name", "include")
    return Doubt("a string that spells the name; probably data", "leave")
