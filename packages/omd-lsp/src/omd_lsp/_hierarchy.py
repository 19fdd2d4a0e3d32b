"""The members of related Python classes that must share a name."""

from collections.abc import Iterator
from typing import Any

from ._journal import listing
from ._plan import Plan
from ._server import Spot
from ._symbols import Symbol, names_within, occurrences, outline

_CALLABLES = ("method", "function", "constructor")
# Each class has a constructor of its own shape, so their parameters are unrelated.
_CONSTRUCTORS = ("__init__", "__new__")


class Hierarchy:
    """A class is known by the spot of its name."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._server = plan, plan.server
        self._outlines: dict[str, list[Symbol]] = {}
        self._items: dict[Spot, Any] = {}
        self._steps: dict[tuple[str, Spot], list[Spot]] = {}

    def relatives(self, start: Spot) -> list[Spot]:
        """What overrides, or is overridden by, the member or method parameter at ``start``."""
        around = [symbol for symbol in self._outline(start.path) if symbol.holds(start)]
        owner = next((symbol for symbol in reversed(around) if symbol.kind == "class"), None)
        if owner is None or not self._server.provides("typeHierarchy"):
            return []
        if start in self._members(owner.spot, self._plan.old):
            return self._family(owner.spot, self._plan.old)
        method = around[-1]
        if method.parent != owner or method.name in _CONSTRUCTORS:
            return []
        if start not in self._parameters(method):
            return []
        overrides = set(self._family(owner.spot, method.name))
        methods = [s for path in {o.path for o in overrides} for s in self._outline(path)]
        return [
            spot for each in methods if each.spot in overrides for spot in self._parameters(each)
        ]

    def _family(self, owner: Spot, name: str) -> list[Spot]:
        """Declarations of ``name`` in classes that share a descendant, however indirectly."""
        server, sources = self._server, self._server.sources
        if name.startswith("__") and not name.endswith("__"):
            return self._members(owner, name)
        items = server.connection.request("textDocument/prepareTypeHierarchy", server.at(owner))
        if not items:
            return []
        self._items[owner] = items[0]
        members, foreign, pending = {owner: self._members(owner, name)}, [], [owner]
        while pending:
            for descendant in self._reach("subtypes", pending.pop()):
                for related in self._reach("supertypes", descendant):
                    if related not in members:
                        members[related] = self._members(related, name)
                        if members[related] and sources.is_own(related.path):
                            pending.append(related)
                        elif members[related]:
                            foreign.append(self._items[related]["name"])
        if foreign:
            self._plan.warnings.append(
                f"{name} overrides a member of a library's class ({listing(foreign)}), "
                "which will go on using the old name."
            )
        return [spot for spots in members.values() for spot in spots if sources.is_own(spot.path)]

    def _reach(self, direction: str, origin: Spot) -> list[Spot]:
        """``origin`` and all its ancestors or descendants."""
        reached = [origin]
        for current in reached:
            if (direction, current) not in self._steps:
                params = {"item": self._items[current]}
                items = self._server.connection.request(f"typeHierarchy/{direction}", params) or []
                found = {
                    self._server.spot_in(self._server.path_of(i["uri"]), i["selectionRange"]): i
                    for i in items
                }
                self._items.update(found)
                self._steps[direction, current] = list(found)
            reached += [spot for spot in self._steps[direction, current] if spot not in reached]
        return reached

    def _members(self, owner: Spot, name: str) -> list[Spot]:
        """Where a class declares ``name`` in its body, or reaches it through ``self``."""
        text = self._server.sources.readable(owner.path)
        if text is None or name not in text.content:
            return []
        symbols = self._outline(owner.path)
        declared = [
            s.spot for s in symbols if s.parent and s.parent.spot == owner and s.name == name
        ]
        classes = [symbol for symbol in symbols if symbol.kind == "class"]
        through_self = [
            spot
            for spot in occurrences(self._server, owner.path, name)
            if text.content.endswith(("self.", "cls."), 0, spot.start)
            and text.content[spot.start - 6 : spot.start - 5] != "."
            and [c.spot for c in classes if c.holds(spot)][-1:] == [owner]
        ]
        return [*names_within(self._server, declared, name), *through_self]

    def _parameters(self, method: Symbol) -> Iterator[Spot]:
        """The old name where it starts a parameter of ``method``."""
        if method.kind not in _CALLABLES:
            return
        content = self._server.sources.text(method.spot.path).content
        for spot in occurrences(self._server, method.spot.path, self._plan.old):
            header = content[method.spot.end : spot.start] if method.holds(spot) else ""
            depth = 0
            for character in header:
                depth += (character in "([{") - (character in ")]}")
                if depth == 0 and character == ")":
                    return
            if depth == 1 and header.rstrip().endswith(("(", ",")):
                yield spot

    def _outline(self, path: str) -> list[Symbol]:
        if path not in self._outlines:
            self._outlines[path] = outline(self._server, path)
        return self._outlines[path]
