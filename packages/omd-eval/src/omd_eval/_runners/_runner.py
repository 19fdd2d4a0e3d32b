"""What OMD must know about a test runner."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from omd_core import OmdError

from ._calls import Call

CaseOutcome = Literal["passed", "failed", "skipped"]
# How a command spells the folder, outside the workspace, that its runner reports to.
REPORT_FOLDER = '"$OMD_REPORT"'
_MAX_REPORT_BYTES = 128 << 20


class Case(NamedTuple):
    """One test's outcome. With no ``name``, it says why a file of tests could not be loaded."""

    name: str
    outcome: CaseOutcome
    message: str = ""


class Runner(ABC):
    """``modules`` matches the paths of files that hold tests.

    A ``transparent`` runner reports without changing the command's output or exit code, and
    adds the tripwire itself, whichever tests the command selects.
    """

    name: str
    modules: re.Pattern[str]
    transparent = False

    def is_started_by(self, call: Call) -> bool:
        return call.argv[0] == self.name

    @abstractmethod
    def reporting(self, command: str, call: Call) -> str | None:
        """The command, changed to report each test; None if it cannot be."""

    @abstractmethod
    def results(self, report: str, workspace: Path) -> Iterator[Case]:
        """Read what was written to the file ``report`` in the report folder."""

    def only(self, command: str, files: Sequence[str]) -> str:
        """The command, narrowed to the tests in these files where the runner allows it."""
        return command

    def rewrite_script(self, text: str) -> str:
        """A script that starts the runner, changed as ``reporting`` needs."""
        return text

    def support_files(self) -> dict[str, bytes]:
        """What the report folder must hold."""
        return {}

    def tripwire(self, name: str, source: str) -> str:
        """What to append to a file of tests so that it has a failing test called ``name``."""
        return ""

    def selects_by_name(self, call: Call) -> bool:
        """Whether the call filters tests by name, and so would not run a tripwire."""
        return False

    def read_results(self, folder: Path, workspace: Path) -> Iterable[Case]:
        file = folder / "report"
        if file.is_symlink() or not file.is_file():
            return ()
        if file.stat().st_size > _MAX_REPORT_BYTES:
            raise OmdError(f"{self.name} reported more than {_MAX_REPORT_BYTES >> 20} MiB")
        try:
            return list(self.results(file.read_text("utf-8", "replace"), workspace))
        except (ValueError, KeyError, TypeError, AttributeError):
            # The code under test can damage the report. That fails the trial; it is no error.
            return [Case("", "failed", "the runner's report could not be read")]


def respell(command: str, call: Call, typed: str) -> str | None:
    """The command with its last ``call`` written as ``typed``."""
    pattern = r"(?:\s|\\\n)+".join(map(re.escape, call.typed.split(" ")))
    found = list(re.finditer(pattern, command))
    return f"{command[: found[-1].start()]}{typed}{command[found[-1].end() :]}" if found else None
