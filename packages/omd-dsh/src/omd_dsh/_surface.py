"""A session's tools, commands and skills, in the shapes and under the names the harness takes."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from omd_contracts.commands import commands_of
from omd_contracts.skills import skills_of
from omd_core import Session, digest, one_line

from ._host import state_of

T = TypeVar("T")


def by_harness_name(entries: Mapping[str, T], *, commands: bool = False) -> dict[str, T]:
    """Key the entries by the lower-case slugs that the harness requires, without clashes."""
    renamed: dict[str, T] = {}
    for name in sorted(entries, key=lambda name: _slug(name, commands) != name):
        slug = _slug(name, commands)
        renamed[f"{slug}-{digest(name)[:6]}" if slug in renamed else slug] = entries[name]
    return renamed


def _slug(name: str, command: bool) -> str:
    slug = re.sub("[^a-z0-9_]+" if command else "[^a-z0-9]+", "-", name.lower()).strip("-")
    if not slug or any(not letter.isascii() for letter in name):
        slug = f"{slug or 'x'}-{digest(name)[:6]}"
    return f"x-{slug}" if command and not slug[0].isalpha() else slug


def _with_own_name(name: str, summary: str) -> str:
    """The slug of a name in another script says nothing, so the name leads the summary."""
    return summary if name.isascii() else f"/{name} {summary}"


def changed_surface(session: Session) -> dict[str, Any] | None:
    """Everything the harness should now have, or nothing if it has that already."""
    state = state_of(session)
    version = (state_of(session.root).changes, state.turn)
    if state.synced == version:
        return None
    state.synced = version
    state.skills = by_harness_name(skills_of(session))
    tools = []
    for tool in session.tools.offered():
        try:
            tools.append(tool.definition())
        except Exception as error:
            session.app.report(f"the tool {tool.name}", error)
    commands = {} if session.parent else by_harness_name(commands_of(session), commands=True)
    return {
        "tools": tools,
        "skills": digest(repr([(n, s.digest, s.model_invocable) for n, s in state.skills.items()])),
        "commands": [
            {
                "name": name,
                "description": one_line(_with_own_name(c.name, c.summary)).strip() or name,
                "hint": c.hint.strip(),
            }
            for name, c in commands.items()
        ],
    }
