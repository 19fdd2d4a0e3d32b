"""pytest and unittest. Each reports through a module that runs inside the project's Python."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from ._calls import Call
from ._runner import Case, CaseOutcome, Runner

_REPORTERS = Path(__file__).parent / "reporters"


class _Python(Runner):
    modules = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")
    transparent = True

    def reporting(self, command: str, call: Call) -> str | None:
        if call.file.endswith(".json"):
            return None
        path = 'export PYTHONPATH="$OMD_REPORT${PYTHONPATH:+:$PYTHONPATH}"'
        return f"{path}\n{self.rewrite_script(command)}"

    def rewrite_script(self, text: str) -> str:
        # Make would read $OMD_REPORT as its own variable, and leaves backticks to the shell.
        return re.sub(r"\bPYTHONPATH=", 'PYTHONPATH="`printenv OMD_REPORT`":', text)

    def support_files(self) -> dict[str, bytes]:
        name = f"omd_{self.name}_reporter.py"
        return {name: (_REPORTERS / f"{name}.txt").read_bytes()}

    def results(self, report: str, workspace: Path) -> Iterator[Case]:
        running = ""
        for name, outcome, message in map(json.loads, report.splitlines()):
            running = str(name) if outcome == "started" else ""
            if outcome in get_args(CaseOutcome):
                yield Case(str(name), outcome, str(message))
        if running:
            yield Case(running, "failed", "it did not end")


class Pytest(_Python):
    name = "pytest"

    def reporting(self, command: str, call: Call) -> str | None:
        plugin = 'export PYTEST_PLUGINS="omd_pytest_reporter${PYTEST_PLUGINS:+,$PYTEST_PLUGINS}"'
        rest = super().reporting(command, call)
        return rest and f"{plugin}\n{rest}"

    def only(self, command: str, files: Sequence[str]) -> str:
        return f"{command} {shlex.join(files)}"


class Unittest(_Python):
    name = "unittest"

    def rewrite_script(self, text: str) -> str:
        return re.sub(r"-m\s*unittest\b", "-m omd_unittest_reporter", super().rewrite_script(text))
