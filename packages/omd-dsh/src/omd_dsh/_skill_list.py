"""Chooses which skills the model is told of, when there are too many to list."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, islice, zip_longest
from threading import Event
from typing import Any

from omd_contracts.evidence import AssetSaved, AssetUsed
from omd_contracts.skills import SKILLS_UNDER_TEST
from omd_core import App, Session

from ._host import state_of

MAX_BYTES = 7000
_MAX_DESCRIBED_BYTES = 5000
_RECENT_EVENTS = 2000


def shorten(app: App, params: Mapping[str, Any], _cancelled: Event) -> list[str]:
    """The lines to list, given the harness's ``lines`` for every skill, by slug.

    The first skills keep their descriptions, the next only their names, and the rest are counted.
    """
    lines: Mapping[str, str] = params["lines"]
    if sum(map(_size, lines.values())) <= MAX_BYTES:
        return list(lines.values())
    session = app.sessions[params["session"]]
    under_test = json.loads(app.environ.get(SKILLS_UNDER_TEST, "[]"))
    skills = state_of(session).skills
    listed = {s: lines[s] for s in lines if s in skills and skills[s].name in under_test}
    size = sum(map(_size, listed.values()))
    for slug in _by_priority(session, [slug for slug in lines if slug not in listed]):
        line = lines[slug]
        if size + _size(line) > _MAX_DESCRIBED_BYTES:
            line = line.partition("`: ")[0] + "`"
        if size + _size(line) <= MAX_BYTES:
            listed[slug] = line
            size += _size(line)
    unlisted = f", and {more:,} more are not listed" if (more := len(lines) - len(listed)) else ""
    note = (
        f"Some skills above have no description{unlisted}. Before a task that a skill might cover, "
        f"look for one with {params['finder']} (kinds skill). Any that it finds can be loaded."
    )
    return [*(listed[slug] for slug in lines if slug in listed), note]


def _size(line: str) -> int:
    """Bytes in the request. The quotes stand for the escaped line break."""
    return len(json.dumps(line, ensure_ascii=False).encode(errors="replace"))


def _by_priority(session: Session, slugs: Sequence[str]) -> list[str]:
    """The project's own skills and the most used, in turns so that neither crowds the other out.

    Then those that OMD and the harness's plugins ship, which are few, and then the rest.
    """
    skills, uses = state_of(session).skills, _recent_uses(session)
    ours = sorted(
        (slug for slug in slugs if slug in skills),
        key=lambda slug: (-uses[skills[slug].name], skills[slug].rank),
    )
    project = [slug for slug in ours if skills[slug].path.is_relative_to(session.workspace.root)]
    used = [slug for slug in ours if uses[skills[slug].name]]
    shipped = [slug for slug in slugs if slug not in skills or skills[slug].source == "bundled"]
    in_turns = filter(None, chain.from_iterable(zip_longest(project, used)))
    return list(dict.fromkeys([*in_turns, *shipped, *ours]))


def _recent_uses(session: Session) -> Counter[str]:
    """By skill name. Saving a skill counts as a use, so that a new one gets its chance."""
    events = session.app.events.read(AssetUsed, AssetSaved, newest_first=True)
    return Counter(
        event.asset.name
        for event in islice(events, _RECENT_EVENTS)
        if event.asset.kind == "skill" and event.asset.belongs_in(session.workspace)
    )
