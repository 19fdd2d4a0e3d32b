"""The members of related Python classes that must share a name."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from tree_sitter import Node

from ._server import Server, Spot
from ._symbols import name_at, occurrences, outline
from ._syntax import (
    CLASS,
    enclosing,
    field,
    function_taking,
    is_bound,
    node_at,
    owner_of,
    receiver,
    scope_of,
)

_SUPERTYPES = "typeHierarchy/supertypes"
_PREPARE = "textDocument/prepareTypeHierarchy"
# Each class has a constructor of its own shape, so their parameters are unrelated.
_CONSTRUCTORS = ("__init__", "__new__")


def is_private(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")


def name_of(path: str, definition: Node | None) -> Spot | None:
    """Where a class or function is named, which is what identifies it."""
    name = field(definition, "name")
    return Spot(path, name.start_byte, name.end_byte) if name else None


class Hierarchy:
    """Finds bases and subclasses, and keeps the answers for one rename."""

    def __init__(self, server: Server) -> None:
        self._server, self._sources = server, server.sources
        self._items: dict[Spot, Any] = {}
        self._parents, self._children = cache(self._find_parents), cache(self._find_children)
        self._outline = cache(lambda path: outline(server, path))
        self._members_in, self.family = cache(self._find_members), cache(self._find_family)

    def node(self, spot: Spot) -> Node:
        return node_at(self._sources.text(spot.path).content, spot.start)

    def owner(self, spot: Spot) -> Spot | None:
        is_code = self._server.spec.language_of(spot.path)
        return name_of(spot.path, owner_of(self.node(spot))) if is_code else None

    def members(self, owners: Iterable[Spot], name: str) -> list[Spot]:
        """Where these classes declare ``name``, or reach it through ``self``."""
        return [s for c in sorted(owners) for s in self._members_in(c.path, name).get(c, ())]

    def declarations(self, spots: Iterable[Spot]) -> list[Spot]:
        """Those that give a class a member, rather than use one."""
        nodes = {s: self.node(s) for s in spots if self._server.spec.language_of(s.path)}
        return [s for s, n in nodes.items() if owner_of(n) and (is_bound(n) or not receiver(n))]

    def ancestry(self, classes: set[Spot]) -> list[Spot]:
        """These classes and their bases."""
        return [c for c in _reach(classes, self._parents) if self._sources.readable(c.path)]

    def kin(self, classes: set[Spot]) -> set[Spot]:
        """These classes, their subclasses, and the bases of both."""
        return set(self.ancestry(_reach(classes, self._children)))

    def relatives(self, start: Spot) -> list[Spot]:
        """What must keep the name of the symbol or parameter at ``start``: overrides and stubs."""
        name = name_at(self._server, start)
        if owner := self.owner(start):
            return self.members(self.family(owner, name), name)
        function = name_of(start.path, function_taking(self.node(start)))
        if function is None:
            return [] if scope_of(self.node(start)) else self._twins(start)
        method, alike = name_at(self._server, function), self._twins(function)
        if (owner := self.owner(function)) and method not in _CONSTRUCTORS:
            alike += self.members(self.family(owner, method), method)
        return [
            spot
            for path in sorted(filter(self._sources.is_own, {each.path for each in alike}))
            for spot in occurrences(self._server, path, name)
            if name_of(path, function_taking(self.node(spot))) in alike
        ]

    def _twins(self, spot: Spot) -> list[Spot]:
        """The same declaration, with its overloads, in a module and in its stub file."""
        other = spot.path.removesuffix("i") if spot.path.endswith(".pyi") else f"{spot.path}i"
        has_stub = other in self._sources.tree.files and self._sources.readable(other)
        paths = [spot.path, other] if has_stub else [spot.path]
        names = [symbol.qualified for symbol in self._outline(spot.path) if symbol.spot == spot]
        return [spot, *(s.spot for p in paths for s in self._outline(p) if s.qualified in names)]

    def _find_family(self, owner: Spot, name: str) -> set[Spot]:
        """The classes with ``name`` that share a descendant with ``owner``, however indirectly."""
        is_own, family = self._sources.is_own, set(self._twins(owner))
        if is_private(name) or not self._server.provides("typeHierarchy"):
            return family
        # References to a class miss the heirs that import it under another name.
        members = [spot for each in family for spot in self.members([each], name)[:1]]
        found = self._server.find_each("implementation", members)
        declaring = self._classes_holding(spot for each in found for spot in each)
        heirs: set[Spot] = set()
        while True:
            known = len(family) + len(heirs)
            # A class that declares nothing can still join two that do, as with a mixin.
            heirs |= _reach({c for c in family - heirs if is_own(c.path)}, self._children)
            for head in declaring | heirs:
                line = {c for c in _reach({head}, self._parents) if self.members([c], name)}
                if any(is_own(each.path) for each in line & family):
                    family |= line
            if len(family) + len(heirs) == known:
                return family

    def _find_parents(self, child: Spot) -> set[Spot]:
        """A class's bases. Its stub counts as one, so that both sides are seen."""
        server, ask = self._server, self._server.connection.request
        if not (self._sources.readable(child.path) and server.provides("typeHierarchy")):
            return set()
        if child not in self._items:
            self._items[child] = (ask(_PREPARE, server.at(child)) or [None])[0]
        items = self._items[child] and ask(_SUPERTYPES, {"item": self._items[child]})
        found = {
            server.spot_in(server.path_of(each["uri"]), each["selectionRange"]): each
            for each in items or ()
        }
        self._items.update(found)
        return {*found, *(self._twins(child) if self._sources.is_own(child.path) else ())}

    def _find_children(self, parent: Spot) -> set[Spot]:
        """A class's subclasses, found by references: asking for subtypes searches libraries too."""
        mentioning = self._classes_holding(self._server.find_each("references", [parent])[0])
        return {c for c in mentioning if parent in _reach({c}, self._parents)}

    def _classes_holding(self, spots: Iterable[Spot]) -> set[Spot]:
        readable = (spot for spot in spots if self._sources.readable(spot.path))
        return {c for s in readable if (c := name_of(s.path, enclosing(self.node(s), CLASS)))}

    def _find_members(self, path: str, name: str) -> dict[Spot | None, list[Spot]]:
        by_owner: dict[Spot | None, list[Spot]] = {}
        for spot in occurrences(self._server, path, name) if self._sources.readable(path) else ():
            by_owner.setdefault(self.owner(spot), []).append(spot)
        return by_owner


def _reach(origins: set[Spot], step: Callable[[Spot], set[Spot]]) -> set[Spot]:
    reached, pending = set(origins), list(origins)
    while pending:
        found = step(pending.pop()) - reached
        reached |= found
        pending += found
    return reached
