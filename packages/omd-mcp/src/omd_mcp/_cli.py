"""``omd mcp``."""

import sys
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import attrs

from omd_console.cli import Cli
from omd_core import OmdError, Review, one_line, visible

from ._adding import add, remove
from ._catalog import definition, definitions
from ._control import listing, revoke
from ._launch import STARTED_BY_OMD
from ._proposals import prepare_activation
from ._review import masking_warnings, start_review
from ._service import index

_INDEXED_AT_ONCE = 4


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(action="list", json=False)
    actions = parser.add_subparsers(dest="action")
    listed = actions.add_parser("list", help="list the servers; nothing starts")
    added = actions.add_parser("add", help="define a server for all your projects; nothing starts")
    added.add_argument("name")
    added.add_argument("target", nargs="+", metavar="TARGET", help="a URL, or -- COMMAND ARGUMENTS")
    added.add_argument(
        "-e", "--env", action="append", default=[], metavar="NAME[=VALUE]", help="set or pass on"
    )
    added.add_argument("-H", "--header", action="append", default=[], metavar="'NAME: VALUE'")
    added.add_argument("-t", "--transport", choices=["stdio", "http", "sse"])
    removed = actions.add_parser("remove", help="stop and forget a server that you added")
    indexed = actions.add_parser("index", help="start servers once, to make their tools searchable")
    indexed.add_argument("names", nargs="*", metavar="NAME", help="all, if none is named")
    allow = actions.add_parser("allow", help='approve a server "always", or its changed tools')
    revoke = actions.add_parser("revoke", help="withdraw its approval and stop it in every session")
    serve = actions.add_parser("serve", help="give OMD's tools to an MCP client over stdio")
    serve.add_argument("--folder", type=Path, default=Path(), help="the project to work in")
    for each in (removed, allow, revoke):
        each.add_argument("name")
    for each in (listed, indexed):
        each.add_argument("--json", action="store_true", help="print JSON")
    for each in (indexed, allow):
        each.add_argument("--yes", action="store_true", help="do not ask")


def run(args: Namespace, cli: Cli) -> int:
    if args.action == "index":
        return _index(args, cli)
    if args.action == "serve":
        _serve(args, cli)
    elif args.action in ("add", "remove"):
        (add if args.action == "add" else remove)(args, cli)
    elif args.action == "allow":
        _allow(args, cli)
    elif args.action == "revoke":
        print(revoke(cli.session, args.name, "terminal"))
    else:
        columns = ("name", "status", "tools", "source")
        empty = "No MCP server is defined. See `omd mcp add` and `omd preset list`."
        cli.print_rows(listing(cli.session), columns, as_json=args.json, empty=empty)
    return 0


def _serve(args: Namespace, cli: Cli) -> None:
    if cli.environ.get(STARTED_BY_OMD):
        raise OmdError("OMD does not start itself as one of its own MCP servers.")
    if not args.folder.is_dir():
        raise OmdError(f"{args.folder} is not a folder.")
    from ._serve import serve

    serve(cli, args.folder)


def _allow(args: Namespace, cli: Cli) -> None:
    proposal = prepare_activation(cli.session, definition(cli.session, args.name))
    cli.decide(proposal, yes=args.yes, always=bool(proposal.grant))
    print(one_line(f"{args.name} is approved and starts when one of its tools is called."))


def _index(args: Namespace, cli: Cli) -> int:
    session = cli.session
    names = args.names or [name for name, s in definitions(session).items() if not s.problem]
    servers = [definition(session, name) for name in dict.fromkeys(names)]
    if reviews := {server.name: start_review(session, server) for server in servers}:
        review = Review(
            "Start these MCP servers once, list their tools and stop them",
            tuple(f"{name}: {' '.join(each.effects)}" for name, each in reviews.items()),
            (
                "Each runs with your permissions, outside the sandbox. No tool is called.",
                *(warning for server in servers for warning in masking_warnings(server)),
            ),
            tuple(attrs.evolve(each.blocks[0], label=name) for name, each in reviews.items()),
        )
        cli.confirm(review, yes=args.yes)
    rows = []
    with ThreadPoolExecutor(_INDEXED_AT_ONCE) as pool, ExitStack() as on_exit:
        on_exit.callback(pool.shutdown, cancel_futures=True)  # Ctrl-C starts no more servers.
        for name, job in [(server.name, pool.submit(index, session, server)) for server in servers]:
            try:
                rows.append({"name": name, "status": "indexed", "tools": len(job.result())})
            except OmdError as error:
                rows.append({"name": name, "status": "failed", "error": str(error)})
                print(f"omd: {visible(str(error))}", file=sys.stderr)
    empty = "No MCP server is defined."
    cli.print_rows(rows, ("name", "status", "tools"), as_json=args.json, empty=empty)
    return int(any("error" in row for row in rows))
