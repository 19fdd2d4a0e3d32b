"""Accounts for every mention of the old name that a rename would leave."""

import os
from typing import Any

from ._journal import count, listing
from ._plan import Plan
from ._server import Spot
from ._symbols import names_within, occurrences
from ._text import MAX_FILE_BYTES

MAX_LISTED = 1000
_MISSED = "referring to the renamed symbol, though the server did not edit them"
_UNTIED = "in code, tied to no symbol (dynamic uses, strings, comments)"
_OTHER = "belonging to other symbols"
_UNCHECKED = "that were too many to look up"
_ELSEWHERE = "in other kinds of file"
_LABELS = (_MISSED, _UNTIED, _UNCHECKED, _OTHER, _ELSEWHERE)


def account_for_leftovers(plan: Plan, start: Spot) -> dict[str, Any]:
    """Add warnings to the plan. ``remaining`` is for the review, ``suspects`` for diagnostics."""
    server, sources = plan.server, plan.server.sources
    groups: dict[str, list[Spot]] = {label: [] for label in _LABELS}
    left = plan.left_in_code()
    features = ("references", "implementation") if left else ()
    related = [spot for feature in features for spot in server.find_each(feature, [start])[0]]
    same = set(names_within(server, related, plan.old))
    own_definitions = set(server.find_each("definition", [start])[0])
    meanings = plan.meanings(left)
    for spot in left:
        if spot in same or own_definitions.intersection(meanings.get(spot, ())):
            groups[_MISSED].append(spot)
        else:
            label = _UNCHECKED if spot not in meanings else _OTHER if meanings[spot] else _UNTIED
            groups[label].append(spot)
    unread = []
    for path in plan.named:
        if sources.readable(path) is None:
            unread.append(sources.name(path))
        elif not server.spec.language_of(path):
            groups[_ELSEWHERE] += plan.left_in(path)
    remaining = []
    for label, spots in groups.items():
        if spots:
            summary = f"{plan.old} remains in {count(len(spots), 'place')} {label}"
            plan.warn(summary, spots)
            remaining.append({"label": summary, "lines": _lines(plan, spots)})
    if unread:
        summary = f"{plan.old} remains in files that are not UTF-8"
        plan.warnings.append(f"{summary}: {listing(unread)}")
        remaining.append({"label": summary, "lines": unread})
    _warn_of_blind_spots(plan)
    suspects = [spot.path for label in (_MISSED, _UNTIED, _OTHER) for spot in groups[label]]
    ignored = sorted(f"{sources.name(path)}/" for path in sources.tree.ignored)
    return {
        "remaining": remaining,
        "denied": bool(sources.denied),
        "suspects": [*map(sources.name, dict.fromkeys(suspects))][:50],
        # Tools' caches start with a dot, and would crowd out the folders that matter.
        "ignored": listing(sorted(ignored, key=lambda name: "/." in f"/{name}")),
    }


def _lines(plan: Plan, spots: list[Spot]) -> list[str]:
    sources, lines = plan.server.sources, []
    for spot in spots[:MAX_LISTED]:
        # Files such as .env hold secrets in shapes that no pattern knows.
        show = sources.place if os.path.basename(spot.path).startswith(".") else sources.line
        lines.append(show(spot.path, spot.start))
    return lines + ([f"… and {len(spots) - len(lines)} more"] if len(spots) > len(lines) else [])


def _warn_of_blind_spots(plan: Plan) -> None:
    server, sources = plan.server, plan.server.sources
    taken = [spot for path in plan.edits for spot in occurrences(server, path, plan.new)[:1]]
    plan.warn(f"{plan.new} is already used in edited files and may clash", taken)
    large = [
        sources.name(path)
        for path, (_, size, _) in sources.tree.files.items()
        if size > MAX_FILE_BYTES and server.spec.language_of(path)
    ]
    if large:
        plan.warnings.append(f"Over {MAX_FILE_BYTES >> 20} MiB, so not searched: {listing(large)}")
