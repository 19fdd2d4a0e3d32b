"""``omd web``."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from omd_console.cli import Cli

from . import hosts

_PASSED_ON = {
    "--host": ("ADDRESS", "listen on this address of the machine (default: 127.0.0.1)"),
    "--public-url": ("URL", "the address to print, behind a proxy"),
    "--tls-cert": ("FILE", "serve HTTPS with this certificate chain"),
    "--tls-key": ("FILE", "its private key"),
}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=_port, help="listen on this port; 0 picks a free one")
    add("--no-open", action="store_true", help="do not open the browser")
    for option, (value, text) in _PASSED_ON.items():
        add(option, dest=option, metavar=value, help=text)
    text = "another name under which the browser may reach it"
    add("--trusted-host", action="extend", nargs="+", default=[], metavar="HOST", help=text)
    hosts.add_options(parser)


def run(args: Namespace, cli: Cli) -> None:
    if limit := _visitor_limit(cli):
        advice = "keep the web UI's address and cookie from the agent"
        print(f"omd: {limit}, so {advice}.", file=sys.stderr)
    given = [("--port", args.port), *((option, vars(args)[option]) for option in _PASSED_ON)]
    given += [("--trusted-host", host) for host in args.trusted_host]
    words = [f"{option}={value}" for option, value in given if value is not None]
    hosts.start(cli, "web", args, words + ["--no-open"] * args.no_open)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError("expected a number from 0 to 65535")
    return int(text)


def _visitor_limit(cli: Cli) -> str:
    if sys.platform != "linux":
        return "This system does not show which program opens a connection"
    if cli.environ.get("SSH_CONNECTION"):
        from omd_sandbox import marks_sockets

        if not marks_sockets():
            return "This kernel cannot tell an SSH tunnel from a program in the sandbox"
    return ""
