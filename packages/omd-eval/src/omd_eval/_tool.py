"""``eval_control`` and ``/omd-eval``."""

from typing import Any, Literal

import attrs

from omd_core import Call, OmdError, Session, describe, table

from ._listing import RUN_COLUMNS, run_rows, transcript_of
from ._plans import Request, make_plan
from ._results import result_of
from ._snapshots import Snapshots
from ._store import Store

_MAX_TRANSCRIPT = 16_000
_USAGE = (
    "Use /omd-eval, /omd-eval RUN, /omd-eval ablate REF [SUITE], /omd-eval quick REF [SUITE], "
    "/omd-eval diff BASELINE [SUITE] or /omd-eval run [SUITE]."
)


@attrs.frozen
class Arguments:
    action: Literal["snapshot", "run", "compare", "show"]
    mode: Literal["ablate", "quick", "diff"] = describe("For compare.", default="ablate")
    target: str = describe("To ablate: skill:NAME, a plugin's ref or a proposal id.", default="")
    baseline: str = describe("For diff: a snapshot.", default="")
    candidate: str = describe("For diff: a snapshot.", default="")
    snapshot_digest: str = describe("The snapshot to run or ablate.", default="current")
    suite: str = describe("starter, captured, project or a folder of tasks.", default="")
    task_id: str = describe("One task, in place of a suite.", default="")
    pairs: int | None = describe("The most pairs, or for run, trials.", default=None)
    max_tokens: int | None = None
    run_id: str = describe("For show. Without it, runs are listed.", default="")
    trial: int | None = describe("For show: the number of a pair to read.", default=None)


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """Measure by experiment whether a skill or plugin helps. snapshot freezes the present set-up.
    run tries one snapshot on a suite. compare runs paired trials: ablate (with and without
    target), quick (five pairs) or diff. Both spend tokens, so they only prepare a proposal; once
    applied it runs in the background. show gives results. A snapshot is a digest, current,
    without:REF or a proposal id.
    """
    session, app = call.session, call.app
    if arguments.action == "snapshot":
        snapshot = Snapshots(session).named(arguments.target or arguments.snapshot_digest)
        return {"snapshot_digest": snapshot.store(app), **snapshot.summary()}
    if arguments.action == "show":
        return _show(session, arguments)
    request = Request(
        mode="run" if arguments.action == "run" else arguments.mode,
        suite=arguments.suite or arguments.task_id,
        target=arguments.target,
        baseline=arguments.baseline,
        candidate=arguments.candidate or arguments.snapshot_digest,
        rounds=arguments.pairs,
        tokens=arguments.max_tokens,
    )
    plan = make_plan(session, request, for_agent=True)
    return {"proposal": app.proposals.prepare(session, "eval-run", attrs.asdict(plan)).summary()}


def _show(session: Session, arguments: Arguments) -> dict[str, Any]:
    app = session.app
    if not arguments.run_id:
        return {"runs": run_rows(app, limit=20)}
    result = result_of(app, Store(app).run(arguments.run_id))
    if arguments.trial is None:
        return result.as_data()
    text = transcript_of(app, result, arguments.trial, room=_MAX_TRANSCRIPT)
    return {"id": result.id, "trial": arguments.trial, "transcript": text}


def command(session: Session, text: str) -> str:
    app = session.app
    match text.split():
        case [] | ["list"]:
            rows = run_rows(app, limit=20)
            return table(rows, RUN_COLUMNS) if rows else f"Nothing has been run yet. {_USAGE}"
        case ["run", *suite]:
            request = Request("run", " ".join(suite))
        case ["ablate" | "quick" as word, target, *suite]:
            request = Request("quick" if word == "quick" else "ablate", " ".join(suite), target)
        case ["diff", baseline, *suite]:
            request = Request("diff", " ".join(suite), baseline=baseline)
        case ["show", run] | [run] if run not in ("ablate", "quick", "diff", "show", "help"):
            return result_of(app, Store(app).run(run)).as_text()
        case _:
            raise OmdError(_USAGE)
    plan = make_plan(session, request)
    prepared = app.proposals.prepare(session, "eval-run", attrs.asdict(plan))
    proposal = app.proposals.apply(Call(session), prepared.id)
    started = f" To follow it: /omd-eval {plan.id}" if proposal.status == "committed" else ""
    return proposal.outcome() + started
