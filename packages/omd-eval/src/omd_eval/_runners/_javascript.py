"""Vitest and Jest, which write the same JSON report."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from ._calls import Call
from ._runner import REPORT_FOLDER, Case, CaseOutcome, Runner, respell

_OUTCOMES: dict[str, CaseOutcome] = {"passed": "passed", "failed": "failed"}


class _JavaScript(Runner):
    modules = re.compile(r"([./_-](test|spec)|(^|/)__tests__/.*(?<!\.d))\.[cm]?[jt]sx?$")
    options: str

    def reporting(self, command: str, call: Call) -> str | None:
        options = f"{self.options} --bail=0 --outputFile={REPORT_FOLDER}/report"
        if call.parent is None:
            return respell(command, call, f"{call.typed} {options}")
        script = call.parent
        if script.parent or not call.file.endswith("package.json") or not call.is_last:
            return None
        dashes = " --" if script.argv[0] == "npm" and "--" not in script.argv else ""
        return respell(command, script, f"{script.typed}{dashes} {options}")

    def only(self, command: str, files: Sequence[str]) -> str:
        return f"{command} {shlex.join(files)}"

    def selects_by_name(self, call: Call) -> bool:
        words = (*call.argv, *(call.parent.argv if call.parent else ()))
        return any(re.match(r"-t\b|--test-?name-?pattern", word, re.IGNORECASE) for word in words)

    def results(self, report: str, workspace: Path) -> Iterator[Case]:
        for file in json.loads(report)["testResults"]:
            path = os.path.relpath(file["name"], workspace)
            if file["status"] == "failed" and not file["assertionResults"]:
                yield Case("", "failed", f"{path}: {file.get('message', '')}")
            for test in file["assertionResults"]:
                title = " > ".join(filter(None, (*test["ancestorTitles"], test["title"])))
                outcome = _OUTCOMES.get(test["status"], "skipped")
                message = "".join(test.get("failureMessages") or ())
                yield Case(f"{path}::{title}", outcome, re.split(r"\n\s+at ", message)[0])


class Vitest(_JavaScript):
    name = "vitest"
    options = "--reporter=json"

    def tripwire(self, name: str, source: str) -> str:
        return (
            f'\n;import {{ test as {name}, expect as {name}_expect }} from "vitest";\n'
            f'{name}("{name}", () => {{ {name}_expect(0).toBe(1); }});\n'
        )


class Jest(_JavaScript):
    name = "jest"
    options = "--json"

    def is_started_by(self, call: Call) -> bool:
        return super().is_started_by(call) or call.argv[:2] == ("react-scripts", "test")

    def only(self, command: str, files: Sequence[str]) -> str:
        return super().only(f"{command} --runTestsByPath", files)

    def tripwire(self, name: str, source: str) -> str:
        return f'\n// @ts-ignore\n;test("{name}", () => {{ expect(0).toBe(1); }});\n'
