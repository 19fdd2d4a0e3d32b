"""Finds Python names that are looked up at run time, where no edit can follow a rename."""

import re
from collections.abc import Iterable

from ._server import Server, Spot
from ._syntax import CLASS, FUNCTION, enclosing, node_at

# A lookup by a name that is not written out in the call.
COMPUTED = re.compile(
    r"""\b(?:get|has|set)attr\(\s*[^,\n]+,\s*(?!\s|["']\w+["']\s*[,)])"""
    r"|\.__getattribute__\(|\b(?:globals|vars|dir|getmembers|attrgetter|methodcaller)\(|\.__dict__"
)
ON_SELF = re.compile(r"""\b(?:getattr|__getattribute__)\(\s*(?:self|cls)\s*,\s*[^\s"']""")
# Stubs do not show how these classes of the standard library find their methods.
LIBRARY_PREFIXES = {
    "Cmd": ("do_", "help_", "complete_"),
    "BaseHTTPRequestHandler": ("do_",),
    "NodeVisitor": ("visit_",),
    "BaseHandler": ("http_", "https_"),
}


def built_from_parts(server: Server, paths: Iterable[str], name: str) -> Spot | None:
    """A string such as ``"visit_" + kind`` that can spell ``name``, near a lookup by name."""
    shapes = []
    for cut in (match.start() for match in re.finditer(r"(?<=_)[^_]|(?<=[a-z])[A-Z_]", name)):
        head, tail = name[:cut], name[cut:]
        if len(head.strip("_")) > 1:
            alone = """|["']""" if head.endswith("_") else ""
            shapes.append(rf"""["']{head}(?:["']\s*\+|(?:%s|\{{[^{{}}\n]*\}})\w*["']{alone})""")
        if len(tail.strip("_")) > 1:
            shapes.append(rf"""(?:\+\s*["']|["'](?:%s|\{{[^{{}}\n]*\}})){tail}["']""")
    pattern = re.compile("|".join(shapes))
    for path in paths if shapes else ():
        text = server.sources.readable(path)
        if text is None or not COMPUTED.search(text.content):
            continue
        for match in pattern.finditer(text.content):
            around = enclosing(node_at(text.content, match.start()), FUNCTION, CLASS)
            if not around or COMPUTED.search(text.content, around.start_byte, around.end_byte):
                return Spot(path, *match.span())
    return None
