"""Finds which tests a solution makes pass, and which others pass with it."""

import math
import os
import re
import time
from collections.abc import Collection, Sequence
from typing import Any

import attrs

from omd_core import OmdError, one_line

from ._finished import finished_state
from ._runners._calls import Call
from ._runners._runner import Runner
from ._site import Site
from ._tasks import Task
from ._test_runs import Check, TestRun, family

RUN_SECONDS = 600.0
HANG_SECONDS = 30.0
# A longer suite is narrowed to the changed tests; a quicker one is run again to find flaky tests.
WHOLE_SUITE_SECONDS = 120.0
QUICK_SECONDS = 5.0
# A task.yml may hold 1 MiB.
_MAX_NAME_BYTES = 400_000


class Unfit(OmdError):
    """The tests do not fail without the solution and pass with it, so they prove nothing."""


class NotRun(Unfit):
    """The runner reported no results, probably because of this machine and not the change."""


@attrs.frozen
class ProvingTests:
    """``failing`` gives each test's message without the solution, and ``command`` runs them."""

    assertion: dict[str, Any]
    command: str
    failing: dict[str, str]
    errors: Sequence[str]


@attrs.define
class Examiner:
    """Finds the tests that prove a change. Once ``is_slow``, it no longer runs the whole suite."""

    site: Site
    is_slow: bool = False
    _took: float = attrs.field(default=0.0, init=False)

    def examine(self, task: Task, command: str, tests: Sequence[str], added: str) -> ProvingTests:
        """``tests`` are the changed files of tests, and ``added`` is their new text."""
        check = Check(finished_state(task, self.site, solved=False), command)
        if not check.runner or not check.reports_each_test:
            return self._by_exit_code(task, command)
        narrow = _narrowed(command, tests, *check.runner)
        after, before = self._first_runs(task, narrow)
        # Changed test data or helpers may be used by other files of tests.
        may_reach_others = not all(map(check.runner[0].modules.search, tests))
        if not _fixed(before, after) and narrow != command and may_reach_others:
            narrow = command
            after, before = self._first_runs(task, command)
        if not _fixed(before, after):
            broken = [*after[0].errors, *(f"{name} fails" for name in after[0].named("failed"))]
            why = f" (with it: {one_line(broken[0])[:200]})" if broken else ""
            raise Unfit(f"no test fails before the change and passes after it{why}")
        whole, widest, took = self._whole(task, command, narrow)
        seconds = max(120, 60 * math.ceil(took / 6))
        # A test that hung must also outlast the time that a trial's check gives it.
        is_quick = took < QUICK_SECONDS and before[0].code is not None
        for _ in range(2 if is_quick else 1):
            before.append(self._run(task, narrow, solved=False, seconds=1.5 * seconds))
        after += whole
        fixed = _fixed(before, after)
        if not fixed:
            raise Unfit("its tests do not give the same results each time")
        failing = _telling(fixed, before[0], added)
        steady = set(whole[0].named("passed")) - _ever(after, "failed") - _ever(whole, "skipped")
        steady &= set(whole[-1].named("passed"))
        given = {
            "run": widest,
            "seconds": seconds,
            "must_pass": _within_size(list(failing)),
            "keep_passing": _within_size(_grouped(steady - failing.keys(), after, tests)),
        }
        return ProvingTests({"tests": given}, narrow, failing, before[0].errors)

    def _first_runs(self, task: Task, command: str) -> tuple[list[TestRun], list[TestRun]]:
        """Run the tests with the solution, then without it under a short limit: they may hang."""
        after = self._solved(task, command)
        patience = min(RUN_SECONDS, max(HANG_SECONDS, round(5 * self._took)))
        before = self._run(task, command, solved=False, seconds=patience)
        if before.code is None and not before.named("failed"):
            raise Unfit(f"before the change, its tests did not end within {patience:g} s")
        return [after], [before]

    def _whole(self, task: Task, command: str, narrow: str) -> tuple[list[TestRun], str, float]:
        """Runs with the solution, the widest command that ends in time, and its duration."""
        if command == narrow or self.is_slow:
            runs, command = [self._solved(task, narrow)], narrow
        else:
            runs = [self._run(task, command, solved=True, seconds=WHOLE_SUITE_SECONDS)]
            if runs[0].code is None or runs[0].doubt or not runs[0].named("passed"):
                self.is_slow = runs[0].code is None
                return self._whole(task, narrow, narrow)
        seconds = self._took
        if seconds < QUICK_SECONDS:
            runs.append(self._solved(task, command))
        return runs, command, seconds

    def _solved(self, task: Task, command: str) -> TestRun:
        run = self._run(task, command, solved=True)
        if not run.results and not run.errors:
            said = one_line(run.output.replace(f"{self.site.workspace}/", "").strip()[-300:])
            raise NotRun(f"`{command}` ran no test{f': {said}' * bool(said)}")
        if run.doubt:
            raise Unfit(f"with the change, {run.doubt}")
        return run

    def _run(
        self, task: Task, command: str, *, solved: bool, seconds: float = RUN_SECONDS
    ) -> TestRun:
        trial = finished_state(task, self.site, solved=solved)
        trial.lay_checks()
        began = time.monotonic()
        run = Check(trial, command, seconds).run_tests()
        self._took = time.monotonic() - began
        if run.code is None and solved and seconds == RUN_SECONDS:
            raise Unfit(f"`{command}` did not end within {seconds:g} s")
        return run

    def _by_exit_code(self, task: Task, command: str) -> ProvingTests:
        output = ""
        for solved in (True, False, True, False):
            trial = finished_state(task, self.site, solved=solved)
            trial.lay_checks()
            run = Check(trial, command, RUN_SECONDS).run_command()
            output = run.output.replace(f"{trial.workspace}/", "").strip()[-1000:]
            if (run.code == 0 and not run.doubt) != solved:
                said = f"fails after the change: {one_line(output[-300:])}"
                problem = NotRun if run.code == 127 else Unfit
                raise problem(f"`{command}` {said if solved else 'passes before the change'}")
        return ProvingTests(
            {"command": {"run": command, "seconds": RUN_SECONDS}}, command, {}, [output]
        )


def _narrowed(command: str, tests: Sequence[str], runner: Runner, call: Call) -> str:
    if call.parent or not command.endswith(call.typed):
        return command
    files = [os.path.relpath(path, call.folder) for path in tests if runner.modules.search(path)]
    files = [path for path in files if not path.startswith(("..", "-"))]
    return runner.only(command, files) if files else command


def _ever(runs: Sequence[TestRun], outcome: str) -> set[str]:
    return {name for run in runs for name in run.named(outcome)}


def _fixed(before: Sequence[TestRun], after: Sequence[TestRun]) -> list[str]:
    always = set.intersection(*(set(run.named("passed")) for run in after))
    fixed = always - _ever(before, "passed") - _ever(before, "skipped")
    # A test that has no result before must have been kept from running by a failure.
    fails = all(
        run.errors or run.named("failed") or (run.code and not run.results) for run in before
    )
    return [name for name in after[0].named("passed") if name in fixed and fails]


def _telling(fixed: Sequence[str], before: TestRun, added: str) -> dict[str, str]:
    """The fixed tests to name, with their failures. Of a file that did not load, the new ones."""
    results = before.results or {}
    words = set(re.findall(r"\w+", added))

    def is_new(name: str) -> bool:
        title = re.split(r"::| > ", name.partition("[")[0])[-1]
        return title.rpartition(".")[2] in words or (" " in title and title in added)

    has_ended = before.code is not None
    chosen = [name for name in fixed if name in results or (has_ended and is_new(name))]
    if not chosen and not has_ended:
        raise Unfit("its tests do not give the same results each time")
    chosen = chosen or list(fixed)
    return {name: results[name].message if name in results else "" for name in chosen}


def _grouped(names: Collection[str], runs: Sequence[TestRun], tests: Sequence[str]) -> list[str]:
    """Test names, changed files first. A test's cases merge into one name if none failed."""
    mixed = {family(name) for name in _ever(runs, "failed")}
    cases: dict[str, None] = {}
    for name in sorted(names, key=lambda name: (not name.startswith(tuple(tests)), name)):
        cases[name if family(name) in mixed else family(name)] = None
    return list(cases)


def _within_size(names: list[str]) -> list[str]:
    size = 0
    return [name for name in names if (size := size + len(name.encode()) + 8) <= _MAX_NAME_BYTES]
