"""What the optimizer remembers: the log of events summed up, and the fate of its advice."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Protocol, TypeVar, cast

import attrs

Action = Literal["promote", "forge", "unload", "save_skill", "nothing"]
EVERYWHERE = "user"
_CITED = 3


@attrs.define
class Fact:
    key: str

    @property
    def rank(self) -> float:
        """Facts are listed from the highest rank down, and not at all at zero."""
        return 1.0


@attrs.define
class Progress(Fact):
    """The last event that was counted, and the time of the newest evidence."""

    event: int = 0
    at: float = 0.0


@attrs.define
class Asset(Fact):
    """Keyed by ref. ``places`` maps a project, or ``EVERYWHERE``, to the digest in force."""

    places: dict[str, str] = attrs.field(factory=dict)
    digests: list[str] = attrs.field(factory=list)


@attrs.define
class Revision(Fact):
    """Keyed by digest. ``saved`` and ``promoted`` are event ids; ``origin`` is an advice key."""

    number: int = 0
    since: float = 0.0
    saved: int = 0
    promoted: int = 0
    replaces: str = ""
    origin: str = ""
    context_bytes: int = 0
    uses: int = 0
    failures: int = 0
    sessions: int = 0
    last_session: str = ""
    use_events: list[int] = attrs.field(factory=list)
    failure_events: list[int] = attrs.field(factory=list)
    comparisons: dict[str, dict[str, Any]] = attrs.field(factory=dict)

    @property
    def counted(self) -> list[dict[str, Any]]:
        """Comparisons on suites that the user has approved, oldest first."""
        approved = (found for found in self.comparisons.values() if found["suite_approved"])
        return sorted(approved, key=lambda found: found["event"])

    def weight(self, action: str) -> float:
        """How much evidence bears on this action."""
        pairs: int = sum(found["pairs"] for found in self.counted if found["mode"] != "diff")
        return pairs + (self.failures if action == "unload" else 0)


@attrs.define
class Need(Fact):
    """Something that a new asset might answer. ``answer`` is the ref of one that does."""

    text: str = ""
    demand: float = 0.0
    times: int = 0
    since: float = 0.0
    last_seen: float = 0.0
    last_session: str = ""
    answer: str = ""

    @property
    def rank(self) -> float:
        return 0.0 if self.answer else self.demand


@attrs.define
class Gap(Need):
    """It stays open, though it has an ``answer``, until that has worked."""

    events: list[int] = attrs.field(factory=list)

    @property
    def rank(self) -> float:
        return self.demand


@attrs.define
class Procedure(Need):
    """A command that passed in ``times`` sessions, in ``recoveries`` of them after failing."""

    place: str = ""
    recoveries: int = 0


@attrs.define
class Advice(Fact):
    """Keyed by ``advice_key``, so that one piece of advice has one outcome.

    ``bar`` is the weight that its evidence had when it was turned down.
    """

    given: bool = False
    told: bool = False
    outcome: str = ""
    bar: float | None = None

    def allows(self, weight: float) -> bool:
        return self.bar is None or weight >= 1.5 * self.bar + 2

    def turn_down(self, weight: float) -> None:
        self.outcome, self.bar, self.told = "rejected", weight, False


def advice_key(action: str, subject: str) -> str:
    return f"{action}:{subject}"


def cite(events: list[int], event: int) -> None:
    """Keep the newest few ids."""
    events.append(event)
    del events[:-_CITED]


F = TypeVar("F", bound=Fact)


class Reader(Protocol):
    def find(self, kind: type[F], key: str) -> F | None: ...
    def top(self, kind: type[F], limit: int = -1) -> list[F]: ...


class Draft:
    """Facts being changed. Each is read once, and all are stored together."""

    def __init__(self, find: Callable[[type[Any], str], Any]) -> None:
        self._find = find
        self._facts: dict[tuple[type[Fact], str], Fact] = {}

    def edit(self, kind: type[F], key: str) -> F:
        fact = self._facts.get((kind, key))
        if fact is None:
            fact = self._facts[kind, key] = self._find(kind, key) or kind(key)
        return cast("F", fact)

    def facts(self) -> Iterable[Fact]:
        return self._facts.values()
