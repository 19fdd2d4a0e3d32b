"""``omd proposals``."""

from argparse import ArgumentParser, Namespace

from omd_core import Answer, App, Decider, OmdError, Proposal, Review, one_line  # noqa: TID251
from omd_core.settings import CoreSettings

from ..cli import Cli
from ..terminal import ask_on_terminal, has_terminal

_VIA = "terminal"


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(action="list", all=False, json=False)
    actions = parser.add_subparsers(dest="action")
    summaries = {
        "list": "list the pending proposals",
        "grants": 'list what was approved "always"',
        "show": "show a proposal's review",
        "approve": "show the review, ask, and apply",
        "reject": "reject a pending proposal",
        "undo": "restore what an applied proposal replaced",
        "revoke": 'withdraw an "always" approval',
    }
    action = {name: actions.add_parser(name, help=summary) for name, summary in summaries.items()}
    for name, subparser in action.items():
        if name not in ("list", "grants"):
            subparser.add_argument("id")
        subparser.add_argument("--json", action="store_true", help="print JSON")
    action["list"].add_argument("--all", action="store_true", help="include decided ones")
    action["approve"].add_argument("--digest", help="approve this digest without being asked")
    action["approve"].add_argument("--always", action="store_true", help="for later sessions too")
    action["undo"].add_argument("--yes", action="store_true", help="do not ask")


def run(args: Namespace, cli: Cli) -> int:
    app = cli.start()
    if args.action in (None, "list"):
        found = app.proposals.having() if args.all else app.proposals.having("pending")
        rows = [proposal.summary() | {"folder": proposal.folder} for proposal in found]
        columns = ("id", "status", "kind", "title", "folder")
        cli.print_rows(rows, columns, as_json=args.json, empty="No proposal is waiting.")
        return 0
    if args.action == "grants":
        columns_of_grants = ("proposal", "kind", "title")
        empty = 'Nothing is approved "always".'
        cli.print_rows(app.decisions.grants(), columns_of_grants, as_json=args.json, empty=empty)
        return 0
    proposal = app.proposals.get(args.id)
    text = (
        f"{proposal.review.as_text()}\n\n{one_line(proposal.outcome())}\nDigest: {proposal.digest}"
    )
    if args.action == "revoke":
        app.decisions.revoke(proposal, via=_VIA)
        text = one_line(f"{proposal.id} ({proposal.review.title}) is no longer approved always.")
    elif args.action != "show":
        proposal = _decide(args, cli, proposal)
        notes = proposal.result.get("notes", ()) if proposal.status == "committed" else ()
        text = "\n".join(map(one_line, [proposal.outcome(), *notes]))
    if args.json:
        details = {"review": proposal.review, "result": proposal.result, "error": proposal.error}
        cli.print_json(proposal.summary() | details)
    else:
        print(text)
    return 0


def _decide(args: Namespace, cli: Cli, proposal: Proposal) -> Proposal:
    decider = cli.app.shared(Decider)
    if args.action == "reject":
        return decider.close(proposal, "rejected", via=_VIA)
    if args.action == "undo":
        if proposal.status == "committed":
            effects = ("Takes back the change below and restores what it replaced.",)
            review = Review(f"Undo: {proposal.review.title}", effects, (), proposal.review.blocks)
            cli.confirm(review, yes=args.yes)
        return decider.undo(proposal, via=_VIA)
    proposal = _approve(args, cli.app, proposal)
    if proposal.status not in ("committed", "approved", "granted"):
        raise OmdError(proposal.outcome())
    return proposal


def _approve(args: Namespace, app: App, proposal: Proposal) -> Proposal:
    decider = app.shared(Decider)
    if args.digest and args.digest.lower() != proposal.digest:
        raise OmdError(f"That is not the digest of {proposal.id}. Nothing changed.")
    if (proposal := decider.refuse_if_stale(proposal)).status != "pending":
        raise OmdError(f"Nothing to approve: {proposal.outcome()}")
    scripts_allowed = app.settings.get("core", CoreSettings).approve_mcp_without_terminal
    must_ask = proposal.needs_terminal and not scripts_allowed
    if args.digest and not must_ask:
        return decider.approve(proposal, via=f"{_VIA}, by digest", always=args.always)
    if must_ask and not has_terminal():
        raise OmdError(
            f"{proposal.id} came from an MCP client, whose agent may be able to run this command. "
            "It can only be approved by a person at a terminal."
        )
    if not has_terminal():
        raise OmdError(
            f"There is no terminal to ask on. Read `omd proposals show {proposal.id}`, "
            "then pass the digest it prints as --digest."
        )
    answer = ask_on_terminal(proposal.review, offer_always=app.proposals.offers_always(proposal))
    if answer is Answer.UNANSWERED:
        return proposal
    if answer is Answer.REJECT:
        return decider.close(proposal, "rejected", via=_VIA)
    return decider.approve(proposal, via=_VIA, always=args.always or answer is Answer.ALWAYS)
