"""``omd gaps`` and ``/omd-gaps``."""

from argparse import ArgumentParser, Namespace
from datetime import datetime
from typing import Any

from omd_console.cli import Cli
from omd_console.tables import table
from omd_contracts.evidence import misses
from omd_core import Session

from ._gaps import Gaps, project_of

_COLUMNS = ("id", "count", "sessions", "weight", "last_seen", "query")
_EMPTY = "No gaps are open."


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="include the closed gaps")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace, cli: Cli) -> None:
    rows = _rows(cli.session, closed_too=args.all)
    columns = (*_COLUMNS, "closed_by") if args.all else _COLUMNS
    cli.print_rows(rows, columns, as_json=args.json, empty=_EMPTY)


def command(session: Session, text: str) -> str:
    rows = _rows(session, closed_too=False)
    return table(rows, ("id", "count", "query")) if rows else _EMPTY


def _rows(session: Session, *, closed_too: bool) -> list[dict[str, Any]]:
    app, project = session.app, project_of(session)
    gaps = app.shared(Gaps)
    gaps.close_built_for()
    if gaps.noted_uses():
        from ._gap_matching import GapMatcher  # Imports numpy.

        app.shared(GapMatcher).close_answered()
    return [
        {
            "id": gap.id,
            "query": gap.query,
            "status": "closed" if gap.closed_by else "open",
            "count": gap.count,
            "sessions": len({miss.session for miss in misses(app, gap.id)}),
            "weight": gap.weight,
            "first_seen": _moment(gap.first_seen),
            "last_seen": _moment(gap.last_seen),
            "closed_by": gap.closed_by,
        }
        for gap in [*gaps.open(project), *(gaps.closed(project) if closed_too else [])]
    ]


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
