"""``omd config``."""

from argparse import ArgumentParser, Namespace

from omd_core import Cli

from .._launch import launch
from .._stamp import PROFILES


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("profile", nargs="?", default="web", choices=list(PROFILES))


def run(args: Namespace, cli: Cli) -> None:
    launch(cli, ["--profile", PROFILES[args.profile], "--dump-config"], bridge=False)
