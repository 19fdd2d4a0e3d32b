"""Completes a Python server's rename with all that must share the name, or refuses it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NoReturn

from omd_core import OmdError

from ._dispatch import LIBRARY_PREFIXES, ON_SELF, built_from_parts
from ._doubts import Doubts
from ._edits import Edit
from ._guesses import doubt_about_field, doubt_about_name, doubt_about_string
from ._hierarchy import Hierarchy, is_private, name_of
from ._mentions import Mention, find_mentions
from ._plan import Plan
from ._server import Spot
from ._symbols import name_at, names_within, occurrences
from ._syntax import (
    CLASS,
    FUNCTION,
    enclosing,
    function_taking,
    holder,
    is_bound,
    is_listed,
    receiver,
    scope_of,
    spelling,
)
from ._untyped import UntypedUses

_AS = re.compile(r"\bas[\s\\]+\Z")
# Libraries call these on any object that they are given as a file or a mapping.
_PROTOCOLS = ("read", "readline", "write", "flush", "close", "fileno", "keys")


def refuse_module(plan: Plan, definitions: list[Spot]) -> None:
    """Raise if the name is a module's: servers rename the import without moving the file."""
    text = plan.server.sources.text
    files = (Path(spot.path) for spot in definitions)
    modules = {file.parent.name if file.stem == "__init__" else file.stem for file in files}
    is_alias = any(
        _AS.search(text(path).content, max(start - 80, 0), start)
        for path, edits in plan.edits.items()
        for start, _ in edits
    )
    if modules <= {plan.old} and not is_alias:
        raise OmdError(
            f"{plan.old} is a module, and a rename cannot move files. Move it and edit its imports."
        )


def complete_alias(plan: Plan) -> None:
    """Other files' aliases of the same thing resolve alike, yet are names of their own."""
    hierarchy = Hierarchy(plan.server)
    for spot in plan.left_in_code():
        if spot.path in plan.edits and is_listed(hierarchy.node(spot), "__all__"):
            plan.replace(spot)


class PythonRename:
    """``_symbol`` holds the places known to mean what is renamed."""

    def __init__(self, plan: Plan, start: Spot) -> None:
        self._plan, self._start, self._server = plan, start, plan.server
        self._hierarchy = Hierarchy(plan.server)
        self._symbol: set[Spot] = set()
        self._mentions: dict[Spot, Mention] = {}

    def complete(self) -> Doubts:
        """Add what is certain to the plan, and return what is not."""
        plan, start, hierarchy = self._plan, self._start, self._hierarchy
        owner, left = hierarchy.owner(start), plan.left_in_code()
        renamed = hierarchy.node(start)
        is_global = not scope_of(renamed)
        if re.fullmatch(r"__\w+__", plan.old) and (owner or holder(renamed, FUNCTION, "name")):
            self._refuse("Python itself calls it by that name")
        edited = [Spot(path, *span) for path, edits in plan.edits.items() for span in edits]
        edited = names_within(self._server, edited, plan.old)
        self._mentions = find_mentions(plan, [*left, *edited] if left or owner else [], start.path)
        self._gather({start, *edited})
        classes = {each for spot in self._symbol if (each := hierarchy.owner(spot))}
        for spot in self._symbol.difference(edited):
            plan.replace(spot)
        if owner:
            self._check_members(owner, classes)
        elif is_global:
            self._check_dispatch(self._looking_up() if len(edited) < 2 else [start.path])
        if holder(renamed, CLASS, "name"):
            self._check_class_dispatch()
        return self._doubts(classes) if owner or is_global or function_taking(renamed) else {}

    def _doubts(self, classes: set[Spot]) -> Doubts:
        plan, renamed = self._plan, self._hierarchy.node(self._start)
        rest = {spot: each for spot, each in self._mentions.items() if spot not in self._symbol}
        doubts: Doubts = defaultdict(list)
        uses = {}
        for spot, (node, offset, ties) in rest.items():
            if ties is not None:
                continue
            if receiver(node):
                uses[spot] = node
            elif doubt := doubt_about_field(node, renamed) or (
                doubt_about_string(node, offset, renamed)
                if node.type == "string_content"
                else doubt_about_name(node, renamed)
            ):
                doubts[doubt].append(spot)
        if classes and is_private(plan.old):
            # Inside a class, x.__name can only be that class's.
            for spot, node in uses.items():
                if name_of(spot.path, enclosing(node, CLASS)) in classes:
                    plan.replace(spot)
        elif not function_taking(renamed):
            untyped = UntypedUses(plan, self._hierarchy, self._symbol, rest)
            untyped.weigh(uses, doubts, self._start.path)
        return doubts

    def _gather(self, found: set[Spot]) -> None:
        """A use that can mean either of two declarations makes them one symbol."""
        declared = {self._start}
        while True:
            for spot in sorted(declared):
                self._refuse_library(spot, "a use of it can also mean")
                relatives = self._hierarchy.relatives(spot) if spot not in self._symbol else []
                for relative in relatives:
                    self._refuse_library(relative, "it overrides")
                self._symbol.update([spot, *relatives])
            meant = {s: ties for s, (_, _, ties) in self._mentions.items() if ties}
            meant = {s: ties for s, ties in meant.items() if s in found or ties & self._symbol}
            declared = {tie for ties in meant.values() for tie in ties} - self._symbol
            if not declared and self._symbol >= {*found, *meant}:
                return
            self._symbol.update({*found, *meant} - declared)

    def _refuse_library(self, spot: Spot, relation: str) -> None:
        if not self._server.sources.is_own(spot.path):
            owner = self._hierarchy.owner(spot)
            where = name_at(self._server, owner) if owner else Path(spot.path).stem
            self._refuse(f"{relation} {where}.{self._plan.old}, which belongs to a library")

    def _check_members(self, owner: Spot, classes: set[Spot]) -> None:
        plan, hierarchy, sources = self._plan, self._hierarchy, self._server.sources
        family = hierarchy.family(owner, plan.old)
        declaring = {c for c in classes - family if hierarchy.members([c], plan.old)}
        if joined := [*{name_at(self._server, c): c for c in sorted(declaring)}.values()]:
            plan.warn(f"Also renamed in classes that share a use of {plan.old}", joined)
        kin = hierarchy.kin(classes)
        if taken := hierarchy.members(classes if is_private(plan.new) else kin, plan.new):
            place = sources.place(taken[0].path, taken[0].start)
            self._refuse(f"the class, a base or a subclass already has {plan.new}, at {place}")
        for name in (name_at(self._server, c) for c in kin if not sources.is_own(c.path)):
            if plan.old.startswith(LIBRARY_PREFIXES.get(name, ())):
                self._refuse(f"its base class {name} finds it by that name")
        self._check_dispatch([*sorted({each.path for each in kin}), *self._looking_up()])
        if holder(hierarchy.node(self._start), FUNCTION, "name"):
            self._check_callers(kin)
        if is_private(plan.old):
            self._rename_mangled(classes)

    def _check_callers(self, kin: set[Spot]) -> None:
        """Refuse a method that is called by a library, or by a name that is data."""
        plan, sources = self._plan, self._server.sources
        nodes = [each.node for each in self._mentions.values()]
        is_used = any(receiver(node) and not is_bound(node) for node in nodes)
        if plan.old in _PROTOCOLS and not is_used:
            self._refuse("nothing in the project calls it, and libraries call it by that name")
        is_data = any(
            node.type == "string_content" and spelling(node) == plan.old and s not in self._symbol
            for s, (node, _, _) in self._mentions.items()
        )
        for each in sorted(kin) if is_data or not is_used else ():
            body = sources.is_own(each.path) and self._hierarchy.node(each).parent
            if body and (match := ON_SELF.search(spelling(body))):
                line = sources.line(each.path, body.start_byte + match.start())
                self._refuse(f"its class looks up methods by a name known only at run time: {line}")

    def _looking_up(self) -> list[str]:
        tree = self._server.sources.tree
        return [self._start.path, *tree.containing("getattr", self._server.spec.suffixes)]

    def _check_dispatch(self, paths: list[str]) -> None:
        if spot := built_from_parts(self._server, dict.fromkeys(paths), self._plan.old):
            line = self._server.sources.line(spot.path, spot.start)
            self._refuse(f"its name is put together at run time: {line}")

    def _check_class_dispatch(self) -> None:
        """Refuse a class whose name picks a method, as ``Leaf`` does ``visit_Leaf``."""
        old, sources = self._plan.old, self._server.sources
        paths = [*sources.tree.containing(".__name__", self._server.spec.suffixes)]
        handler = re.compile(rf"def (\w+_{re.escape(old)})\(", re.IGNORECASE)
        for path in dict.fromkeys([*paths, *self._plan.named]) if paths else ():
            for name in handler.findall(text.content) if (text := sources.readable(path)) else ():
                if spot := built_from_parts(self._server, paths, name):
                    line = sources.line(spot.path, spot.start)
                    self._refuse(f"{name} is found by this class's name: {line}")

    def _rename_mangled(self, classes: set[Spot]) -> None:
        plan, server = self._plan, self._server
        for prefix in {f"_{name_at(server, each).lstrip('_')}" for each in classes}:
            old, new = prefix + plan.old, prefix + plan.new if is_private(plan.new) else plan.new
            for path in plan.named:
                if server.spec.language_of(path) and server.sources.readable(path):
                    for spot in occurrences(server, path, old):
                        plan.add(path, Edit(spot.start, old, new))

    def _refuse(self, reason: str) -> NoReturn:
        raise OmdError(f"{self._plan.old} cannot be renamed: {reason}")
