"""Runs and transcripts as people and the agent read them."""

import json
import time
from collections.abc import Iterator
from typing import Any

from omd_core import App, OmdError, visible

from ._results import Result, result_of
from ._store import Store, Trial

RUN_COLUMNS = ("id", "when", "status", "verdict", "rounds", "title")


def run_rows(app: App, *, limit: int | None = None) -> list[dict[str, Any]]:
    rows = []
    for run in Store(app).runs()[:limit]:
        result = result_of(app, run)
        when = time.strftime("%F %H:%M", time.localtime(run.at))
        cells = (run.id, when, result.status, result.verdict, len(result.rounds), result.plan.title)
        rows.append(dict(zip(RUN_COLUMNS, cells, strict=True)))
    return rows


def entries_of(app: App, trial: Trial) -> list[dict[str, Any]]:
    return list(json.loads(app.ledger.get_blob(trial.transcript))["entries"])


def transcript_of(app: App, result: Result, number: int, *, room: int | None = None) -> str:
    """Every arm's trial of one round, counted from 1. Past ``room``, the middle is cut."""
    if not 1 <= number <= len(result.rounds):
        raise OmdError(f"The run {result.id} has trials 1 to {len(result.rounds)}.")
    parts = []
    for arm, trial in zip(result.arms, result.rounds[number - 1], strict=True):
        head = f"== {trial.task} ({arm.label}): {'passed' if trial.passed else 'failed'}"
        text = "\n".join([head, *_lines(app, trial), *trial.failures])
        half = (room or 0) // len(result.arms) // 2
        parts.append(f"{text[:half]}\n[...]\n{text[-half:]}" if 0 < half < len(text) / 2 else text)
    return visible("\n\n".join(parts))


def _lines(app: App, trial: Trial) -> Iterator[str]:
    for entry in entries_of(app, trial):
        if "tool" in entry:
            yield f"> {entry['tool']} {json.dumps(entry['arguments'], ensure_ascii=False)}"
        yield from (f"  {line}" for line in entry["text"].splitlines())
