"""What each action of ``omd eval`` does."""

import os
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import attrs

from omd_core import Cli, OmdError, Review, one_line, structure, visible, write_atomically

from ._checking import check_tasks
from ._listing import RUN_COLUMNS, run_rows, transcript_of
from ._plans import Plan, Request, make_plan, with_budget
from ._reports import BAD_VERDICTS, GOOD_VERDICTS, html, junit
from ._results import Result, live_status, record_evidence, result_of, run_lock
from ._reviews import plan_review, suite_review
from ._runs import carry_out
from ._snapshots import Snapshot, Snapshots
from ._store import Store
from ._suites import find_tasks, freeze_suite
from ._tally import Tally


def start(args: Namespace, cli: Cli) -> int:
    plan = make_plan(cli.session, _request(args, args.action))
    if plan.unapproved or not Store(cli.app).is_approved(plan.suite):
        review = plan_review(cli.app, plan)
        # Typing its name is approval enough for the suite that OMD ships.
        shipped = plan.suite_name == "starter" and not plan.unapproved
        _approve(cli, plan.suite, review, ask=not shipped, yes=args.yes)
    return _carry_out(args, cli, plan)


def resume(args: Namespace, cli: Cli) -> int:
    store = Store(cli.start())
    plan = structure(store.run(args.run).plan, Plan)
    if not store.is_approved(plan.suite):
        raise OmdError("The approval of this run's suite was withdrawn. Start the run again.")
    return _carry_out(args, cli, with_budget(plan, _request(args, plan.mode)))


def show(args: Namespace, cli: Cli) -> None:
    result = result_of(cli.app, Store(cli.app).run(args.run))
    if args.trial is None:
        _present(args, cli, result)
    else:
        text = transcript_of(cli.app, result, args.trial)
        _print(args, cli, {"id": result.id, "trial": args.trial, "transcript": text}, text)


def stop(args: Namespace, cli: Cli) -> None:
    run = Store(cli.app).run(args.run)
    if live_status(cli.app, run) != "running":
        raise OmdError(f"The run {run.id} is not running.")
    os.kill(int(run_lock(cli.app, run.id).read_text("ascii")), signal.SIGTERM)
    _print(args, cli, {"id": run.id}, f"Stopping. To go on: omd eval resume {run.id}")


def revoke(args: Namespace, cli: Cli) -> None:
    app, store = cli.app, Store(cli.app)
    plan = structure(store.run(args.run).plan, Plan)
    store.withdraw(plan.suite)
    title = f"The suite {plan.suite_name} ({plan.suite[:12]})"
    app.decisions.record("revoked", title, via="terminal")
    for run in store.runs():
        if run.plan["suite"] == plan.suite:
            record_evidence(app, result_of(app, run))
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
        frozen, when = Snapshot.load(cli.app, key), time.strftime("%F %H:%M", time.localtime(at))
        row = {"digest": key, "id": key[:12], "when": when, "model": frozen.model}
        rows.append(row | {"assets": len(frozen.assets)})
    columns = ("id", "when", "model", "assets")
    cli.print_rows(rows, columns, as_json=args.json, empty="There are no snapshots yet.")


def check(args: Namespace, cli: Cli) -> int:
    app, files = cli.session.app, find_tasks(cli.session, args.suite)
    suite, store = freeze_suite(app, files), Store(app)
    if args.suite != "starter" and not store.is_approved(suite.digest):
        _approve(cli, suite.digest, suite_review(app, suite, args.suite), ask=True, yes=args.yes)
    tasks = suite.tasks(app)
    found = check_tasks(app, tasks, [file.parent for file in files])
    rows, lines = [], []
    for name, flaws in found.items():
        solved = bool(tasks[name].solution or tasks[name].spec.deletes)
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
    from ._capture import turn_rows

    columns = ("session", "turn", "when", "command", "prompt")
    empty = "No turn has been recorded in this project."
    cli.print_rows(turn_rows(cli.session), columns, as_json=args.json, empty=empty)


def capture(args: Namespace, cli: Cli) -> None:
    from ._capture import capture_task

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


def _approve(cli: Cli, suite: str, review: Review, *, ask: bool, yes: bool) -> None:
    if ask:
        cli.confirm(review, yes=yes)
    Store(cli.app).approve(suite)
    cli.app.decisions.record("approved", review.title, via="terminal")


def _carry_out(args: Namespace, cli: Cli, plan: Plan) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _progress_bar(plan) as progress:
            result = carry_out(cli.app, plan, progress)
    except KeyboardInterrupt:
        print(f"omd: Interrupted. To go on: omd eval resume {plan.id}", file=sys.stderr)
        raise
    _present(args, cli, result)
    if result.status != "done":
        return 1
    return 0 if result.verdict in GOOD_VERDICTS else 3 if result.verdict in BAD_VERDICTS else 4


@contextmanager
def _progress_bar(plan: Plan) -> Iterator[Callable[[Tally], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("trials" if plan.mode == "run" else "pairs"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        row = bar.add_task("", total=plan.rounds)

        def update(tally: Tally) -> None:
            tokens = sum(trial.tokens for arm in tally.trials for trial in arm.values())
            score = f"{tally.comparison.wins} better, {tally.comparison.losses} worse, "
            text = f"{'' if plan.mode == 'run' else score}{tokens:,} tokens"
            bar.update(row, completed=len(tally.rounds), description=text)

        yield update


def _present(args: Namespace, cli: Cli, result: Result) -> None:
    text = result.as_text()
    if result.status in ("error", "interrupted"):
        text += f"\nTo go on: omd eval resume {result.id}"
    elif result.nothing_passed:
        text += f"\nTo see why: omd eval show {result.id} --trial 1"
    elif result.verdict == "inconclusive" and result.plan.mode in ("ablate", "diff"):
        text += f"\nTo add pairs: omd eval resume {result.id} --pairs {2 * result.plan.rounds}"
    _print(args, cli, result.as_data(), text)
    if args.junit:
        write_atomically(args.junit, junit(result))
    if args.html:
        write_atomically(args.html, html(cli.app, result))


def _print(args: Namespace, cli: Cli, data: object, text: str) -> None:
    if args.json:
        cli.print_json(data)
    else:
        print(text)
