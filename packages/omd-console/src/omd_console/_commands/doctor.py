"""``omd doctor``."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import attrs

from omd_core import OmdError, Session, explain, one_line, redact

from ..cli import Cli
from ..hooks import omd_checks
from ..records import Finding


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--verify", action="store_true", help="also run the slow checks of files")


def run(args: Namespace, cli: Cli) -> int:
    found = _findings(cli, slow=args.verify)
    findings = [(name, attrs.evolve(f, text=redact(f.text))) for name, f in found]
    if args.json:
        cli.print_json([{"check": name, **attrs.asdict(finding)} for name, finding in findings])
    else:
        for name, finding in findings:
            remedy = f" -> {finding.remedy}" if finding.remedy else ""
            print(one_line(f"{finding.level:6}  {name}: {finding.text}{remedy}"))
    return int(any(finding.level == "broken" for _, finding in findings))


def _findings(cli: Cli, *, slow: bool) -> Iterator[tuple[str, Finding]]:
    try:
        session = cli.session
    except OmdError as error:
        yield "start", Finding("broken", str(error), "Repair or move the file named here.")
        return
    yield from examine(session, slow=slow)


def examine(session: Session, *, slow: bool = False) -> Iterator[tuple[str, Finding]]:
    """Each finding, with the name of its check."""
    app = session.app
    for check in app.named(omd_checks).values():
        if check.slow and not slow:
            continue
        try:
            for finding in check.load()(session):
                yield check.name, finding
        except Exception as error:
            remedy = "Correct what it names, or disable the plugin that owns this check."
            yield check.name, Finding("broken", explain(error), remedy)
    for where, message in list(app.problems.items()):
        remedy = f"Upgrade or disable that plugin; {app.home.log} has the details."
        yield "plugins", Finding("broken", f"{where}: {message}", remedy)
