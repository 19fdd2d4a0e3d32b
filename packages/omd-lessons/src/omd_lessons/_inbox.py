"""The lessons of a project as the user sees them, and what the user can do with each."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import attrs

from omd_console.together import approve_together, reject
from omd_contracts.evidence import AssetSaved
from omd_contracts.rules import PROPOSAL_KIND, RULES, Rule
from omd_core import OmdError, Proposal, Review, Session, one_line

from ._coach import draft
from ._gone import missing_parts
from ._store import Noticed, Store
from ._wording import draft_for, evidence

Status = Literal["waiting", "noticed", "kept"]
_HEADINGS = {"waiting": "Waiting for you", "noticed": "Noticed", "kept": "Kept"}


@attrs.frozen
class Lesson:
    """``recurred`` counts the sessions that met its friction since it was kept, if it had one."""

    id: str
    status: Status
    text: str
    evidence: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    recurred: int | None = None
    digest: str = ""


class Inbox:
    def __init__(self, session: Session) -> None:
        self._session, self._app = session, session.app
        self._store = self._app.shared(Store)
        self._noticed = self._store.of_project(session.workspace.repository)

    def lessons(self) -> list[Lesson]:
        return [*self.waiting(), *self.noticed(), *self.kept()]

    def waiting(self) -> list[Lesson]:
        return [self._waiting(proposal) for proposal in self._proposals()]

    def approve(self, ids: Sequence[str], agrees: Callable[[Review], bool]) -> list[Proposal]:
        """Ask once about these lessons, or all that wait, and apply them on a yes."""
        found = [self._find(id, Proposal, Noticed) for id in dict.fromkeys(ids)]
        chosen = [draft(self._session, f) if isinstance(f, Noticed) else f for f in found]
        proposals = [each for each in chosen if isinstance(each, Proposal)] or self._proposals()
        if not proposals:
            raise OmdError("No lesson waits.")
        return approve_together(self._session, list({p.id: p for p in proposals}.values()), agrees)

    def reject(self, ids: Sequence[str]) -> str:
        for found in [self._find(id, Proposal, Noticed) for id in dict.fromkeys(ids)]:
            if isinstance(found, Noticed):
                self._store.reject(found)
            elif isinstance(found, Proposal):
                reject(self._session, found)
        return f"Rejected, and not suggested again: {', '.join(ids)}."

    def edit(self, id: str, text: str) -> Proposal:
        """Propose the user's wording in place of a lesson's. With none, a rule is retired."""
        found = self._find(id, Proposal, Noticed, Rule) if text else self._find(id, Rule)
        if isinstance(found, Noticed):
            return draft(self._session, found, text)
        proposal = self._app.service(RULES).reword(self._session, found, text)
        was = found.id if isinstance(found, Proposal) else ""
        for noticed in self._noticed:
            if was and noticed.proposal == was:
                self._store.link(noticed, proposal.id)
        return proposal

    def _find(self, id: str, *kinds: type) -> Proposal | Noticed | Rule:
        known: dict[str, Proposal | Noticed | Rule] = {p.id: p for p in self._proposals()}
        known |= {noticed.id: noticed for noticed in self._noticed if noticed.is_open}
        known |= {rule.ref: rule for rule in self._rules()[::-1]}
        fitting = {name: each for name, each in known.items() if isinstance(each, kinds)}
        if id.lower() not in fitting:
            raise OmdError(
                f"{id!r} is not a lesson for that. Known: {', '.join(fitting) or 'none'}."
            )
        return fitting[id.lower()]

    def _rules(self) -> list[Rule]:
        return list(self._app.service(RULES).in_force(self._session))

    def _proposals(self) -> list[Proposal]:
        """The rules and skills that wait, of this repository and for all projects."""
        here = self._session.workspace.repository
        return [
            proposal
            for proposal in self._app.proposals.having("pending")
            if proposal.kind in (PROPOSAL_KIND, "skill-write")
            and (
                proposal.payload.get("scope") == "user"
                or self._app.trust.workspace(Path(proposal.folder)).repository == here
            )
        ]

    def _waiting(self, proposal: Proposal) -> Lesson:
        causes = [noticed for noticed in self._noticed if noticed.proposal == proposal.id]
        shown = _evidence(causes) or tuple(proposal.payload.get("evidence", "").splitlines())
        review = proposal.review
        return Lesson(
            proposal.id, "waiting", review.title, shown, review.warnings, digest=proposal.digest
        )

    def noticed(self) -> Iterator[Lesson]:
        for noticed in self._noticed:
            if noticed.is_open:
                text = draft_for(noticed.friction) or f"Correct the skill {noticed.friction.skill}."
                yield Lesson(noticed.id, "noticed", text, _evidence([noticed]))

    def kept(self) -> Iterator[Lesson]:
        saves = [
            saved
            for saved in self._app.events.read(AssetSaved)
            if saved.asset.belongs_in(self._session.workspace) and not saved.undo
        ]
        for rule in self._rules():
            gone = missing_parts(rule, self._session)
            warnings = [f"{' and '.join(gone)} cannot be found now. Retire it?"] * bool(gone)
            yield self._observed(rule.ref, rule.text, rule.digest, saves, warnings)
        linked = {noticed.proposal for noticed in self._noticed}
        skills = (saved for saved in saves if saved.asset.kind == "skill")
        for saved in {s.asset.ref: s for s in skills if s.proposal in linked}.values():
            if Path(saved.path).exists():
                text = f"The skill {saved.asset.name}"
                yield self._observed(saved.asset.ref, text, saved.subject, saves, [])

    def _observed(
        self, ref: str, text: str, digest: str, saves: list[AssetSaved], warnings: list[str]
    ) -> Lesson:
        saved = next((each for each in reversed(saves) if each.subject == digest), None)
        # A revision answers the same friction as what it replaced.
        line, proposals = saved, set()
        while line and line.proposal not in proposals:
            proposals.add(line.proposal)
            line = next((each for each in saves if each.subject == line.previous), None)
        causes = [noticed for noticed in self._noticed if noticed.proposal in proposals]
        recurred = None
        if saved and causes:
            sightings = (sighting for noticed in causes for sighting in noticed.sightings)
            recurred = len({each.session for each in sightings if each.at > saved.at})
        return Lesson(ref, "kept", text, _evidence(causes), tuple(warnings), recurred, digest)


def _evidence(causes: Sequence[Noticed]) -> tuple[str, ...]:
    return tuple(
        line
        for each in causes
        for line in (
            evidence(each.friction),
            f"Seen in {_sessions(len(each.sightings))}: {each.friction.error}",
        )
    )


def _sessions(count: int) -> str:
    return f"{count} session{'s' * (count != 1)}"


def since(lesson: Lesson) -> str:
    """A sentence on whether the friction came back. It does not claim that the lesson helped."""
    if lesson.recurred is None:
        return ""
    if not lesson.recurred:
        return "Its friction has not been seen since."
    return f"Its friction has come back in {_sessions(lesson.recurred)} since."


def as_text(lessons: Sequence[Lesson], command: str) -> str:
    lines = []
    for status, heading in _HEADINGS.items():
        group = [lesson for lesson in lessons if lesson.status == status]
        lines += [heading] * bool(group)
        for lesson in group:
            details = (*(f"! {w}" for w in lesson.warnings), *lesson.evidence, since(lesson))
            lines.append(f"  {lesson.id}  {one_line(lesson.text)}")
            lines += [f"      {one_line(detail)}" for detail in details if detail]
        lines += [""] * bool(group)
    if not lines:
        return "No lessons yet. They come from friction in real work, and from your corrections."
    return "\n".join(
        [*lines, f"{command} approve [ID...] | reject ID... | edit ID TEXT | retire ID"]
    )


def outcomes(proposals: Sequence[Proposal]) -> str:
    return "\n".join(one_line(proposal.outcome()) for proposal in proposals)
