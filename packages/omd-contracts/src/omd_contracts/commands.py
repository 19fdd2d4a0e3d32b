"""Slash commands."""

from collections.abc import Callable

import attrs

from omd_core import Session

from .hooks import omd_commands


@attrs.frozen
class Prompt:
    """A slash command's answer that goes to the model as the user's next message."""

    text: str


@attrs.frozen
class Command:
    """A slash command. ``load`` returns ``run(session, text)``; a string is shown as text."""

    name: str
    summary: str
    load: Callable[[], Callable[[Session, str], str | Prompt]]
    hint: str = ""
    source: str = "omd"


def commands_of(session: Session) -> dict[str, Command]:
    """The session's slash commands by name. OMD's own win over imported ones."""
    found = session.app.collect(omd_commands, session=session)
    commands: dict[str, Command] = {}
    for command in sorted(found, key=lambda command: command.source != "omd"):
        commands.setdefault(command.name, command)
    return commands
