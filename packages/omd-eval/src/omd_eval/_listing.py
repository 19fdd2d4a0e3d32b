"""Runs and transcripts as people and the agent read them."""

import time
from collections.abc import Sequence
from typing import Any

from omd_contracts.evaluation import shortened
from omd_core import App, OmdError, visible

from ._results import Result
from ._store import Store, Trial

RUN_COLUMNS = ("id", "when", "outcome", "title")
# The most characters that a tool or the chat answers with.
MAX_TEXT = 16_000


def when(moment: float) -> str:
    return time.strftime("%F %H:%M", time.localtime(moment))


def run_rows(app: App, *, limit: int | None = None) -> list[dict[str, Any]]:
    return [
        {
            "id": result.id,
            "when": when(result.at),
            "status": result.status,
            "verdict": result.verdict,
            "rounds": len(result.rounds),
            "outcome": result.outcome,
            "title": result.plan.title,
        }
        for result in (Result(app, run) for run in Store(app).runs()[:limit])
    ]


def round_of(result: Result, number: int) -> Sequence[Trial]:
    if not 1 <= number <= len(result.rounds):
        held = f"trials 1 to {len(result.rounds)}" if result.rounds else "no scored trial"
        raise OmdError(f"The run {result.id} has {held}.")
    return result.rounds[number - 1]


def transcript_of(result: Result, number: int | None, room: int | None = None) -> dict[str, Any]:
    """One round, counted from 1: the prompt, then each arm's result, reasons and steps.

    With no ``number``, it is the failure that says most about the candidate. Past ``room``
    characters, the middle of each part is cut.
    """
    if number is None and not result.failed_trials:
        raise OmdError(f"No trial of the run {result.id} has failed. {result.note}".strip())
    number = result.failed_trials[0] if number is None else number
    trials = round_of(result, number)
    task = trials[0].task
    parts = [f"Trial {number}, task {task}. The prompt:\n{_indented(result.prompts[task])}"]
    for arm, trial in zip(result.arms, trials, strict=True):
        head = f"== {task} ({arm.label}): {'passed' if trial.passed else 'failed'}"
        reasons = [f"Why:\n{_indented(failure)}" for failure in trial.failures]
        parts.append("\n".join([head, *reasons, trial.read_transcript(result.app).as_text()]))
    share = room and room // len(parts)
    text = visible("\n\n".join(shortened(part.rstrip(), share) for part in parts))
    return {"id": result.id, "trial": number, "transcript": text}


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.splitlines())
