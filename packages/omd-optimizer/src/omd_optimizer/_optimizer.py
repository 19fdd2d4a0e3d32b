"""Gathers the evidence of one project, applies the rule, and keeps the user's dismissals."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import attrs

from omd_contracts import evidence
from omd_contracts.evaluation import TRIALS, ask_gates
from omd_contracts.evidence import AssetId, AssetPromoted, AssetSaved, AssetUsed, Compared, GapSeen
from omd_contracts.experiments import EXPERIMENTS
from omd_contracts.hooks import omd_assets, omd_intents
from omd_contracts.rules import RULES, Rule
from omd_contracts.skills import skills_of
from omd_core import App, Decision, Event, MissingService, OmdError, Session

from ._facts import Dismissal, Draft, Procedure, Progress, Told, Usage
from ._fold import asset_key, count_use, suggestion_key, turn_down
from ._history import History
from ._planner import improvement, plan
from ._policy import Policy
from ._suggestion import Advice, Suggestion
from ._tables import EVIDENCE

LISTED = 50
_SHOWN = 5
_BATCH = 50_000
# What a turn's end may spend on a backlog.
_EVENTS_A_TURN = 1500
_PACKAGES = {"plugin_forge": "omd-pluginforge", "skill_control": "omd-skillforge"}


class Optimizer:
    """One reading of the evidence. Make a new one to see later events."""

    def __init__(self, app: App, session: Session) -> None:
        self._app, self._session, self._policy = app, session, Policy(app)

    @cached_property
    def in_force(self) -> list[AssetId]:
        workspace, found = (
            self._session.workspace,
            self._app.collect(omd_assets, session=self._session),
        )
        return [
            AssetId.of(evidence.project_of(workspace, asset.scope), asset.ref, asset.digest)
            for asset in found
            if not asset.proposal
        ]

    @cached_property
    def history(self) -> History:
        while not self._catch_up(_BATCH):
            pass
        history = History(self.in_force)
        for event in self._app.events.read(AssetSaved, AssetPromoted, Compared):
            promotion = isinstance(event, AssetPromoted) and self._app.proposals.get(event.proposal)
            if not promotion or promotion.status != "undone":
                history.add(event)
        for usage in self._policy.top(Usage):
            history.add_usage(usage)
        return history

    @cached_property
    def saved_here(self) -> list[AssetSaved]:
        saves = (revision.saved for revision in self.history.revisions.values())
        return [s for s in saves if s and s.asset.belongs_in(self._session.workspace)]

    @cached_property
    def rules(self) -> Sequence[Rule]:
        try:
            return self._app.service(RULES).in_force(self._session)
        except MissingService:
            return []

    @cached_property
    def procedures(self) -> list[Procedure]:
        """This project's commands that no skill was saved for and no rule quotes."""
        place = str(self._session.workspace.repository)
        answered = {saved.verified_by.strip() for saved in self.saved_here}
        answered |= {quoted for rule in self.rules for quoted in rule.text.split("`")[1::2]}
        found = self._policy.top(Procedure, 10 * LISTED)
        return [each for each in found if each.place == place and each.text not in answered]

    def _unanswered_gaps(self) -> Iterator[list[GapSeen]]:
        """For each open gap that nothing was built for, the misses since it was last closed."""
        built = {saved.gap for saved in self.saved_here}
        # A gap with no project may be another's, so nothing is suggested for it.
        own = (gap for gap in evidence.list_gaps(self._session) if gap.project)
        gaps = (gap for gap in own if gap.count > 1 and gap.id not in built)
        for gap in islice(gaps, LISTED):
            closings = self._app.events.read(evidence.GapClosed, subject=gap.id)
            yield evidence.misses(self._app, gap.id, after=max((e.id for e in closings), default=0))

    @cached_property
    def _steps(self) -> tuple[list[Suggestion], list[Suggestion]]:
        """The steps that the evidence supports: those still open, and the dismissed."""
        known, skills = self.history.revisions, skills_of(self._session)
        revisions = [known[asset] for asset in self.in_force if asset in known]
        for revision in revisions:
            if revision.asset.kind == "skill" and revision.asset.name in skills:
                revision.source = skills[revision.asset.name].source
        steps = plan(revisions, self._unanswered_gaps(), self.procedures, self._gate_is_open)
        step = improvement(str(self._session.workspace.repository), self.procedures)
        if step and self._session.tools.find(step.tool) and not self._tried_improving():
            steps.append(step)
        dismissals = {found.key: found.event for found in self._policy.top(Dismissal)}
        dismissed = [s for s in steps if any(dismissals.get(key, -1) >= s.newest for key in s.keys)]
        return [step for step in steps if step not in dismissed], dismissed

    def _tried_improving(self) -> bool:
        root, approved = self._session.workspace.root, self._app.proposals.having("committed")
        return any(
            p.kind == "improve-run" and Path(p.folder).is_relative_to(root) for p in approved
        )

    def _gate_is_open(self, asset: AssetId) -> bool:
        return all(decision.open for decision in ask_gates(self._session, asset.digest))

    def _obstacles(self, steps: list[Suggestion]) -> dict[str, str]:
        """Why some of these steps cannot be taken here, by id."""
        found = {
            step.id: f"It needs {_PACKAGES[step.tool]}, installed and enabled."
            for step in steps
            if step.tool in _PACKAGES and not self._session.tools.find(step.tool)
        }
        if evals := [step for step in steps if step.action == "nothing"]:
            try:
                self._app.service(TRIALS)
                ablated = [
                    e.target for e in evals if e.next and e.next.arguments.get("mode") != "diff"
                ]
                why = self._app.service(EXPERIMENTS).obstacles(self._session, ablated)
            except MissingService as error:
                why = {step.target: str(error) for step in evals}
            found |= {step.id: why[step.target] for step in evals if step.target in why}
        return found

    def advice(self) -> Advice:
        steps, dismissed = self._steps
        obstacles = self._obstacles(steps)
        possible = [step for step in steps if step.id not in obstacles]
        # One note for each obstacle, on the best step that it holds up.
        held = {obstacles[step.id]: step for step in reversed(steps) if step.id in obstacles}
        notes = [f"Not possible yet: {step.title}. {why}" for why, step in held.items()]
        if waiting := len(possible[_SHOWN:]):
            notes.append(f"{waiting:,} more will follow these.")
        return Advice(possible[:_SHOWN] or [Suggestion.to_wait()], dismissed, notes)

    def mark_told(self, suggestions: list[Suggestion]) -> None:
        with self._policy.changing() as draft:
            for found in filter(lambda found: found.keys, suggestions):
                draft.edit(Told, found.keys[0])

    def news(self, place: bytes) -> Suggestion | None:
        """The best change that the user has not seen. With a backlog left there is none."""
        if not self._catch_up(_EVENTS_A_TURN):
            return None
        self._policy.mark_looked(place, self._position())
        changes = [step for step in self._steps[0] if step.action != "nothing"]
        obstacles = self._obstacles(changes)
        for step in [step for step in changes if step.id not in obstacles][:_SHOWN]:
            if not any(self._policy.find(Told, key) for key in step.keys):
                self.mark_told([step])
                return step
        return None

    def dismiss(self, suggestion_id: str = "") -> Suggestion:
        """Turn down the suggestion with this id, or else the best one."""
        for found in self._steps[0] if suggestion_id else self.advice().suggestions:
            if found.id and suggestion_id.lower() in ("", found.id):
                with self._policy.changing() as draft:
                    turn_down(draft, found.keys[0], max(self._position(), found.newest))
                return found
        raise OmdError(f"There is no suggestion {suggestion_id or 'to dismiss'}. See `omd next`.")

    def restore(self, suggestion_id: str) -> Suggestion:
        """Take a dismissal back."""
        for found in self._steps[1]:
            if found.id == suggestion_id.lower():
                with self._policy.changing() as draft:
                    for key in found.keys:
                        draft.edit(Dismissal, key).taken_back = True
                return found
        raise OmdError(f"{suggestion_id} is not dismissed. See `omd next --dismissed`.")

    def evidence(self, evidence_id: str) -> dict[str, Any]:
        """The record behind an id that a reason cites."""
        digits = (evidence_id := evidence_id.strip().lower()).removeprefix("event-")
        if digits.isdecimal() and len(digits) < 18:
            event = next(self._app.events.read(*EVIDENCE, after=int(digits) - 1), None)
            if event and event.id == int(digits):
                return {"type": event.type, **attrs.asdict(event)}
        elif procedure := self._policy.find(Procedure, evidence_id):
            return attrs.asdict(procedure)
        raise OmdError(f"There is no evidence {evidence_id[:80]!r}. Use an id such as event-12.")

    def _position(self) -> int:
        return (self._policy.find(Progress, "") or Progress("")).event

    def _catch_up(self, limit: int) -> bool:
        """Count up to ``limit`` new events, and say whether that was all of them."""
        # Reading is most of the work, and is done before other writers are made to wait.
        events = list(islice(self._app.events.read(*EVIDENCE, after=self._position()), limit))
        refusals = [(event.id, key) for event in events for key in self._refused_by(event)]
        if events:
            with self._policy.changing() as draft:
                _count(draft, events, refusals)
        return len(events) < limit

    def _refused_by(self, event: Event) -> Iterator[str]:
        """The keys of the suggestions that the user turned down in this event."""
        if isinstance(event, Decision) and event.action in ("rejected", "undone"):
            with suppress(OmdError):  # The proposal is no longer stored.
                proposal = self._app.proposals.get(event.proposal)
                place = str(self._app.trust.workspace(Path(proposal.folder)).repository)
                for intent in self._app.collect(omd_intents, proposal=proposal):
                    yield suggestion_key(intent, place)
        # The user brought back something that they were told to unload.
        elif isinstance(event, AssetSaved) and self._policy.find(
            Told, key := f"unload:{asset_key(event.asset)}"
        ):
            yield key


def _count(draft: Draft, events: list[Event], refusals: list[tuple[int, str]]) -> None:
    """Events that another process has counted meanwhile are passed over."""
    progress = draft.edit(Progress, "")
    for event in events:
        if isinstance(event, AssetUsed) and event.id > progress.event:
            count_use(draft, event)
    for event_id, key in refusals:
        if event_id > progress.event:
            turn_down(draft, key, event_id)
    progress.event = max(progress.event, events[-1].id)
