"""``omd improve``."""

from argparse import SUPPRESS, ArgumentParser, Namespace

from omd_console.cli import Cli
from omd_console.reports import report_file


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "The same command goes on with a run that was stopped. Exit codes: 0 a proposal waits; "
        "4 nothing was proposed; 1 an error; 2 wrong usage; 130 stopped."
    )
    add = parser.add_argument
    text = "skill:NAME or an instruction file (default: learn a skill for this repository)"
    add("target", nargs="?", default="", help=text)
    add_options(parser)
    add("--yes", action="store_true", help="approve the run unasked, but not its proposal")
    add("--json", action="store_true", help="print JSON")
    add("--html", type=report_file, metavar="FILE", help="write a report")
    other = parser.add_mutually_exclusive_group().add_argument
    other("--show", nargs="?", const="", metavar="RUN", help="print a run (default: the latest)")
    other("--stop", nargs="?", const="", metavar="RUN", help="stop a run that is going on")
    other("--queued", help=SUPPRESS)


def add_options(parser: ArgumentParser) -> None:
    """Those that ``/omd-improve`` takes too."""
    add = parser.add_argument
    text = "history, captured, project or a folder of tasks (default: history, mined if need be)"
    add("--suite", default="", help=text)
    add("--trials", type=int, metavar="N", help="the most trials (default: 300)")
    add("--tokens", type=int, metavar="N", help="start nothing past N tokens")
    add("--reflect-model", default="", metavar="ID", help="the model that writes the new texts")
    add("--concurrency", type=int, metavar="N", help="trials at once")
    add("--executor", default="", help="local or dask")


def run(args: Namespace, cli: Cli) -> int:
    from ._terminal import improve

    return improve(args, cli)
