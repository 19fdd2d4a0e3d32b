"""``omd trust``."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import attrs

from omd_core import OmdError, Session, UsageError, Workspace, one_line

from .._trust.detaching import detach, detach_review
from .._trust.dialogue import Dialogue, decline, prepare_trust
from .._trust.items import Item, in_full, select, trust_items
from ..cli import Cli
from ..terminal import has_terminal, page

_ACTIONS = ["list", "show", "add", "decline", "remove", "detach"]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=_ACTIONS)
    parser.add_argument("path", nargs="?", default=".", type=Path, help="a folder of the project")
    parser.add_argument("--only", metavar="ITEMS", help="numbers, ranges or names: 1,4-6,pdf")
    parser.add_argument("--yes", action="store_true", help="trust what is shown without asking")
    parser.add_argument("--json", action="store_true", help="print the list or the items as JSON")


def run(args: Namespace, cli: Cli) -> None:
    app, folder = cli.start(), args.path.expanduser()
    if args.only is not None and (
        args.action not in ("show", "add", "decline") or not args.only.strip(" ,")
    ):
        raise UsageError("--only takes items, and goes with show, add or decline.")
    if args.action == "list":
        workspaces = [
            attrs.evolve(Workspace.at(Path(root)), repository=Path(root))
            for root in app.trust.repositories()
        ]
        rows = [{"root": str(w.folder), "waiting": len(app.trust.waiting(w))} for w in workspaces]
        cli.print_rows(rows, ("root", "waiting"), as_json=args.json, empty="Nothing is trusted.")
    elif args.action == "remove":
        workspace = app.trust.workspace(folder)
        if not app.trust.remove(workspace):
            raise OmdError(f"{workspace.root} was not trusted.")
        app.decisions.record("revoked", f"Trust {workspace.root}", via="terminal")
        print(one_line(f"{workspace.root} is no longer trusted."))
    elif not folder.is_dir():
        raise OmdError(f"{folder} is not a folder. To name an item, use --only.")
    elif args.action == "detach":
        print(one_line(_detach(cli, folder, yes=args.yes)))
    elif args.action == "show":
        _show(cli, cli.session_at(folder), args)
    elif args.action == "decline":
        session = cli.session_at(folder)
        decline(session, items := _chosen(session, args.only))
        print(f"Declined {len(items)}. They stay as they are, and you are not asked again.")
    else:
        print(one_line(_add(cli, cli.session_at(folder), args)))


def _chosen(session: Session, only: str | None) -> list[Item]:
    items = trust_items(session.app, session.workspace)
    return select(items, only) if only else items


def _show(cli: Cli, session: Session, args: Namespace) -> None:
    items = _chosen(session, args.only)
    if args.json:
        cli.print_json(
            [attrs.asdict(each, filter=lambda f, _: f.name != "change") for each in items]
        )
    elif args.only:
        page(in_full(items))
    else:
        lines = (each.line + " [declined]" * each.declined for each in items)
        page("\n".join(lines) or "Nothing waits for review.")


def _add(cli: Cli, session: Session, args: Namespace) -> str:
    dialogue, root = Dialogue(session), session.workspace.root
    items = select(dialogue.left, args.only) if args.only else dialogue.left
    if not dialogue.has_questions:
        return f"{root} is trusted, and nothing waits for review."
    if args.yes or not has_terminal():
        if args.only:
            items = [attrs.evolve(item, declined=False) for item in items]
        cli.decide(prepare_trust(session, items), yes=args.yes)
    else:
        dialogue.open(items) if args.only else dialogue.overview()
        if not (
            dialogue.accepted
            or dialogue.declined
            or (dialogue.last and dialogue.last.status == "committed")
        ):
            raise OmdError("Not approved; nothing changed.")
        if dialogue.declined or dialogue.left:
            return dialogue.outcome()
    waiting = len(session.app.trust.waiting(session.workspace))
    return f"{root} is trusted." + (f" Still waiting: {waiting}." if waiting else "")


def _detach(cli: Cli, folder: Path, *, yes: bool) -> str:
    before, now = cli.app.trust.workspace(folder), Workspace.at(folder)
    if before != now:
        cli.confirm(detach_review(before, now), yes=yes)
        detach(cli.app, before, now, via="terminal")
    return f"{now.folder} belongs to {now.repository}."
