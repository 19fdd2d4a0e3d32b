"""``omd memory``."""

from argparse import ArgumentParser, Namespace

from omd_console.cli import Cli
from omd_core import one_line

from ._connection import connect, disconnect
from ._status import Part, status


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(action="status", json=False)
    actions = parser.add_subparsers(dest="action")
    joining = actions.add_parser("connect", help="give the agent AgentMemory's tools")
    for flag, text in (
        ("--with-hooks", "also send sessions to the server, and start each with saved context"),
        ("--no-guidelines", "leave AGENTS.md as it is"),
        ("--force", "replace AgentMemory's old hook bridge"),
    ):
        joining.add_argument(flag, action="store_true", help=text)
    checking = actions.add_parser("status", help="check the tools and capture")
    checking.add_argument("--json", action="store_true", help="print JSON")
    actions.add_parser("disconnect", help="undo connect; saved memories stay")


def run(args: Namespace, cli: Cli) -> int:
    if args.action == "connect":
        guidelines = not args.no_guidelines
        lines = [
            *connect(cli.session, capture=args.with_hooks, guidelines=guidelines, force=args.force),
            "AgentMemory is connected from the next launch.",
            *_lines(status(cli.session)),
        ]
    elif args.action == "disconnect":
        lines = [
            *disconnect(cli.session),
            "AgentMemory is disconnected from the next launch. Saved memories stay.",
        ]
    else:
        parts = status(cli.session)
        cli.print_json(parts) if args.json else print("\n".join(map(one_line, _lines(parts))))
        return int(any(part["state"] == "failing" for part in parts.values()))
    print("\n".join(map(one_line, lines)))
    return 0


def _lines(parts: dict[str, Part]) -> list[str]:
    lines = []
    for name, part in parts.items():
        lines.append(f"{name:<9}{part['state']:<9}{part['detail']}")
        lines += [" " * 18 + note for note in part["notes"]]
    return lines
