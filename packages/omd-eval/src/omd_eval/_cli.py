"""``omd eval``."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from omd_console.cli import Cli
from omd_console.reports import report_file
from omd_core import lazy

_SNAPSHOT = "current, without:REF, a proposal's id or a digest"
_SUITE = "history, starter, captured, project, a folder of tasks, or one task"
_MODEL = "run on this model; in a diff, only the candidate does"
_TARGET = "an instruction file, skill:NAME, mcp:NAME, a plugin's ref, or a proposal's id"
# The function of each action that has none of its own name in `_actions`.
_ELSEWHERE = {
    **dict.fromkeys(("run", "ablate", "quick", "diff"), "_actions:start"),
    "list": "_actions:runs",
    "mine": "_mining._cli:run",
    "export": "_sharing:export_result",
    "import": "_sharing:import_results",
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Exit codes: 0 passed, helps, improved, saves or no-regression; 3 failed, harms, "
        "regressed or costs; 4 any other verdict; 1 an error; 2 wrong usage."
    )
    parser.set_defaults(action="list", json=False)
    actions = parser.add_subparsers(metavar="ACTION")

    def add(name: str, summary: str) -> ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(action=name)
        action.add_argument("--json", action="store_true", help="print JSON")
        return action

    mine = add("mine", "Make tasks from the commits that change both code and tests")
    mine.add_argument("--last", type=int, default=200, metavar="N", help="commits (default: 200)")
    mine.add_argument("--command", default="", metavar="CMD", help="what runs the tests")
    mine.add_argument(
        "--setup", action="append", default=[], metavar="CMD", help="run first in each task"
    )
    mine.add_argument("--into", type=Path, metavar="FOLDER", help="where to write the tasks")
    mine.add_argument("--yes", action="store_true", help="run the tests unasked")

    plain = add("run", "Try one snapshot on a suite")
    plain.add_argument("--snapshot", dest="candidate", default="current", help=_SNAPSHOT)
    ablate = add("ablate", "Measure whether an instruction file, skill, plugin or server helps")
    quick = add("quick", "Take a five-pair first look, which opens no gate")
    for action in (ablate, quick):
        action.add_argument("target", help=_TARGET)
        action.add_argument("--snapshot", dest="candidate", default="current", help=_SNAPSHOT)
    diff = add("diff", "Compare two snapshots, or two models")
    diff.add_argument("baseline", help=_SNAPSHOT)
    diff.add_argument("candidate", nargs="?", default="current", help="by default, current")
    resume = add("resume", "Go on with a run, or give it a larger budget")
    resume.add_argument("--queued", action="store_true", help=SUPPRESS)
    show = add("show", "Print a run's result, or one trial's transcript")
    show.add_argument("--trial", type=int, metavar="N", help="print the transcripts of pair N")
    show.add_argument("--failed", action="store_true", help="print a failed trial, and why")
    files = add("files", "Print a suite's tasks and their checks")
    files.add_argument("suite", help=f"the digest in a review, or {_SUITE}")
    files.add_argument("task", nargs="?", default="", help="only this task")
    stop = add("stop", "Stop a run that is going on")
    revoke = add("revoke", "Withdraw your approval of a run's suite")
    check = add("check", "Reject tasks that pass untouched or fail on their solution")
    check.add_argument("suite", nargs="?", default="captured", help=f"{_SUITE} (default: captured)")
    export = add("export", "Print a run's figures and digests, for others to import")
    export.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="such as NAME.omd-eval.json"
    )
    imported = add("import", "Keep and show someone else's result, which opens no gate")
    imported.add_argument("files", nargs="*", type=Path, metavar="FILE", help="none: list them")

    for action in (resume, show, stop, revoke, export):
        action.add_argument("run", nargs="?", default="", help="a run's id (default: the latest)")
    for action in (plain, ablate, quick, diff):
        action.add_argument("--suite", default="", help=f"{_SUITE} (default: history, once mined)")
        action.add_argument("--model", default="", metavar="ID", help=_MODEL)
    for action in (plain, ablate, quick, diff, check):
        action.add_argument("--yes", action="store_true", help="approve a new suite unasked")
    for action in (plain, resume):
        action.add_argument("--trials", dest="rounds", type=int, metavar="N", help="trials in all")
    for action in (ablate, diff, resume):
        action.add_argument("--pairs", dest="rounds", type=int, metavar="N", help="the most pairs")
        action.add_argument("--margin", type=float, metavar="POINTS", help="by default, 20")
    for action in (plain, ablate, quick, diff, resume):
        action.add_argument("--tokens", type=int, metavar="N", help="start no trial past N tokens")
        action.add_argument("--concurrency", type=int, metavar="N", help="trials at once")
        action.add_argument("--executor", default="", help="local or dask")
    for action in (plain, ablate, quick, diff, resume, show):
        action.add_argument("--junit", type=Path, metavar="FILE", help="write JUnit XML")
        action.add_argument("--html", type=report_file, metavar="FILE", help="write a report")

    add("list", "List runs")
    snapshot = add("snapshot", "Freeze the present set-up and print its digest")
    snapshot.add_argument("name", nargs="?", default="current", help=_SNAPSHOT)
    add("snapshots", "List snapshots")
    add("sessions", "List the recorded turns that capture can use")
    capture = add("capture", "Draft a task from a session's real work")
    capture.add_argument(
        "session",
        nargs="?",
        default="",
        help="a session, or skill:NAME for the one that taught it (default: the latest here)",
    )
    capture.add_argument(
        "--turn", type=int, help="default: the last that changed and checked files"
    )
    capture.add_argument("--command", default="", help="the command that verifies the result")
    capture.add_argument("--name", default="", help="the task's name")
    capture.add_argument("--into", type=Path, metavar="FOLDER", help="the suite to add it to")


def run(args: Namespace, cli: Cli) -> int | None:
    name = _ELSEWHERE.get(args.action, f"_actions:{args.action}")
    status: int | None = lazy(f"omd_eval.{name}")()(args, cli)
    return status
