"""Suggestions, gaps and each asset's use and effect, in the browser's panel."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import attrs

from omd_contracts.evidence import list_gaps
from omd_contracts.experiments import EXPERIMENTS, Request
from omd_contracts.panel import (
    BUDGET,
    Action,
    Badge,
    Message,
    Row,
    Text,
    ToAgent,
    Words,
    budget_in,
    verdict_badge,
)
from omd_core import Call, OmdError, Proposal, Session

from ._optimizer import LISTED, Optimizer
from ._overview import asset_rows
from ._suggestion import NextCall, Suggestion, plural, to_forge

_TO_AGENT = Words("Hand to the agent", "交给智能体")
_LABELS = {"promote": Words("Promote", "晋升"), "unload": Words("Unload", "卸载")}


def suggestions(session: Session) -> Iterator[Row]:
    optimizer = Optimizer(session.app, session)
    advice = optimizer.advice()
    wordings = {rule.ref: [rule.text] for rule in optimizer.rules}

    def dismiss(found: Suggestion, _values: object) -> Message:
        optimizer.dismiss(found.id)
        return Message(f"Dismissed: {found.title}", exact=True)

    def restore(found: Suggestion, _values: object) -> Message:
        optimizer.restore(found.id)
        return Message(f"Restored: {found.title}", exact=True)

    for found in filter(lambda found: found.id, advice.suggestions):
        turn_down = Action("dismiss", Words("Dismiss", "忽略"), partial(dismiss, found))
        by_hand = [Message(found.next.by_hand)] if found.next and found.next.by_hand else []
        facts: list[Text] = [*by_hand, *wordings.get(found.target, ())]
        yield attrs.evolve(_row(found), facts=facts, actions=[*_doing(session, found), turn_down])
    for note in advice.notes:
        yield Row(note, Words("Note", "说明"), Message(note))
    for found in advice.dismissed:
        take_back = Action("restore", Words("Take back", "恢复"), partial(restore, found))
        badge = Badge(Words("dismissed", "已忽略"))
        yield attrs.evolve(_row(found), badges=[badge], actions=[take_back])


def _row(found: Suggestion) -> Row:
    reasons = " ".join(reason.text for reason in found.reasons)
    return Row(
        found.id, Message(found.title, exact=True), Message(reasons), version=str(found.newest)
    )


def _doing(session: Session, found: Suggestion) -> Iterator[Action]:
    if not (call := found.next) or not call.tool:
        return
    if call.supply:
        yield Action("do", _TO_AGENT, partial(_hand_over, found.title, call), primary=True)
    elif call.tool == "eval_control":
        budget = [attrs.evolve(BUDGET[0], value=str(call.arguments["pairs"])), BUDGET[1]]
        run = partial(_measure, session, call)
        yield Action("do", Words("Measure", "评测"), run, budget, primary=True)
    else:
        label = _LABELS.get(found.action, Words("Start", "开始"))
        yield Action("do", label, partial(_prepare, session, call), primary=True)


def _hand_over(title: str, call: NextCall, _values: object) -> ToAgent:
    first = "Get the command to pass first. " if "verified_by" in call.arguments else ""
    return ToAgent(
        f"{title}. {first}Call {call.tool} {json.dumps(call.arguments, ensure_ascii=False)}, "
        f"writing {', '.join(call.supply)} yourself, then apply the proposal. If that tool is "
        f"not offered, get it with capability_search show tool:{call.tool}."
    )


def _measure(session: Session, call: NextCall, values: Mapping[str, str]) -> Proposal:
    rounds, tokens = budget_in(values)
    arms = {
        name: value for name, value in call.arguments.items() if name not in ("action", "pairs")
    }
    request = Request(**arms, rounds=rounds, tokens=tokens)
    return session.app.service(EXPERIMENTS).propose(session, request)


def _prepare(session: Session, call: NextCall, _values: object) -> Proposal:
    result = session.run_tool(call.tool, call.arguments, Call(session))
    if result.is_error:
        raise OmdError(result.text)
    return session.app.proposals.get(json.loads(result.text)["proposal"]["id"])


def gaps(session: Session) -> Iterator[Row]:
    for gap in list_gaps(session)[:LISTED]:
        run = partial(_hand_over, f"Forge a plugin for {gap.query!r}", to_forge(gap.id))
        times = Words(f"not found {plural(gap.count, 'time')}", f"{gap.count} 次未找到")
        actions = [Action("forge", _TO_AGENT, run)] if session.tools.find("plugin_forge") else []
        yield Row(gap.id, gap.query, facts=[times], actions=actions, at=gap.last_seen)


def closed_gaps(session: Session) -> Iterator[Row]:
    for gap in list_gaps(session, closed=True)[:LISTED]:
        answer = Words(f"closed by {gap.closed_by}", f"已由 {gap.closed_by} 解决")
        yield Row(gap.id, gap.query, facts=[answer], at=gap.last_seen)


def with_evidence(session: Session) -> Callable[[Row], Row]:
    """Adds the use and measured effect of the revision on the row."""
    known = {
        (found["ref"], found["digest"]): found
        for found in reversed(asset_rows(session, Optimizer(session.app, session)))
        if found["state"] != "elsewhere"
    }
    active = {ref: found for (ref, _), found in known.items() if found["state"] == "active"}

    def add(row: Row) -> Row:
        found = active.get(row.ref) or known.get((row.ref, row.version)) or {}
        uses, failed, badges = found.get("uses", 0), found.get("failures", 0), list(row.badges)
        facts: list[Text] = [*row.facts]
        if uses:
            used = f"{plural(uses, 'use')}, {failed} failed"
            facts.append(Words(used, f"使用 {uses} 次，失败 {failed} 次"))
        if effect := found.get("effect"):
            badges.append(verdict_badge(effect["verdict"]))
            facts.append(Message(f"pass rate {effect['text']}"))
        else:
            facts.append(Words("not measured", "未评测"))
        return attrs.evolve(row, badges=badges, facts=facts)

    return add
