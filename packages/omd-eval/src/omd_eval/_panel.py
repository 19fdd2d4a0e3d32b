"""Evals in the browser's panel: start one, follow it, and read its trials."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import attrs

from omd_contracts.evaluation import Asset, shortened
from omd_contracts.experiments import EXPERIMENTS, Mode, Request, RunReport, TrialReport
from omd_contracts.hooks import omd_assets
from omd_contracts.panel import (
    BUDGET,
    SUITE,
    Action,
    Detail,
    Field,
    Message,
    Row,
    Text,
    Words,
    budget_in,
    messages,
    verdict_badge,
)
from omd_core import Block, Proposal, Session

from ._reviews import suite_files
from ._steps import verifying_command
from ._store import PROPOSAL_KIND
from ._turns import Turn, recorded_turns

_RUNS_SHOWN = 20
_TURNS_SHOWN = 5
_LONGEST_TEXT = 4000
_MEASURABLE = ("skill:", "rule:", "plugin:forged/", "mcp:")
_FILES_HINT = re.compile(r"/omd-eval files ([0-9a-f]{12}) in the chat.*")
_MEASURE = Words("Measure", "评测")


def starts(session: Session) -> Iterator[Row]:
    assets = session.app.collect(omd_assets, session=session)
    if choices := dict(sorted((a.ref, _label(a)) for a in assets if not a.proposal)):
        label = Words("What to measure", "评测对象")
        target = Field("target", label, value=min(choices), choices=choices)
        run = partial(_propose, session, "ablate", "")
        yield Row(
            "ablate",
            Words("Does it help?", "它有帮助吗？"),
            Words(
                "Runs the same tasks with and without a skill, plugin, server or instruction file.",
                "在启用和不启用某个技能、插件、服务器或指令文件时运行相同的任务。",
            ),
            actions=[Action("start", _MEASURE, run, [target, SUITE, *BUDGET], primary=True)],
        )
    run = partial(_propose, session, "run", "")
    yield Row(
        "run",
        Words("How well does the agent do now?", "智能体现在表现如何？"),
        Words("Runs tasks with the present setup.", "用当前配置运行任务。"),
        actions=[Action("start", Words("Run", "运行"), run, [SUITE, *BUDGET])],
    )


def _label(asset: Asset) -> str:
    """A rule's name is a digest, which tells the user nothing."""
    wording = (
        b"".join(asset.files.values()).decode(errors="replace") if asset.kind == "rule" else ""
    )
    return f"rule: {wording[:80]}" if wording else asset.ref


def with_measure(session: Session) -> Callable[[Row], Row]:
    def add(row: Row) -> Row:
        if not row.ref.startswith(_MEASURABLE):
            return row
        run = partial(_propose, session, "ablate", row.ref)
        measure = Action("measure", _MEASURE, run, [SUITE, *BUDGET])
        return attrs.evolve(row, actions=[measure, *row.actions])

    return add


def with_files(session: Session) -> Callable[[Row], Row]:
    """Where a review names the command that prints a suite, offers the suite itself."""

    def detail(read: Callable[[], Detail]) -> Detail:
        own = read()
        hints = {line: hint[1] for line in own.lines if (hint := _FILES_HINT.search(_text(line)))}
        rows = [
            Row(key, Words("Prompts and files", "提示词与文件"), detail=partial(files, key))
            for key in hints.values()
        ]
        lines = [line for line in own.lines if line not in hints]
        renamed = (_FILES_HINT.sub("Prompts and files", _text(line)) for line in own.warnings)
        warnings = messages(renamed, exact=True)
        return attrs.evolve(own, lines=lines, warnings=warnings, rows=[*own.rows, *rows])

    def files(key: str) -> Detail:
        return Detail(blocks=suite_files(session, key).blocks)

    def add(row: Row) -> Row:
        kind, _, name = row.ref.partition(":")
        if kind != "proposal" or not row.detail:
            return row
        if session.app.proposals.get(name).kind not in (PROPOSAL_KIND, "improve-run"):
            return row
        return attrs.evolve(row, detail=partial(detail, row.detail))

    return add


def _text(line: Text) -> str:
    return line.text if isinstance(line, Message) else str(line)


def _propose(session: Session, mode: Mode, target: str, values: Mapping[str, str]) -> Proposal:
    rounds, tokens = budget_in(values)
    suite, target = values["suite"].strip(), values.get("target", target)
    request = Request(mode, suite, target, rounds=rounds, tokens=tokens)
    return session.app.service(EXPERIMENTS).propose(session, request)


def runs(session: Session) -> Iterator[Row]:
    found = session.app.service(EXPERIMENTS).runs(session.workspace.root, _RUNS_SHOWN)
    return (_run(session, run) for run in found)


def _run(session: Session, run: RunReport) -> Row:
    experiments = session.app.service(EXPERIMENTS)

    def stop(_values: object) -> Words:
        experiments.stop(run.id)
        return Words("Stopping. Finished trials are kept.", "正在停止，已完成的试验会保留。")

    def resume(values: Mapping[str, str]) -> Proposal:
        rounds, tokens = budget_in(values)
        return experiments.resume(session, run.id, rounds=rounds, tokens=tokens)

    def pair(number: int) -> Detail:
        trials = experiments.pair(run.id, number)
        first = next(iter(trials.values()))
        columns = [_trial(label, trial) for label, trial in trials.items()]
        return Detail(blocks=[Block(first.task, first.prompt)], columns=columns)

    def detail() -> Detail:
        failed = [
            Row(str(n), Words(f"Failure in round {n}", f"第 {n} 轮的失败"), detail=partial(pair, n))
            for n in run.failed
        ]
        return Detail(messages(run.sentences[1:]), rows=failed)

    going = run.status in ("starting", "running")
    actions = [Action("stop", Words("Stop", "停止"), stop)] if going else []
    if run.status in ("interrupted", "error") or run.verdict == "inconclusive":
        actions.append(Action("resume", Words("Resume", "继续"), resume, BUDGET))
    done, most, tokens = run.rounds, run.most_rounds, f"{run.tokens:,}"
    return Row(
        run.id,
        Message(run.title),
        "" if going else Message(run.sentences[0]),
        [verdict_badge(run.verdict or run.status)],
        [
            Words(f"{done} of {most} rounds", f"{done}/{most} 轮"),
            Message(f"{tokens} tokens"),
            run.id,
        ],
        actions,
        detail,
        progress=(done, most) if going else None,
        at=run.at,
    )


def _trial(label: str, trial: TrialReport) -> Detail:
    blocks = [Block("Why it failed", failure) for failure in trial.failures]
    for entry in trial.transcript.entries:
        call = json.dumps(entry["arguments"], ensure_ascii=False) if "tool" in entry else ""
        text = shortened(f"{call}\n{entry['text']}".strip(), _LONGEST_TEXT)
        blocks.append(Block(entry.get("tool", "agent"), text))
    return Detail(
        blocks=blocks, title=Message(f"{label}: {'passed' if trial.passed else 'failed'}")
    )


def turns(session: Session) -> list[Row]:
    """The latest turns that changed files, each of which can become a task."""
    own = [turn for turn in recorded_turns(session.app) if turn.root == str(session.workspace.root)]
    return [_turn(session, turn) for turn in own[:_TURNS_SHOWN]]


def _turn(session: Session, turn: Turn) -> Row:
    def capture(values: Mapping[str, str]) -> Message:
        from ._capture import capture_task

        draft = capture_task(
            session, turn.session, turn.number, command=values["command"], name="", into=None
        )
        saved = f"Saved as {draft.reference}, in the tasks named captured."
        return Message("\n".join([saved, *draft.warnings]))

    label = Words("The command that checks the result", "用于检查结果的命令")
    command = Field("command", label, "text", verifying_command(turn.commands), required=True)
    warning = Words(
        "This tries the command, and the turn's set-up commands, in a sandboxed copy.",
        "将在沙箱副本中试运行此命令及该轮的准备命令。",
    )
    action = Action("capture", Words("Keep as a task", "存为任务"), capture, [command], warning)
    title = " ".join(turn.prompt.split())[:200]
    return Row(f"{turn.session}/{turn.number}", title, actions=[action], at=turn.at)
