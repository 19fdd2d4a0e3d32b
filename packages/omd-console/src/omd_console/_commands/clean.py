"""``omd clean``."""

import math
import sys
from argparse import ArgumentParser, Namespace

from omd_core import Review, UsageError, one_line

from .._leftovers import delete, find_leftovers
from ..cli import Cli
from ..terminal import has_terminal


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Evidence, history, settings, skills and plugins are never touched."
    parser.add_argument(
        "--days",
        type=float,
        default=30,
        help="keep caches used within N days (default: 30)",
        metavar="N",
    )
    parser.add_argument("--yes", action="store_true", help="delete without asking")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace, cli: Cli) -> int:
    if not 0 <= args.days < math.inf:
        raise UsageError("--days takes a number, 0 or more.")
    found = find_leftovers(cli.home, cli.environ, args.days)
    rows = [
        {"kind": each.kind, "size": _size(each.bytes), "bytes": each.bytes, "path": str(each.path)}
        | {"status": f"kept: {each.kept}" if each.kept else "can go"}
        for each in found
    ]
    going = [(each, row) for each, row in zip(found, rows, strict=True) if not each.kept]
    total = _size(sum(each.bytes for each, _ in going))
    if not args.json:
        columns = ("kind", "size", "status", "path")
        cli.print_rows(rows, columns, as_json=False, empty="There is nothing to clean.")
    deletes = bool(going) and (args.yes or (has_terminal() and not args.json))
    if deletes and not args.yes:
        cli.confirm(Review(f'Delete what is marked "can go" ({total})'), yes=False)
        # A session may have started while the question waited.
        kept = {each.path: each.kept for each in find_leftovers(cli.home, cli.environ, args.days)}
        for each, _ in going:
            if kept.get(each.path):
                print(one_line(f"Kept after all ({kept[each.path]}): {each.path}"))
        going = [(each, row) for each, row in going if kept.get(each.path) == ""]
        total = _size(sum(each.bytes for each, _ in going))
    failed = False
    for each, row in going if deletes else ():
        try:
            delete(each.path)
            row["status"] = "deleted"
        except OSError as error:
            failed, row["status"] = True, "failed"
            print(one_line(f"omd: Cannot delete {each.path}: {error}"), file=sys.stderr)
    if args.json:
        cli.print_json(rows)
    elif going and not failed:
        print(f"Freed {total}." if deletes else f"To free {total}, pass --yes.")
    return int(failed)


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 100_000 else f"{count / 1e3:.0f} kB"
