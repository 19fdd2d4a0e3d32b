"""``omd web``: every word goes to the harness's web app."""

from argparse import Namespace

from omd_core import Cli

from .._launch import launch
from .._stamp import PROFILES


def run(args: Namespace, cli: Cli) -> None:
    launch(cli, ["--profile", PROFILES["web"], *args.rest])
