"""What each action of ``omd eval`` does."""

import signal
import sys
from argparse import Namespace
from pathlib import Path

import attrs

from omd_console.cli import Cli
from omd_contracts.experiments import Request
from omd_core import OmdError, one_line, structure, visible, write_atomically

from ._capture import capture_task
from ._choosing import named_suite
from ._judge import check_tasks
from ._listing import RUN_COLUMNS, run_rows, transcript_of, when
from ._planning import make_plan
from ._plans import Plan, with_budget
from ._progress import progress_bar
from ._proposal import propose_run, propose_suite, stop_run, withdraw_approval
from ._reports import html, junit
from ._results import Result, result_of
from ._reviews import suite_files
from ._runs import carry_out
from ._snapshots import Snapshot, Snapshots
from ._steps import verifying_command
from ._store import Store
from ._turns import recorded_turns


def start(args: Namespace, cli: Cli) -> int:
    plan = make_plan(cli.session, _request(args, args.action))
    if plan.unapproved or not Store(cli.app).is_approved(plan.grant):
        # Typing its name is approval enough for the suite that OMD ships.
        shipped = plan.suite_name == "starter" and not plan.unapproved
        cli.decide(propose_run(cli.session, plan, background=False), yes=args.yes or shipped)
    return _carry_out(args, cli, plan)


def resume(args: Namespace, cli: Cli) -> int:
    store = Store(cli.start())
    plan = store.run(args.run).plan
    if not store.is_approved(plan.grant):
        raise OmdError("The approval of this run's suite was withdrawn. Start the run again.")
    plan = with_budget(plan, _request(args, plan.mode))
    return _carry_out(args, cli, plan, queued=args.queued)


def show(args: Namespace, cli: Cli) -> None:
    result = result_of(cli.app, args.run)
    if args.trial is None and not args.failed:
        _present(args, cli, result)
    else:
        shown = transcript_of(result, args.trial)
        _print(args, cli, shown, shown["transcript"])


def files(args: Namespace, cli: Cli) -> None:
    review = suite_files(cli.session, args.suite, args.task)
    _print(args, cli, review.blocks, review.as_text())


def stop(args: Namespace, cli: Cli) -> None:
    run = stop_run(cli.app, args.run)
    _print(args, cli, {"id": run}, f"Stopping. To go on: omd eval resume {run}")


def revoke(args: Namespace, cli: Cli) -> None:
    plan = Store(cli.app).run(args.run).plan
    title = withdraw_approval(cli.app, plan, via="terminal")
    _print(args, cli, {"suite": plan.suite}, one_line(f"{title} no longer counts as evidence."))


def runs(args: Namespace, cli: Cli) -> None:
    empty = "Nothing has been run yet. `omd eval --help` says how."
    cli.print_rows(run_rows(cli.app), RUN_COLUMNS, as_json=args.json, empty=empty)


def snapshot(args: Namespace, cli: Cli) -> None:
    frozen = Snapshots(cli.session).named(args.name)
    key = frozen.store(cli.app)
    _print(args, cli, {"digest": key, **frozen.summary()}, key)


def snapshots(args: Namespace, cli: Cli) -> None:
    rows = []
    for key, at in Store(cli.app).snapshots().items():
        frozen = Snapshot.load(cli.app, key)
        row = {"digest": key, "id": key[:12], "when": when(at), "model": frozen.model}
        rows.append(row | {"assets": len(frozen.assets)})
    columns = ("id", "when", "model", "assets")
    cli.print_rows(rows, columns, as_json=args.json, empty="There are no snapshots yet.")


def check(args: Namespace, cli: Cli) -> int:
    choice, app = named_suite(cli.session, args.suite), cli.app
    suite, store = choice.suite, Store(app)
    if args.suite != "starter" and not store.is_approved(suite.digest):
        cli.decide(propose_suite(cli.session, suite.digest, args.suite), yes=args.yes)
    tasks = suite.tasks(app)
    found = check_tasks(app, tasks, list(map(Path, choice.folders)))
    rows, lines = [], []
    for name, flaws in found.items():
        solved = tasks[name].has_solution
        rows.append({"task": name, "ok": not flaws, "has_solution": solved, "flaws": flaws})
        note = "" if solved or flaws else " (no solution, so nothing shows that it can be passed)"
        lines.append(one_line(f"{'rejected' if flaws else 'ok':8}  {name}{note}"))
        lines += [f"    {line}" for flaw in flaws for line in visible(flaw).split("\n")]
    _print(args, cli, rows, "\n".join(lines))
    if any(found.values()):
        return 1
    store.mark_checked(suite.digest)
    return 0


def sessions(args: Namespace, cli: Cli) -> None:
    rows = [
        {
            "session": turn.session,
            "turn": turn.number,
            "when": when(turn.at),
            "command": verifying_command(turn.commands)[:40],
            "prompt": turn.prompt[:50],
        }
        for turn in recorded_turns(cli.app)
        if turn.root == str(cli.session.workspace.root)
    ]
    columns = ("session", "turn", "when", "command", "prompt")
    empty = "No turn has been recorded in this project."
    cli.print_rows(rows, columns, as_json=args.json, empty=empty)


def capture(args: Namespace, cli: Cli) -> None:
    draft = capture_task(
        cli.session, args.session, args.turn, command=args.command, name=args.name, into=args.into
    )
    lines = [f"Drafted {draft.folder}", f"It is verified by: {draft.command}"]
    lines += [f"Warning: {warning}" for warning in draft.warnings]
    lines.append(f"Read its task.yml, then run: omd eval check {draft.reference}")
    _print(args, cli, draft, "\n".join(map(one_line, lines)))


def _request(args: Namespace, mode: str) -> Request:
    given = {
        name: value for name, value in vars(args).items() if name in attrs.fields_dict(Request)
    }
    return structure(given | {"mode": mode}, Request)


def _carry_out(args: Namespace, cli: Cli, plan: Plan, *, queued: bool = False) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress_bar() as watch:
            result = carry_out(cli.app, plan, watch, queued=queued)
    except KeyboardInterrupt:
        print(f"omd: Interrupted. To go on: omd eval resume {plan.id}", file=sys.stderr)
        raise
    _present(args, cli, result)
    return result.exit_code


def _present(args: Namespace, cli: Cli, result: Result) -> None:
    _print(args, cli, result.as_data(), result.as_text("omd eval"))
    if args.junit:
        write_atomically(args.junit, junit(result))
    if args.html:
        write_atomically(args.html, html(result))


def _print(args: Namespace, cli: Cli, data: object, text: str) -> None:
    if args.json:
        cli.print_json(data)
    else:
        print(text)
