"""``omd trust``."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .._errors import OmdError
from .._text import one_line
from .._trust_review import prepare_trust
from .._workspace import Workspace
from .context import Cli


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", default="list", choices=["list", "add", "remove"])
    parser.add_argument("path", nargs="?", default=".", type=Path, help="a folder of the project")
    parser.add_argument("--yes", action="store_true", help="trust what is shown without asking")
    parser.add_argument("--json", action="store_true", help="print the list as JSON")


def run(args: Namespace, cli: Cli) -> None:
    app = cli.start()
    if args.action == "add":
        print(one_line(_add(cli, args.path.expanduser(), yes=args.yes)))
    elif args.action == "remove":
        workspace = Workspace.at(args.path.expanduser())
        if not app.trust.remove(workspace):
            raise OmdError(f"{workspace.root} was not trusted.")
        app.decisions.record("revoked", f"Trust {workspace.root}", via="terminal")
        print(one_line(f"{workspace.root} is no longer trusted."))
    else:
        workspaces = [Workspace.at(Path(root)) for root in app.trust.repositories()]
        rows = [{"root": str(w.folder), "waiting": len(app.trust.waiting(w))} for w in workspaces]
        cli.print_rows(rows, ("root", "waiting"), as_json=args.json, empty="Nothing is trusted.")


def _add(cli: Cli, folder: Path, *, yes: bool) -> str:
    if not folder.is_dir():
        raise OmdError(f"{folder} is not a folder.")
    session = cli.session_at(folder)
    proposal = prepare_trust(session)
    if proposal is None:
        return f"{session.workspace.root} is trusted, and nothing waits for review."
    try:
        cli.confirm(proposal.review, yes=yes)
    except BaseException:
        cli.app.proposals.close(proposal, "discarded", via="terminal")
        raise
    proposal = cli.app.proposals.approve(proposal, via="terminal, --yes" if yes else "terminal")
    if proposal.status != "committed":
        raise OmdError(proposal.outcome())
    return f"{session.workspace.root} is trusted."
