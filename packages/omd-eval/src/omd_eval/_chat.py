"""``/omd-eval``. It takes the words of ``omd eval``, so that a hint works in both places."""

import shlex
from argparse import ArgumentError, ArgumentParser, Namespace

import attrs

from omd_console.tables import table
from omd_contracts.evaluation import shortened
from omd_contracts.experiments import Request
from omd_core import Call, OmdError, Session

from ._listing import MAX_TEXT, RUN_COLUMNS, run_rows, transcript_of
from ._planning import make_plan
from ._plans import Plan, with_budget
from ._proposal import propose_run, stop_run
from ._results import Result, result_of
from ._reviews import suite_files
from ._store import Store

_ACTIONS = ("ablate", "quick", "diff", "run", "resume", "show", "stop", "files", "help")
_USAGE = """\
/omd-eval                                  list runs
/omd-eval ablate REF [SUITE]               with and without it; quick takes five pairs
/omd-eval diff BASELINE [SUITE] [--model ID]
/omd-eval run [SUITE]
/omd-eval show [RUN] [--failed | --trial N]
/omd-eval stop [RUN], /omd-eval resume [RUN]
/omd-eval files SUITE [TASK]
Budgets: --pairs N, --tokens N"""


def command(session: Session, text: str) -> str:
    app, (words, given) = session.app, _parse(text)
    budget = Request("run", model=given.model, rounds=given.pairs, tokens=given.tokens)
    match words:
        case [] | ["list"]:
            rows = run_rows(app, limit=20)
            return table(rows, RUN_COLUMNS) if rows else f"Nothing has been run yet.\n{_USAGE}"
        case ["help"]:
            return _USAGE
        case ["run", *suite]:
            request = attrs.evolve(budget, suite=" ".join(suite))
        case ["ablate" | "quick" as mode, target, *suite]:
            request = attrs.evolve(budget, mode=mode, suite=" ".join(suite), target=target)
        case ["diff", baseline, *suite]:
            request = attrs.evolve(budget, mode="diff", suite=" ".join(suite), baseline=baseline)
        case ["resume", *run] if not run[1:]:
            return _start(session, with_budget(Store(app).run(*run).plan, budget))
        case ["stop", *run] if not run[1:]:
            return f"Stopping. To go on: /omd-eval resume {stop_run(app, *run)}"
        case ["files", name, *task]:
            return shortened(suite_files(session, name, " ".join(task)).as_text(), MAX_TEXT)
        case ["failed" | "show" as action, *run] if not run[1:]:
            return _show(result_of(app, *run), given.trial, given.failed or action == "failed")
        case [prefix] if prefix not in _ACTIONS:
            return _show(result_of(app, prefix), given.trial, given.failed)
        case _:
            raise OmdError(_USAGE)
    request = attrs.evolve(request, suite=request.suite or given.suite)
    return _start(session, make_plan(session, request))


def _parse(text: str) -> tuple[list[str], Namespace]:
    parser = ArgumentParser(add_help=False, exit_on_error=False, allow_abbrev=False)
    for option in (("--pairs", "--trials"), ("--tokens",), ("--trial",)):
        parser.add_argument(*option, type=int)
    for name in ("--model", "--suite"):
        parser.add_argument(name, default="")
    parser.add_argument("--failed", action="store_true")
    try:
        given, words = parser.parse_known_args(shlex.split(text))
    except (ArgumentError, ValueError) as error:
        raise OmdError(f"{error}\n{_USAGE}") from None
    if unknown := [word for word in words if word.startswith("--")]:
        raise OmdError(f"There is no option {unknown[0]}.\n{_USAGE}")
    return words, given


def _start(session: Session, plan: Plan) -> str:
    proposal = session.app.proposals.apply(Call(session), propose_run(session, plan).id)
    started = f" To follow it: /omd-eval {plan.id}" if proposal.status == "committed" else ""
    return proposal.outcome() + started


def _show(result: Result, trial: int | None, failed: bool) -> str:
    if trial is None and not failed:
        return result.as_text("/omd-eval")
    return str(transcript_of(result, trial, MAX_TEXT)["transcript"])
