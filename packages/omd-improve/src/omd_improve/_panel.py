"""Improvements in the browser's panel: start, watch, stop and resume."""

from collections.abc import Iterator, Mapping

import attrs

from omd_contracts.panel import (
    SUITE,
    Action,
    Detail,
    Field,
    Message,
    Row,
    Words,
    messages,
    verdict_badge,
)
from omd_core import Proposal, Session
from omd_sandbox.background import ACTIVE

from ._planning import Wish, make_plan, with_options
from ._proposal import propose_run, stop_run
from ._results import change, spending, summary
from ._runs import DEFAULT_TRIALS, Run
from ._store import Store

_LISTED = 20


def rows(session: Session) -> Iterator[Row]:
    def start(values: Mapping[str, str]) -> Proposal:
        return propose_run(session, make_plan(session, _wish(values)))

    label = Words(
        "skill:NAME or an instruction file; empty for a new skill",
        "skill:名称或指令文件。留空则学习新技能",
    )
    fields = [Field("target", label), SUITE, *_budget(DEFAULT_TRIALS, None)]
    yield Row(
        "new",
        Words("Learn a skill for this project", "为此项目学习技能"),
        Words(
            "Learns from half of its tasks, and proposes only what the other half proves.",
            "从一半任务中学习。只提议经另一半任务证实的改进。",
        ),
        actions=[Action("start", Words("Start", "开始"), start, fields, primary=True)],
    )
    for run in Store(session.app).runs(session.workspace.root)[:_LISTED]:
        yield _row(session, run)


def _row(session: Session, run: Run) -> Row:
    def stop(values: Mapping[str, str]) -> Words:
        stop_run(session, run.id)
        return Words("Stopping. Finished trials are kept.", "正在停止。已完成的试验会保留。")

    def resume(values: Mapping[str, str]) -> Proposal:
        plan = attrs.evolve(run.plan, tasks=run.tasks)
        return propose_run(session, with_options(session, plan, _wish(values)))

    def detail() -> Detail:
        return Detail(messages(summary(run)), blocks=[diff] if (diff := change(run)) else [])

    is_active, actions = run.status in ACTIVE, []
    if is_active:
        actions.append(Action("stop", Words("Stop", "停止"), stop))
    elif run.status != "done":
        budget = _budget(run.plan.trials, run.plan.tokens)
        actions.append(Action("resume", Words("Resume", "继续"), resume, budget))
    return Row(
        run.id,
        Message(run.plan.title),
        Message(run.doing if is_active else run.note or "".join(run.findings[:1])),
        [verdict_badge(run.verdict or run.status)],
        [Message(spending(run))],
        actions,
        detail,
        (run.trials, run.plan.trials) if is_active else None,
        run.at,
    )


def _budget(trials: int, tokens: int | None) -> list[Field]:
    return [
        Field("trials", Words("Most trials", "试验次数上限"), "number", str(trials), required=True),
        Field("tokens", Words("Most tokens", "Token 上限"), "number", str(tokens or "")),
    ]


def _wish(values: Mapping[str, str]) -> Wish:
    trials, tokens = (int(values[key]) if values.get(key) else None for key in ("trials", "tokens"))
    target, suite = (values.get(key, "").strip() for key in ("target", "suite"))
    return Wish(target, suite, trials=trials, tokens=tokens)
