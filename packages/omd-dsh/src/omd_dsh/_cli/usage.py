"""``omd usage``."""

import sys
from argparse import ArgumentParser, Namespace
from datetime import date

from omd_core import Cli, one_line

from .._usage import COUNTS, KEYS, add_up, read_logs


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--by", nargs="+", choices=KEYS, default=KEYS, help="what to group by")
    parser.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace, cli: Cli) -> None:
    logs = read_logs(cli.home)
    for path in (path for path, log in logs.items() if not log["whole"]):
        print(one_line(f"omd: counted only the readable part of {path}"), file=sys.stderr)
    by = list(dict.fromkeys(args.by))
    rows = add_up(logs, by, str(args.since or ""))
    if rows and not args.json:
        rows.append({by[0]: "total"} | {name: sum(row[name] for row in rows) for name in COUNTS})
        rows = [row | {name: f"{row[name]:,}" for name in COUNTS} for row in rows]
    cli.print_rows(rows, (*by, *COUNTS), as_json=args.json, empty="No tokens were used.")
