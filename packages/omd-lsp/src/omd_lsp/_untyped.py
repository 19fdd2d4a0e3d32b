"""Weighs each Python ``x.name`` whose ``x`` has no known type against the classes it may mean."""

import re
from functools import cache

import attrs
from tree_sitter import Node

from ._doubts import Advice, Doubt, Doubts
from ._hierarchy import Hierarchy
from ._journal import listing
from ._libraries import Libraries
from ._mentions import Mention
from ._plan import Plan
from ._server import Spot
from ._symbols import name_at, occurrences
from ._syntax import FUNCTION, enclosing, field, fit, holder, receiver, spelling


@attrs.define(eq=False)
class Candidate:
    """Classes that share a member of the old name. A library's member ``is_fixed``."""

    spots: set[Spot]
    declarations: list[Node]
    classes: list[Node]
    names: list[str]
    is_fixed: bool

    @property
    def is_used(self) -> bool:
        return len(self.spots) > len(self.declarations)


class UntypedUses:
    """``symbol`` is what is renamed for certain, and ``rest`` every other mention."""

    def __init__(
        self, plan: Plan, hierarchy: Hierarchy, symbol: set[Spot], rest: dict[Spot, Mention]
    ) -> None:
        self._plan, self._server, self._hierarchy = plan, plan.server, hierarchy
        self._ours, self._rest = self._candidate(symbol), rest
        self._words = cache(self._find_words)
        self._importers: dict[str, set[str]] = {}

    def weigh(self, uses: dict[Spot, Node], doubts: Doubts, home: str) -> None:
        """Add to ``doubts``. A use that can mean nothing else is added to the plan instead."""
        ours, old = self._ours, self._plan.old
        others, missing = self._rivals() if uses or ours.classes else [], {}
        if uses:
            libraries = Libraries(self._server, home)
            self._importers = libraries.files
            others, missing = others + self._in_libraries(libraries), libraries.missing
        possible = {s: [c for c in others if self._fit(node, c)] for s, node in uses.items()}
        likely = {s: self._likeliest(s, node, [ours, *possible[s]]) for s, node in uses.items()}
        rivals = [each for each in others if not each.is_fixed]
        together = {ours, *filter(self._stands_in, rivals)}
        while (
            more := {c for s in likely.values() if s & together for c in s & {*rivals}} - together
        ):
            together |= more
        for rival in rivals:
            if rival in together or any(rival in each for each in possible.values()):
                why = f"{rival.names[0]}.{old} and its uses, if the classes stand in for each other"
                doubts[Doubt(why, "include" if rival in together else "leave")] += rival.spots
        # Keywords, strings and command-line options can put an attribute on a plain object.
        options = self._server.sources.tree.containing(f"--{old.replace('_', '-')}", (".py",))
        is_loose, certain = bool(uses and (doubts or any(options))), []
        for spot, node in uses.items():
            names = [*dict.fromkeys(each.names[0] for each in possible[spot])]
            names += [f"{missing[spot.path]} (not installed)"] if spot.path in missing else []
            why = f".{old} on a value of unknown type"
            why += f"; also a member of {listing(names, 3)}" if names else ""
            advice: Advice = "include" if likely[spot] & together else "leave"
            if advice == "include" and any(each.is_fixed for each in likely[spot]):
                advice, why = "check", spelling(receiver(node))[-40:] + why
            if names or (is_loose and not holder(node.parent, "call", "function")):
                doubts[Doubt(why, advice, untyped=True)].append(spot)
            else:
                self._plan.replace(spot)
                certain.append(spot)
        why = f"Renamed on values of unknown type, as no other class in use has such a {old}"
        self._plan.warn(why, certain)

    def _fit(self, use: Node, candidate: Candidate) -> int:
        return max((fit(use, each) for each in candidate.declarations), default=1)

    def _likeliest(self, spot: Spot, use: Node, candidates: list[Candidate]) -> set[Candidate]:
        """Judged by the call's shape, what else is asked of ``x``, its name and the imports."""
        if len(candidates) == 1:
            return set(candidates)
        value = spelling(receiver(use))
        pattern = re.compile(rf"(?<![\w.]){re.escape(value)}\.(\w+)")
        scopes = (spelling(enclosing(use, FUNCTION)), self._server.sources.text(spot.path).content)
        near, far = ({*pattern.findall(scope)} for scope in scopes)
        word = "".join(re.findall("[a-z]{3,}", value.lower())[-1:]) or "?"

        def score(each: Candidate) -> tuple[int, ...]:
            words, is_named = self._words(each), any(word in name.lower() for name in each.names)
            users = self._importers.get(min(each.spots).path)
            is_imported = users is None or spot.path in users
            return self._fit(use, each), len(near & words), len(far & words), is_named, is_imported

        scores = {each: score(each) for each in candidates}
        best = max(scores.values())
        likeliest = {each for each in candidates if scores[each] == best}
        if all(each.is_fixed for each in likeliest):
            return likeliest
        # Of the project's own classes, a name rules out only those with nothing else in common.
        shared = {w for each in likeliest for w in self._words(each)}
        for each in (c for c in candidates if not c.is_fixed and scores[c][:2] == best[:2]):
            others = {w for w in self._words(each) if w[0] != "_"} - {self._plan.old}
            if not best[3] or not others or others & shared:
                likeliest.add(each)
        return likeliest

    def _find_words(self, candidate: Candidate) -> set[str]:
        """The members of the classes and of their relatives, roughly."""
        hierarchy = self._hierarchy
        owners = {
            c for spot in hierarchy.declarations(candidate.spots) if (c := hierarchy.owner(spot))
        }
        related = hierarchy.ancestry(owners) if candidate.is_fixed else hierarchy.kin(owners)
        bodies = (spelling(hierarchy.node(c).parent) for c in related)
        member = re.compile(r"(?:def |self\.|^ +(?=\w+ ?[:=]))(\w+)", re.MULTILINE)
        return {name for body in bodies for name in member.findall(body)}

    def _stands_in(self, rival: Candidate) -> bool:
        """Whether a protocol, or a class that nothing calls by its own type, fits the other."""
        for one, other in ((rival, self._ours), (self._ours, rival)):
            for each in one.classes if other.classes else ():
                is_protocol = "Protocol" in spelling(field(each, "superclasses"))
                if is_protocol or (other.is_used and not one.is_used):
                    methods = set(re.findall(r"def ([^\W_]\w*)", spelling(each)))
                    if (methods or is_protocol) and methods <= self._words(other):
                        return True
        return False

    def _rivals(self) -> list[Candidate]:
        """The project's other members of this name, each with its relatives and uses."""
        groups: list[set[Spot]] = []
        for spot in self._hierarchy.declarations(self._rest):
            if not any(spot in group for group in groups):
                group = set(self._hierarchy.relatives(spot))
                for use, (_, _, ties) in self._rest.items():
                    group |= {use, *ties} if ties and ties & group else set()
                touching = [each for each in groups if each & group]
                groups = [*(each for each in groups if not each & group), group.union(*touching)]
        return [self._candidate(group) for group in groups]

    def _in_libraries(self, libraries: Libraries) -> list[Candidate]:
        server, by_class = self._server, dict[Spot | None, set[Spot]]()
        for path in sorted(libraries.files, key=lambda path: ("builtins" not in path, path)):
            spots = (
                occurrences(server, path, self._plan.old) if server.sources.readable(path) else []
            )
            for spot in self._hierarchy.declarations(spots):
                by_class.setdefault(self._hierarchy.owner(spot), set()).add(spot)
        return [self._candidate(spots) for spots in by_class.values()]

    def _candidate(self, spots: set[Spot]) -> Candidate:
        hierarchy, declared = self._hierarchy, self._hierarchy.declarations(sorted(spots))
        owners = [*dict.fromkeys(filter(None, map(hierarchy.owner, declared)))]
        return Candidate(
            spots=set(spots),
            declarations=[hierarchy.node(spot) for spot in declared],
            classes=[body for owner in owners if (body := hierarchy.node(owner).parent)],
            names=[name_at(self._server, owner) for owner in owners],
            is_fixed=not all(self._server.sources.is_own(spot.path) for spot in spots),
        )
