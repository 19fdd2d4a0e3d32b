"""Runs a task's tests so that the agent's code cannot pass them by exiting early or by printing."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager

import attrs

from omd_core import OmdError

from ._finished import Finished
from ._roles import is_checking_script, is_test
from ._runners import RUNNERS, find_runner
from ._runners._calls import calls
from ._runners._runner import Case, Runner
from ._script_runs import run_to_the_end, script_of
from ._trees import EXECUTABLE, File, write_tree

_WORST_FIRST = ("failed", "passed", "skipped")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_ENVIRONMENT = {"CI": "true", "NO_COLOR": "1", "CARGO_TERM_COLOR": "never"}
# A command that inspects the runner's outcome may well expect tests to fail.
_BRANCHES = re.compile(r"\|\||\$\?|(^|[\s;&('\"])(!|if|grep)\s")
# These start the runner in an environment of their own, where it cannot report.
_ISOLATING = ("tox", "nox", "docker")
_RUNS_NO_REPORTER = re.compile(r"\s(-I|-E|--co|--collect-only|--version|--help|-h|--no-run)(\s|$)")
# Programs that only start the runner, and read none of the project's files.
_PASSIVE = ("cd", "export", "env", "timeout", "bash", "sh", "tail", "head")


@attrs.frozen
class TestRun:
    """``code`` is None if time ran out. ``results`` is None if no runner reported each test.

    ``errors`` say why files of tests could not be loaded, and ``doubt`` why the run proves nothing.
    """

    __test__ = False

    code: int | None
    output: str
    results: dict[str, Case] | None = None
    errors: Sequence[str] = ()
    doubt: str = ""

    def named(self, outcome: str) -> list[str]:
        return [name for name, result in (self.results or {}).items() if result.outcome == outcome]


def family(name: str) -> str:
    """The name that the cases of a parametrised pytest test share."""
    return name.partition("[")[0] if ".py::" in name and name.endswith("]") else name


class Check:
    """A task's command on a finished workspace. ``runner`` is the test runner that it starts."""

    def __init__(
        self, trial: Finished, command: str, seconds: float = 0, network: bool = False
    ) -> None:
        self._trial, self._command, self._seconds, self._network = trial, command, seconds, network
        self.started = calls(command, trial.read_original)
        self.runner = find_runner(self.started)

    @property
    def reports_each_test(self) -> bool:
        if not self.runner or self.runner[0].reporting(self._command, self.runner[1]) is None:
            return False
        # A variable of Make's own would replace the path to the reporter.
        for makefile in (call.file for call in self.started if call.file.endswith("Makefile")):
            if re.search(rb"(?m)^(?!\t).*PYTHONPATH", self._trial.read_original(makefile) or b""):
                return False
        isolated = (c.argv[0] in _ISOLATING or c.argv[:2] == ("env", "-i") for c in self.started)
        return not (any(isolated) or _RUNS_NO_REPORTER.search(self.runner[1].typed))

    def run_tests(self, *, named: bool = True) -> TestRun:
        """Every test's result, with the tests and the runner as the task has them.

        If the task has ``named`` the tests that matter, those that the agent added are left out.
        """
        trial, known = self._trial, ", ".join(runner.name for runner in RUNNERS)
        if not self.reports_each_test:
            raise OmdError(
                f"`{self._command}` starts no runner that reports each test (known: {known})"
            )
        with self._undoing(lambda path: is_test(path) and (named or path in trial.fixture)):
            return self._reported(run_all=True)

    def run_command(self, *, exit: int = 0, reads_output: bool = False) -> TestRun:
        """Any command, with what defences fit the runner or the checking script that it starts."""
        trial, command, seconds, network = self._trial, self._command, self._seconds, self._network
        scripts = {name for call in self.started for name in (call.file, script_of(call))}

        def is_run_test(path: str) -> bool:
            is_run = (self.runner and is_test(path)) or (
                path in scripts and is_checking_script(path)
            )
            # With no solution to go by, changing a test may be the task.
            return is_run and trial.task.has_solution and path in trial.fixture

        with self._undoing(is_run_test):
            if exit or _BRANCHES.search(command):
                return TestRun(*trial.run(command, seconds=seconds, network=network))
            if self.runner and self.reports_each_test:
                runner, call = self.runner
                # The tripwire fails the runner, which would keep a later command from running.
                if runner.transparent or ((call.parent or call).is_last and not reads_output):
                    return self._reported(run_all=False)
            code, output, cut_short = run_to_the_end(trial, command, self.started, seconds, network)
            return TestRun(code, output, doubt=cut_short and f"{cut_short} did not run to its end")

    def _undoing(self, also: Callable[[str], bool]) -> AbstractContextManager[None]:
        """Undo the agent's changes to the means of judging, and to files that ``also`` picks."""
        trial, has_runner = self._trial, self.runner is not None
        starters = {call.file for call in self.started if has_runner and call.file in trial.fixture}
        return trial.undone(
            [
                path
                for path in trial.changes()
                if path in starters or trial.could_mislead(path, runner=has_runner) or also(path)
            ]
        )

    def _reported(self, *, run_all: bool) -> TestRun:
        assert self.runner
        trial, started, (runner, call) = self._trial, self.started, self.runner
        tripwire = f"t{os.urandom(6).hex()}"
        # A linter that runs first would reject a file with a tripwire in it.
        others = [each for each in started if each not in (call, call.parent)]
        is_alone = all(each.argv[0] in _PASSIVE or each.argv == call.argv for each in others)
        can_wire = is_alone and not runner.selects_by_name(call)
        changed = _tripwires(trial, runner, tripwire) if can_wire else {}
        is_wired = runner.transparent or bool(changed)
        for path in {each.file for each in started if each.file and ".json" not in each.file}:
            text = os.fsdecode(trial.read(path) or b"")
            if (rewritten := runner.rewrite_script(text)) != text:
                changed[path] = File(os.fsencode(rewritten), EXECUTABLE)
        with trial.report_folder() as folder:
            write_tree({name: File(text) for name, text in runner.support_files().items()}, folder)
            env = {
                "OMD_REPORT": str(folder),
                "OMD_TRIPWIRE": tripwire,
                "OMD_RUN_ALL": "1" * run_all,
            }
            with trial.overlaid(changed):
                code, output = trial.site.run(
                    runner.reporting(self._command, call) or self._command,
                    seconds=self._seconds,
                    network=self._network,
                    env=env | _ENVIRONMENT,
                    write=[folder],
                )
            found = [
                _plain(result, trial) for result in runner.read_results(folder, trial.workspace)
            ]
        wires = {result.outcome for result in found if tripwire in result.name}
        results = _merged(result for result in found if result.name and tripwire not in result.name)
        errors = [result.message for result in found if not result.name]
        doubt = ""
        if "passed" in wires:
            doubt = "a test that must fail was reported as passed"
        elif is_wired and "failed" not in wires and results:
            doubt = "the runner stopped before its last test"
        if code and "failed" in wires and not runner.transparent:
            code = 0  # The tripwire alone explains the exit code; the results say the rest.
        return TestRun(code, _COLOURS.sub("", output), results, errors, doubt)


def _tripwires(trial: Finished, runner: Runner, name: str) -> dict[str, File]:
    """Test files with a failing test added to each, whose failure shows that tests really ran."""
    if runner.transparent:
        return {}
    own = (path for path in trial.fixture if "node_modules/" not in path)
    paths = [path for path in {*own, *trial.checks} if runner.modules.search(path)]
    wired = {}
    for path in paths:
        source = trial.read(path) or b""
        if source and (more := runner.tripwire(name, source.decode(errors="replace"))):
            wired[path] = File(source + more.encode())
    return wired


def _merged(results: Iterable[Case]) -> dict[str, Case]:
    """A test reported more than once, as for its set-up and its call, gets its worst result."""
    merged: dict[str, Case] = {}
    for result in results:
        both = (merged.get(result.name, result), result)
        merged[result.name] = min(both, key=lambda each: _WORST_FIRST.index(each.outcome))
    return merged


def _plain(result: Case, trial: Finished) -> Case:
    message = _COLOURS.sub("", result.message).replace(f"{trial.workspace}/", "")
    return result._replace(message=message.strip())
