"""The optimizer: a read-only view, its own policy, and nothing else."""

from itertools import islice
from typing import Any

import attrs

from omd_core import App, OmdError, Session

from ._facts import Advice, Procedure, Progress
from ._fold import Fold
from ._planner import Planner
from ._policy import Policy
from ._suggestion import Suggestion
from ._tables import EVIDENCE
from ._view import View

SHOWN = 5
_BATCH = 50_000
# What a turn's end may spend on a backlog: one page of the log.
_EVENTS_A_TURN = 1500


class Optimizer:
    def __init__(self, app: App, session: Session | None) -> None:
        self.view, self.policy = View(app, session), Policy(app)

    def plan(self) -> Planner:
        while not self._catch_up(_BATCH):
            pass
        return Planner(self.policy, self.view)

    def suggest(self, *, to_user: bool) -> list[Suggestion]:
        suggestions = self.plan().suggestions()[:SHOWN]
        self._note_given([found for found in suggestions if found.id], told=to_user)
        return suggestions

    def news(self, place: bytes) -> Suggestion | None:
        """The best suggestion that the user has not seen. With a backlog left there is none."""
        if not self._catch_up(_EVENTS_A_TURN):
            return None
        self.policy.mark_looked(place, self._position())
        planner = Planner(self.policy, self.view)
        for found in planner.actions()[:SHOWN]:
            if not planner.lessons.advice.get(found.key, Advice("")).told:
                self._note_given([found], told=True)
                return found
        return None

    def dismiss(self, suggestion_id: str = "") -> Suggestion:
        """Turn down the suggestion with this id, or else the best one."""
        for found in self.plan().actions():
            if suggestion_id.lower() in ("", found.id):
                with self.policy.changing() as draft:
                    draft.edit(Advice, found.key).turn_down(found.weight)
                return found
        raise OmdError(f"There is no suggestion {suggestion_id or 'to dismiss'}. See `omd next`.")

    def learnt(self) -> dict[str, Any]:
        lessons = self.plan().lessons
        outcomes = {
            action: {name: lessons.outcomes[action, name] for name in ("accepted", "rejected")}
            for action in ("promote", "forge", "unload", "save_skill")
        }
        names = ("harmful", "useless", "helpful")
        shares = {
            kind: {name: round(share, 2) for name, share in zip(names, found, strict=True)}
            for kind, found in lessons.shares.items()
        }
        return {"outcomes": outcomes, "expected_shares": shares}

    def evidence(self, evidence_id: str) -> dict[str, Any]:
        """The record behind an id that a reason cites."""
        digits = (evidence_id := evidence_id.strip().lower()).removeprefix("event-")
        if digits.isdecimal() and len(digits) < 18:
            event = next(self.view.events(after=int(digits) - 1), None)
            # The log also holds what other packages keep of other conversations.
            if event and event.id == int(digits) and event.type in EVIDENCE:
                return attrs.asdict(event)
        elif procedure := self.policy.find(Procedure, evidence_id):
            return attrs.asdict(procedure)
        raise OmdError(f"There is no evidence {evidence_id[:80]!r}. Use an id such as event-12.")

    def _position(self) -> int:
        return (self.policy.find(Progress, "") or Progress("")).event

    def _catch_up(self, limit: int) -> bool:
        """Count up to ``limit`` new events, and say whether that was all of them."""
        # Reading is most of the work, and is done before other writers are made to wait.
        events = list(islice(self.view.events(after=self._position()), limit))
        if events:
            with self.policy.changing() as draft:
                Fold(draft, self.view.proposed).add(events)
        return len(events) < limit

    def _note_given(self, suggestions: list[Suggestion], *, told: bool) -> None:
        with self.policy.changing() as draft:
            for found in suggestions:
                advice = draft.edit(Advice, found.key)
                advice.given, advice.told = True, advice.told or told
