"""``omd setup``."""

from argparse import ArgumentParser, Namespace

from .._errors import UsageError, explain
from .._records import SetupStep
from .._redact import redact
from .._text import one_line
from .context import Cli


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("steps", nargs="*", metavar="STEP", help="run only these steps")


def run(args: Namespace, cli: Cli) -> int:
    app = cli.start()
    steps = app.named("omd_setup", SetupStep)
    if unknown := [name for name in args.steps if name not in steps]:
        raise UsageError(f"There is no step {unknown[0]!r}. Known: {', '.join(steps)}.")
    failed = False
    for name in args.steps or steps:
        try:
            line = f"ok      {name}: {steps[name].load()(app)}"
        except Exception as error:
            line, failed = f"failed  {name}: {redact(explain(error))}", True
        print(one_line(line), flush=True)
    return int(failed)
