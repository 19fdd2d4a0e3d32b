"""Lets a person open, accept and decline the items of a trust review, on any host."""

from collections.abc import Sequence

import attrs

from omd_core import Answer, Call, Decider, OmdError, Proposal, Session  # noqa: TID251

from .items import Item, parse_choice, select, trust_items


def prepare_trust(session: Session, items: Sequence[Item], *, opened: bool = False) -> Proposal:
    """A proposal to accept these items. Unless ``opened``, the declined ones are only listed."""
    accepted = [item for item in items if opened or not item.declined]
    payload = {
        "root": str(session.workspace.root),
        "changes": [item.change.digests for item in accepted],
        "numbers": [item.number for item in accepted],
        "declined": [item.line for item in items if item.declined and not opened],
        "opened": opened,
    }
    return session.app.proposals.prepare(session, "trust", payload)


def decline(session: Session, items: Sequence[Item]) -> None:
    app, workspace = session.app, session.workspace
    with app.ledger.transaction(sync=True):
        for item in items:
            app.trust.decline(workspace, item.change)
            title = f"Trust the {item.kind} {item.name} in {workspace.root}"
            app.decisions.record("declined", title, via=session.host.name)


class Dialogue:
    """One trust review with a person. Items keep their numbers until it ends."""

    def __init__(self, session: Session) -> None:
        self._session, self._call = session, Call(session)
        self._proposals = session.app.proposals
        self.left = trust_items(session.app, session.workspace)
        self.accepted = self.declined = 0
        self.last: Proposal | None = None

    @property
    def has_questions(self) -> bool:
        return bool(self.left) or not self._session.app.trust.is_trusted(self._session.workspace)

    def overview(self) -> None:
        """Show all that is left, again after each choice of items, until the user is done."""
        while True:
            proposal = self.last = prepare_trust(self._session, self.left)
            lines = [item.line for item in self.left]
            reply = self._session.host.pick(self._call, proposal.review, lines)
            if isinstance(reply, Answer):
                self._settle(proposal, reply, [item for item in self.left if not item.declined])
                return
            self._proposals.discard(proposal, via=self._session.host.name)
            self._follow(reply)
            if not self.left:
                return

    def open(self, items: Sequence[Item]) -> None:
        """Show each in full, and ask about it alone."""
        for item in items:
            proposal = self.last = prepare_trust(self._session, [item], opened=True)
            answer = self._session.host.ask(self._call, proposal.review)
            self._settle(proposal, answer, [item])
            if answer is Answer.REJECT:
                self._decline([item])

    def outcome(self) -> str:
        is_stale = self.last and self.last.status == "stale"
        if is_stale and not Dialogue(self._session).has_questions:
            return "This review was finished elsewhere. Nothing in this project waits."
        waiting = sum(not item.declined for item in self.left)
        if self.last and not self.declined and (not self.accepted or not waiting):
            return self.last.outcome()
        return f"Accepted {self.accepted}, declined {self.declined}, still waiting {waiting}."

    def _follow(self, typed: str) -> None:
        try:
            verb, items = parse_choice(self.left, typed)
        except OmdError as error:
            self._session.notify(str(error))
            return
        if verb == "decline":
            self._decline(items)
        elif verb == "accept":
            chosen = [attrs.evolve(item, declined=False) for item in items]
            self._settle(prepare_trust(self._session, chosen), Answer.APPROVE, items)
        else:
            self.open(items)

    def _settle(self, proposal: Proposal, answer: Answer, items: Sequence[Item]) -> None:
        via, proposal = self._session.host.name, self._proposals.get(proposal.id)
        decider = self._session.app.shared(Decider)
        if proposal.status == "pending" and answer is Answer.APPROVE:
            proposal = decider.approve(proposal, via=via, session=self._session)
            if proposal.status != "committed":
                raise OmdError(proposal.outcome())
        elif proposal.status == "pending" and answer is Answer.REJECT:
            proposal = decider.close(proposal, "rejected", via=via)
        elif proposal.status == "pending":
            proposal = self._proposals.discard(proposal, via=via)
        if proposal.status == "committed":
            self.accepted += len(items)
            self._drop(items)
        self.last = proposal

    def _decline(self, items: Sequence[Item]) -> None:
        decline(self._session, items)
        self.declined += len(items)
        self._drop(items)

    def _drop(self, items: Sequence[Item]) -> None:
        numbers = {item.number for item in items}
        self.left = [item for item in self.left if item.number not in numbers]


def trust_command(session: Session, text: str) -> str:
    """``/omd-trust``, or ``/omd-trust ITEMS`` to open those."""
    dialogue = Dialogue(session)
    if not dialogue.has_questions:
        return "Nothing in this project waits for review."
    if text.strip():
        dialogue.open(select(dialogue.left, text))
    else:
        dialogue.overview()
    return dialogue.outcome()
