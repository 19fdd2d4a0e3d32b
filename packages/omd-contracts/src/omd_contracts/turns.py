"""The stored record of what each turn did. All its text is redacted and shortened."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Protocol

import attrs

from omd_core import ServiceKey, SessionEvent

Origin = Literal["local", "web", "mcp"]


@attrs.frozen
class Message:
    """What the person typed or the agent answered."""

    author: Literal["user", "agent"]
    text: str


@attrs.frozen
class ToolCall:
    """One finished call, by the agent or one of its subagents.

    ``command`` is set for a shell call, unless it is too long or too secret to keep whole.
    ``exit_code`` is ``None`` for a command that was refused, stopped or left running.
    ``output`` keeps both ends of a long result, and ``origin`` says where that text came from.
    ``changed`` has the files that the call names and writes, relative to the turn's ``root`` if
    they are inside it. What a program writes of its own accord is not known.
    """

    name: str
    arguments: Mapping[str, Any] = attrs.field(factory=dict)
    command: str = ""
    exit_code: int | None = None
    is_error: bool = False
    output: str = ""
    origin: Origin = "local"
    changed: tuple[str, ...] = ()
    seconds: float = 0.0


@attrs.frozen
class SkillUse:
    """A skill that the agent or the person loaded."""

    name: str
    digest: str


Entry = Message | ToolCall | SkillUse


@attrs.frozen
class Turn:
    """One request and the work on it, with ``entries`` in the order they happened.

    ``project`` is the same for all worktrees of a repository; ``root`` is this worktree.
    ``outcome`` is ``completed``, ``interrupted`` or another of the harness's reasons. It is empty
    while the turn runs, and stays so if its process was killed.
    """

    id: int
    session: str
    number: int
    project: Path
    root: Path
    began: float
    outcome: str
    entries: tuple[Entry, ...]

    @property
    def prompts(self) -> list[str]:
        return [e.text for e in self.entries if isinstance(e, Message) and e.author == "user"]

    @property
    def calls(self) -> list[ToolCall]:
        return [entry for entry in self.entries if isinstance(entry, ToolCall)]

    @property
    def skills(self) -> list[SkillUse]:
        return [entry for entry in self.entries if isinstance(entry, SkillUse)]


@attrs.frozen
class TurnRecorded(SessionEvent):
    """A turn has ended and is stored. Subagents' work is part of their root session's turn."""

    type = "turn.recorded"
    turn: Turn


class Turns(Protocol):
    def read(self, *, session: str = "", project: Path | None = None) -> Iterator[Turn]:
        """Newest first, a running turn included. Each is loaded only when it is reached."""


TURNS = ServiceKey[Turns]("turns", "omd-dsh")
