"""Proposals in the browser's panel: those that wait, those decided, and standing grants."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

import attrs

from omd_contracts.evidence import AssetPromoted, AssetRemoved, AssetSaved
from omd_contracts.panel import Action, Badge, Detail, Message, Row, Words, messages
from omd_core import (
    Decider,  # noqa: TID251
    Decision,
    OmdError,
    Proposal,
    ProposalHandler,
    Session,
)

_DECISIONS_SHOWN = 40
_DECISIONS_READ = 1000
_STATUSES = {
    "committed": Badge(Words("applied", "已应用"), "good"),
    "approved": Badge(Words("approved", "已批准"), "good"),
    "granted": Badge(Words("always allowed", "始终允许"), "good"),
    "undone": Badge(Words("undone", "已撤销")),
    "rejected": Badge(Words("rejected", "已拒绝")),
    "discarded": Badge(Words("discarded", "已放弃")),
    "expired": Badge(Words("expired", "已过期")),
    "pending": Badge(Words("waiting", "待处理")),
    "stale": Badge(Words("out of date", "已过时"), "warn"),
    "failed": Badge(Words("failed", "失败"), "bad"),
}


def waiting(session: Session) -> Iterator[Row]:
    is_here = _in_project(session)
    for proposal in filter(is_here, session.app.proposals.having("pending")):
        warned = [Badge(Words("has warnings", "有警告"), "warn")] * bool(proposal.review.warnings)
        actions = list(_choices(session, proposal))
        yield attrs.evolve(
            _row(proposal), badges=warned, actions=actions, ref=f"proposal:{proposal.id}"
        )


def decided(session: Session) -> Iterator[Row]:
    decisions = islice(session.app.events.read(Decision, newest_first=True), _DECISIONS_READ)
    ids = dict.fromkeys(each.proposal for each in decisions if each.proposal)
    found = filter(_in_project(session), map(session.app.proposals.get, ids))
    return (_past(session, proposal) for proposal in islice(found, _DECISIONS_SHOWN))


def grants(session: Session) -> Iterator[Row]:
    def withdraw(proposal: Proposal, _values: object) -> Words:
        session.app.decisions.revoke(proposal, via=session.host.name)
        return Words("Withdrawn. You will be asked next time.", "已撤回，下次会先询问你。")

    for grant in reversed(session.app.decisions.grants()):
        proposal = session.app.proposals.get(grant["proposal"])
        action = Action("withdraw", Words("Withdraw", "撤回"), partial(withdraw, proposal))
        yield attrs.evolve(_row(proposal), facts=[proposal.id, proposal.folder], actions=[action])


def with_history(session: Session) -> Callable[[Row], Row]:
    """Lists, under an asset, the proposals that changed it."""

    def detail(row: Row) -> Detail:
        app, is_here = session.app, _in_project(session)
        changes = app.events.read(AssetSaved, AssetRemoved, AssetPromoted)
        # An asset that all projects share may have been changed from another one.
        shared = {e.proposal for e in changes if e.asset.ref == row.ref and e.asset.project == ""}
        past = [
            _past(session, proposal)
            for proposal in reversed(app.proposals.having("committed", "undone"))
            if proposal.id in shared or (proposal.target == row.ref and is_here(proposal))
        ]
        own = row.detail() if row.detail else Detail()
        return attrs.evolve(own, rows=[*own.rows, *past])

    return lambda row: attrs.evolve(row, detail=partial(detail, row))


def _in_project(session: Session) -> Callable[[Proposal], bool]:
    repository = cache(lambda folder: session.app.trust.workspace(Path(folder)).repository)
    return lambda proposal: repository(proposal.folder) == session.workspace.repository


def _row(proposal: Proposal) -> Row:
    review = proposal.review
    return Row(
        proposal.id,
        Message(review.title, exact=True),
        Message(proposal.error),
        facts=[proposal.id, proposal.digest[:12]],
        detail=lambda: Detail(
            messages(review.effects, exact=True),
            messages(review.warnings, exact=True),
            review.blocks,
        ),
        at=proposal.created,
        version=proposal.digest,
    )


def _choices(session: Session, proposal: Proposal) -> Iterator[Action]:
    app, via, title = session.app, session.host.name, proposal.review.title
    decider, chat = app.shared(Decider), app.sessions.get(proposal.session)

    def approve(_values: object, *, always: bool = False) -> Message:
        done = decider.approve(proposal, via=via, always=always, session=chat)
        if done.status not in ("committed", "approved", "granted"):
            raise OmdError(done.outcome())
        return Message(f"Approved: {title}", exact=True)

    def reject(_values: object) -> Message:
        decider.close(proposal, "rejected", via=via)
        return Message(f"Rejected: {title}", exact=True)

    with suppress(OmdError):  # With its package gone, a proposal can only be rejected.
        lasts = app.proposals.offers_always(proposal)
        # A yes for one chat is of no use when there is no chat.
        once = bool(chat or proposal.owner) or decider.kind(proposal.kind).scope == "durable"
        if once:
            yield Action("approve", Words("Approve", "批准"), approve, primary=True, bulk=True)
        if lasts:
            label, run = Words("Always allow", "始终允许"), partial(approve, always=True)
            yield Action("always", label, run, primary=not once, bulk=True)
    yield Action("reject", Words("Reject", "拒绝"), reject, bulk=True)


def _past(session: Session, proposal: Proposal) -> Row:
    decider, title = session.app.shared(Decider), proposal.review.title

    def undo(_values: object) -> Message:
        decider.undo(proposal, via=session.host.name)
        return Message(f"Undone: {title}", exact=True)

    question = Words("Take this back and restore what it replaced?", "撤销此更改并恢复原内容？")
    action = Action("undo", Words("Undo", "撤销"), undo, confirm=question)
    badge = _STATUSES.get(proposal.status, Badge(proposal.status))
    actions = [action] if _can_undo(decider, proposal) else []
    return attrs.evolve(_row(proposal), badges=[badge], actions=actions)


def _can_undo(decider: Decider, proposal: Proposal) -> bool:
    # Trust is withdrawn as a whole, on its own row.
    if proposal.status == "committed" and proposal.kind != "trust":
        with suppress(OmdError):
            has_undo = type(decider.handler(proposal.kind)).undo is not ProposalHandler.undo
            return has_undo and decider.kind(proposal.kind).scope == "durable"
    return False
