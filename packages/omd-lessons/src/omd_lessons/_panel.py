"""Lessons in the browser's panel: what was noticed, the rules, and editing their wording."""

from collections.abc import Callable, Iterator

import attrs

from omd_contracts.panel import Action, Badge, Detail, Field, Message, Row, Text, Words, messages
from omd_contracts.rules import PROPOSAL_KIND
from omd_core import OmdError, Proposal, Session, digest

from ._inbox import Inbox, Lesson, since


def noticed(session: Session) -> Iterator[Row]:
    inbox = Inbox(session)

    def row(lesson: Lesson) -> Row:
        keep = _edit(inbox, lesson.id, lesson.text, Words("Make a rule", "写成规则"))
        reject = Action(
            "reject",
            Words("Reject", "拒绝"),
            lambda _: Message(inbox.reject([lesson.id])),
            bulk=True,
        )
        return _row(lesson, [keep, reject])

    return map(row, inbox.noticed())


def rules(session: Session) -> Iterator[Row]:
    inbox = Inbox(session)

    def row(lesson: Lesson) -> Row:
        retire = Action("retire", Words("Retire", "停用"), lambda _: inbox.edit(lesson.id, ""))
        actions = [_edit(inbox, lesson.id, lesson.text, Words("Edit", "编辑")), retire]
        facts: list[Text] = []
        if lesson.recurred is not None:
            facts.append(Message(since(lesson)))
        gone = [Badge(Words("may be outdated", "可能已过时"), "warn")] * bool(lesson.warnings)
        return attrs.evolve(_row(lesson, actions), ref=lesson.id, facts=facts, badges=gone)

    return (row(lesson) for lesson in inbox.kept() if lesson.id.startswith("rule:"))


def with_editing(session: Session) -> Callable[[Row], Row]:
    inbox = Inbox(session)
    waiting = {f"proposal:{lesson.id}": lesson for lesson in inbox.waiting()}

    def add(row: Row) -> Row:
        if (lesson := waiting.get(row.ref)) is None:
            return row
        proposal, actions = session.app.proposals.get(lesson.id), list(row.actions)
        if proposal.kind == PROPOSAL_KIND and (text := proposal.payload["text"]):
            actions.append(_edit(inbox, lesson.id, text, Words("Edit", "编辑")))
        return attrs.evolve(
            row, actions=actions, facts=[*row.facts, *messages(lesson.evidence, exact=True)]
        )

    return add


def _row(lesson: Lesson, actions: list[Action]) -> Row:
    return Row(
        lesson.id,
        lesson.text,
        actions=actions,
        detail=lambda: Detail(messages(lesson.evidence, exact=True), messages(lesson.warnings)),
        version=digest(lesson.text),
    )


def _edit(inbox: Inbox, id: str, text: str, label: Words) -> Action:
    field = Field("text", Words("Rule", "规则"), value=text, required=True)
    return Action("edit", label, lambda values: _reworded(inbox, id, values["text"]), [field])


def _reworded(inbox: Inbox, id: str, text: str) -> Proposal:
    if not text.strip():
        raise OmdError("A rule needs some wording.")
    return inbox.edit(id, text)
