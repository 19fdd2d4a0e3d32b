"""``omd demo``."""

import shutil
import signal
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from omd_console.cli import Cli
from omd_console.reports import report_file
from omd_console.terminal import has_terminal
from omd_core import OmdError, UsageError, one_line, write_atomically


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="answer the tour's prompts, there only")
    text = "where to keep the report (default: a new temporary file)"
    parser.add_argument("--report", type=report_file, metavar="FILE", help=text)


def run(args: Namespace, cli: Cli) -> None:
    if not (args.yes or has_terminal()):
        raise UsageError("The tour asks for approvals. Run it on a terminal, or pass --yes.")
    if not shutil.which("git", path=cli.environ.get("PATH")):
        raise OmdError("The tour needs git, which is not on PATH.")
    from omd_testing import Machine, ScriptedModel

    from ._stage import Stage
    from ._tour import tour

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the home is deleted.
    with tempfile.TemporaryDirectory(prefix="omd-demo-") as folder, ScriptedModel() as model:
        machine = Machine(Path(folder), model)
        if sandbox := cli.environ.get("OMD_SANDBOX"):
            machine.env["OMD_SANDBOX"] = sandbox
        html = tour(Stage(machine, model, yes=args.yes))
    report = args.report or Path(tempfile.mkdtemp(prefix="omd-report-")) / "tour.html"
    write_atomically(report.absolute(), html)
    print("\nThe throwaway home is deleted.")
    print(f"Open the report in a browser: {one_line(report.absolute().as_uri())}")
