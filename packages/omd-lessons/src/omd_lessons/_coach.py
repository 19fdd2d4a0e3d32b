"""Tells the model about new friction, and drafts a rule itself if the model twice does not."""

import re
from collections.abc import Iterator
from contextlib import suppress

from omd_contracts.hosts import is_headless
from omd_contracts.rules import PROPOSAL_KIND, RULES
from omd_contracts.skills import skills_of
from omd_contracts.turns import TURNS, ToolCall
from omd_core import OmdError, Proposal, Session, ToolFinished

from ._friction import Friction, frictions
from ._store import Noticed, Store
from ._watched import WATCHED, Watch
from ._wording import cue_for, draft_for, evidence

_IGNORED = 2


def cues(session: Session, watch: Watch) -> Iterator[str]:
    store = session.app.shared(Store)
    for noticed in _look(session, watch):
        if noticed.cues < _IGNORED:
            store.mark_cued(noticed, session.id)
            watch.cued.append(noticed.number)
            yield cue_for(noticed.friction, len(noticed.sightings))


def _look(session: Session, watch: Watch) -> Iterator[Noticed]:
    """Store the session's recent frictions, and yield the new ones that have no lesson."""
    app, due, watch.due = session.app, watch.due, []
    calls = _latest_calls(session, watch.calls - min(due) + 1)
    known = skills_of(session) if watch.skills else {}
    skills = {name: skill.body for name, skill in known.items() if name in watch.skills}
    store = app.shared(Store)
    for friction in frictions(calls, skills):
        noticed, is_new = store.see(session.workspace.repository, session.id, friction)
        if is_new and noticed.is_open:
            proposals = map(app.proposals.get, watch.proposed)
            if early := next((p for p in proposals if is_about(p, friction)), None):
                store.link(noticed, early.id)
            else:
                yield noticed


def _latest_calls(session: Session, watched: int) -> list[ToolCall]:
    """The session's calls in order, back to the one that is ``watched`` counted calls ago."""
    calls = []
    for turn in session.app.service(TURNS).read(session=session.id):
        for call in reversed(turn.calls):
            calls.append(call)
            watched -= call.name in WATCHED
            if not watched:
                return calls[::-1]
    return calls[::-1]


def is_about(proposal: Proposal, friction: Friction) -> bool:
    """Whether a rule or skill names the job, or what got it to run."""
    text = str(proposal.payload.get("text") or "")
    if friction.skill and friction.skill == proposal.payload.get("name"):
        return True
    return any(part and part in text for part in (friction.remedy, friction.goal))


def note_proposal(session: Session, watch: Watch, event: ToolFinished) -> None:
    found = re.search(r"proposal-\d+", event.text)
    if found is None or event.arguments.get("action") == "prepare_remove":
        return
    proposal, store = session.app.proposals.get(found[0]), session.app.shared(Store)
    watch.proposed.append(proposal.id)
    for noticed in store.of_project(session.workspace.repository):
        seen_here = any(sighting.session == session.id for sighting in noticed.sightings)
        if seen_here and not noticed.proposal and is_about(proposal, noticed.friction):
            store.link(noticed, proposal.id)


def draft(session: Session, noticed: Noticed, text: str = "") -> Proposal:
    """Propose a rule for what was noticed, in the user's wording if there is one."""
    friction, rules = noticed.friction, session.app.service(RULES)
    if not (text := text or draft_for(friction)):
        raise OmdError(f"Nothing has worked yet for {noticed.id}, so give the rule's wording.")
    seen = f"Drafted by OMD from the agent's commands. {evidence(friction)}\n{friction.error}"
    sources = [sighting.session for sighting in reversed(noticed.sightings)]
    proposal = rules.prepare(session, text, "project", evidence=seen, sources=sources)
    session.app.shared(Store).link(noticed, proposal.id)
    return proposal


def _was_rejected(session: Session, proposal: Proposal) -> bool:
    """Whether it rewords the remedy for a friction of this session that the user turned down."""
    app, text = session.app, str(proposal.payload.get("text") or "")
    for noticed in app.shared(Store).of_project(session.workspace.repository):
        friction, earlier = noticed.friction, noticed.proposal
        if (
            any(sighting.session == session.root.id for sighting in noticed.sightings)
            and (noticed.rejected or (earlier and app.proposals.get(earlier).status == "rejected"))
            and _names_remedy(text, friction)
        ):
            # A user who brings it up again has changed their mind.
            turns = app.service(TURNS).read(session=session.root.id)
            return not any(_names_remedy(said, friction) for t in turns for said in t.prompts)
    return False


def _names_remedy(text: str, friction: Friction) -> bool:
    wanted, found = (set(re.findall(r"\w+", each, re.ASCII)) for each in (friction.remedy, text))
    return bool(wanted) and wanted <= found


def end_turn(session: Session, watch: Watch) -> None:
    """Draft rules for cues that were ignored twice, and tell the user how many lessons wait."""
    app = session.app
    if watch.due:
        list(_look(session, watch))
    for noticed in map(app.shared(Store).get, watch.cued):
        if noticed.is_open and noticed.cues >= _IGNORED:
            # One that is too long, or was turned down in other words, stays in the list.
            with suppress(OmdError):
                watch.proposed.append(draft(session, noticed).id)
    waiting = []
    for proposal in map(app.proposals.get, dict.fromkeys(watch.proposed)):
        if proposal.status != "pending":
            continue
        if proposal.kind == PROPOSAL_KIND and _was_rejected(session, proposal):
            app.proposals.discard(proposal, via="your rejection of the same lesson")
        else:
            waiting.append(proposal)
    watch.cued, watch.proposed = [], []
    if waiting:
        what = f"{len(waiting)} lessons wait" if waiting[1:] else "A lesson waits"
        where = "omd lessons" if is_headless(session) else "/omd-lessons"
        session.notify(f"{what} for your review: {where}")
