"""A run as sentences, as data and as one self-contained page."""

from pathlib import Path
from typing import Any

from omd_contracts.diffs import diff_block
from omd_contracts.experiments import EXPERIMENTS
from omd_core import App, Block, one_line, visible
from omd_sandbox.background import ACTIVE

from ._reflection import ENTRY_LENGTH
from ._runs import Run


def spending(run: Run) -> str:
    return f"{run.trials:,} of at most {run.plan.trials:,} trials, {run.tokens:,} tokens"


def summary(run: Run) -> list[str]:
    if run.status != "done":
        going = f"{run.doing or 'Starting'}."
        lines = [going if run.status in ACTIVE else f"Not finished: {run.status}."]
    else:
        lines = [f"Verdict: {run.verdict}.", *run.findings]
    if best := run.best:
        lines.append(
            f"On the {best.tried} learning tasks, the present set-up passed "
            f"{run.candidates[0].passed} and the best new text passed {best.passed}."
        )
    lines += [f"An answer was not tried. {reason}" for reason in dict.fromkeys(run.refusals)]
    lines += [f"Spent {spending(run)}.", run.note]
    if run.proposal:
        lines.append(f"The new text was proposed as {run.proposal}.")
    elif run.status == "done" and not run.note:
        lines.append("Nothing was proven, so nothing is proposed.")
    elif run.status == "interrupted" or (run.status == "error" and run.learning):
        lines.append("Start it again to go on. No finished trial is repeated.")
    return [line for line in lines if line]


def change(run: Run) -> Block | None:
    return diff_block(run.plan.name, run.plan.original, run.best.text) if run.best else None


def as_text(run: Run, review_with: str) -> str:
    """``review_with`` is the command that opens a proposal, where the text is read."""
    lines = [one_line(line) for line in (f"{run.plan.title} ({run.id})", *summary(run))]
    if run.proposal and (diff := change(run)):
        lines += ["", *(f"  | {line}" for line in visible(diff.text).split("\n")), ""]
        lines.append(f"To review it: {review_with} {run.proposal}")
    return "\n".join(lines)


def as_data(app: App, run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "target": run.plan.target,
        "status": run.status,
        "verdict": run.verdict if run.status == "done" else None,
        "proposal": app.proposals.get(run.proposal).summary() if run.proposal else None,
        "trials": run.trials,
        "tokens": run.tokens,
        "summary": summary(run),
        "learning_tasks": run.learning,
        "held_out_tasks": run.held_out,
        "error_level": run.alpha,
        "comparison": run.comparison or None,
        "candidates": [
            {"passed": each.passed, "tried": each.tried, "score": each.score, "spent": each.spent}
            for each in run.candidates
        ],
    }


def as_html(app: App, run: Run) -> str:
    from omd_console.html import template

    evals, pair = app.service(EXPERIMENTS), []
    if run.comparison and (report := evals.run(run.comparison)).rounds:
        pairs = (list(evals.pair(report.id, n).values()) for n in range(1, report.rounds + 1))
        # The first pair whose sides differ says the most.
        pair = max(pairs, key=lambda trials: trials[0].passed != trials[-1].passed)
    page = template(Path(__file__).with_name("report.html.jinja"), visible)
    return page.render(
        run=run, summary=summary(run), change=change(run), pair=pair, room=ENTRY_LENGTH
    )
