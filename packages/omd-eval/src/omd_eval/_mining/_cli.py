"""``omd eval mine``."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from omd_console.cli import Cli
from omd_console.terminal import has_terminal
from omd_core import OmdError, one_line

from .._progress import progress_bar
from ._mine import Mined, mine, waiting_commits
from ._order import MiningOrder, NoCommand, mining_review, prepare_mining


def run(args: Namespace, cli: Cli) -> None:
    order = _order(args, cli)
    if waiting := waiting_commits(cli.app, order):
        cli.confirm(mining_review(order, len(waiting)), yes=args.yes)
    with progress_bar() as watch:
        mined = mine(cli.app, order, watch)
    if args.json:
        cli.print_json(mined)
    else:
        print("\n".join(map(one_line, _lines(mined, order))))
    if not mined.tasks:
        reasons = Counter(each.reason for each in mined.skipped if each.commit in order.commits)
        raise OmdError(
            f"No commit made a task. Most often, {reasons.most_common(1)[0][0]}\n"
            f"Check that `{order.command}` works here, or give another with --command."
        )


def _order(args: Namespace, cli: Cli) -> MiningOrder:
    try:
        return prepare_mining(cli.session, args.last, args.command, args.into, args.setup)
    except NoCommand:
        if args.yes or not has_terminal():
            raise
        print("Which command runs this project's tests? ", end="", file=sys.stderr, flush=True)
        return prepare_mining(cli.session, args.last, sys.stdin.readline(), args.into, args.setup)


def _lines(mined: Mined, order: MiningOrder) -> Iterator[str]:
    yield from (f"made     {task.name}" for task in mined.tasks if task.new)
    for each in mined.skipped:
        if each.commit in order.commits:
            yield f"skipped  {each.commit[:10]}: {each.reason}"
    if mined.tasks:
        new = sum(task.new for task in mined.tasks)
        total = len(order.commits) + len(order.others)
        yield f"Tasks from {total} commits: {len(mined.tasks)} ({new} new), in {order.into}"
        yield "They are the suite `history`. Next, for example: omd eval ablate AGENTS.md"
