"""``eval_control``."""

from typing import Any, Literal

import attrs

from omd_contracts.evaluation import shortened
from omd_contracts.experiments import Request
from omd_core import Call, describe

from ._listing import MAX_TEXT, run_rows, transcript_of
from ._planning import make_plan
from ._plans import with_budget
from ._proposal import propose_run, stop_run
from ._results import result_of
from ._reviews import suite_files
from ._snapshots import Snapshots
from ._store import Store


@attrs.frozen
class Arguments:
    action: Literal["compare", "run", "show", "stop", "resume", "files", "snapshot"]
    mode: Literal["ablate", "quick", "diff"] = describe("For compare.", default="ablate")
    target: str = describe(
        "To ablate: an instruction file such as AGENTS.md, skill:NAME, mcp:NAME, a plugin's ref "
        "or a proposal id.",
        default="",
    )
    model: str = describe("Without a target, compares this model with the present.", default="")
    baseline: str = describe("For diff: a snapshot.", default="")
    candidate: str = describe("For diff: a snapshot.", default="")
    snapshot_digest: str = describe("The snapshot to run or ablate.", default="current")
    suite: str = describe(
        "Best left out. Or history, starter, captured, project or a folder of tasks.", default=""
    )
    task_id: str = describe("One task, in place of a suite.", default="")
    pairs: int | None = describe("Budget: the most pairs, or for run, trials.", default=None)
    max_tokens: int | None = describe("Budget: no trial starts past this many.", default=None)
    run_id: str = describe("For show, stop and resume. Without it, show lists runs.", default="")
    trial: int | None = describe("For show: the number of a pair to read.", default=None)
    failed: bool = describe("For show: read a failed trial, its prompt and why.", default=False)


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """To prove that something helps, call compare with its target and apply the one proposal.
    Write no tasks: they are made from this repository's history. compare runs paired trials:
    ablate (with and without target), quick (five pairs) or diff (two snapshots). run tries one
    snapshot. These and resume spend tokens, so they only prepare a proposal; once applied it runs
    in the background. show gives results, stop ends a run, files prints a suite. A snapshot is
    current, without:REF, a proposal id or a digest from snapshot.
    """
    session, app = call.session, call.app
    match arguments.action:
        case "snapshot":
            snapshot = Snapshots(session).named(arguments.target or arguments.snapshot_digest)
            return {"snapshot_digest": snapshot.store(app), **snapshot.summary()}
        case "show" if arguments.failed or arguments.trial is not None:
            return transcript_of(result_of(app, arguments.run_id), arguments.trial, MAX_TEXT)
        case "show" if arguments.run_id:
            return result_of(app, arguments.run_id).as_data()
        case "show":
            return {"runs": run_rows(app, limit=20)}
        case "stop":
            return {"id": stop_run(app, arguments.run_id), "status": "stopping"}
        case "files":
            suite = arguments.suite or "history"
            review = suite_files(session, suite, arguments.task_id, for_agent=True)
            return {"files": shortened(review.as_text(), MAX_TEXT)}
        case "resume":
            plan = with_budget(Store(app).run(arguments.run_id).plan, _request(arguments))
        case _:
            plan = make_plan(session, _request(arguments), for_agent=True)
    return {"proposal": propose_run(session, plan).summary()}


def _request(arguments: Arguments) -> Request:
    two_snapshots = not arguments.target and (arguments.model or arguments.baseline)
    compared = "diff" if two_snapshots else arguments.mode
    return Request(
        mode="run" if arguments.action == "run" else compared,
        suite=arguments.suite or arguments.task_id,
        target=arguments.target,
        baseline=arguments.baseline or ("current" if arguments.model else ""),
        candidate=arguments.candidate or arguments.snapshot_digest,
        model=arguments.model,
        rounds=arguments.pairs,
        tokens=arguments.max_tokens,
    )
