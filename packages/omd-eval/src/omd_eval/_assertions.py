"""The built-in kinds of assertion. Each returns why it fails, or nothing."""

import re
from fnmatch import fnmatchcase

import attrs

from omd_contracts.evaluation import FinishedTrial
from omd_core import OmdError

from ._finished import Finished
from ._test_runs import Check, TestRun, family
from ._trees import relative_path

_SHOWN_OUTPUT = 1500
_SHOWN_TESTS = 5
_RETRIES = 2


def _pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise OmdError(f"{text!r} is not a regular expression: {error}") from None


@attrs.frozen
class Command:
    run: str
    exit: int = 0
    output: str = attrs.field(default="", converter=_pattern)
    seconds: float = attrs.field(default=120.0, validator=attrs.validators.gt(0))
    network: bool = False


@attrs.frozen
class Tests:
    """``must_pass`` fail until the work is done, and ``keep_passing`` must not break."""

    run: str
    must_pass: tuple[str, ...] = ()
    keep_passing: tuple[str, ...] = ()
    seconds: float = attrs.field(default=300.0, validator=attrs.validators.gt(0))
    network: bool = False


@attrs.frozen
class Match:
    path: str
    pattern: str = attrs.field(converter=_pattern)


def command(given: str | Command, trial: Finished) -> str | None:
    wanted = Command(given) if isinstance(given, str) else given
    check = Check(trial, wanted.run, wanted.seconds, wanted.network)
    run = check.run_command(exit=wanted.exit, reads_output=bool(wanted.output))
    if run.code is None:
        problem = f"did not end within {wanted.seconds:g} s"
    elif run.code != wanted.exit:
        problem = f"exited {run.code}, not {wanted.exit}"
    elif not _found(wanted.output, run.output):
        problem = f"printed nothing that matches {wanted.output!r}"
    elif not (problem := _unproven(run)):
        return None
    return f"`{wanted.run}` {problem}\n{run.output[-_SHOWN_OUTPUT:]}".strip()


def tests(given: str | Tests, trial: Finished) -> str | None:
    wanted = Tests(given) if isinstance(given, str) else given
    unmet = [*wanted.must_pass, *wanted.keep_passing]
    named = bool(unmet)
    for _ in range(1 + _RETRIES):
        run = Check(trial, wanted.run, wanted.seconds, wanted.network).run_tests(named=named)
        if run.code is None:
            return f"`{wanted.run}` did not end within {wanted.seconds:g} s"
        if not named or run.doubt or not run.results:
            problem = _unproven(run)
            return f"`{wanted.run}` {problem}\n{run.output[-_SHOWN_OUTPUT:]}" if problem else None
        failed = {name for each in run.named("failed") for name in (each, family(each))}
        passed = {name for each in run.named("passed") for name in (each, family(each))} - failed
        unmet = [name for name in unmet if name not in passed]
        # A test that only has to keep passing may be flaky, so it gets more chances.
        if not unmet or not set(unmet) <= failed - set(wanted.must_pass):
            break
    return f"{len(unmet)} did not pass\n{_explained(unmet, run)}" if unmet else None


def _unproven(run: TestRun) -> str:
    """Why a run does not show that its tests pass, whatever its exit code."""
    if run.doubt:
        return f"proves nothing: {run.doubt}"
    if (failed := run.named("failed")) or run.errors:
        return f"has tests that did not pass\n{_explained(failed, run)}"
    return (
        "reported no test as passed" if run.results is not None and not run.named("passed") else ""
    )


def _explained(names: list[str], run: TestRun) -> str:
    results = run.results or {}
    cases = {family(name): results[name] for name in run.named("failed")}
    lines = []
    for name in names[:_SHOWN_TESTS]:
        result = results.get(name) or cases.get(name)
        lines.append(f"{name}: {result.message or result.outcome if result else 'was not run'}")
    return "\n".join(line[:400] for line in (*lines, *run.errors[:2]))


def answer_matches(pattern: str, trial: FinishedTrial) -> str | None:
    answer = trial.transcript.answer
    if _found(_pattern(pattern), answer):
        return None
    return f"nothing in the final answer matches {pattern!r}: {answer[-400:]!r}"


def file_present(path: str, trial: FinishedTrial) -> str | None:
    return None if (trial.workspace / relative_path(path)).exists() else f"{path} is missing"


def file_absent(path: str, trial: FinishedTrial) -> str | None:
    file = trial.workspace / relative_path(path)
    return f"{path} exists" if file.exists() or file.is_symlink() else None


def file_matches(wanted: Match, trial: FinishedTrial) -> str | None:
    content = trial.read(wanted.path)
    if content is None:
        return f"{wanted.path} is missing"
    if not _found(wanted.pattern, content.decode(errors="replace")):
        return f"nothing in {wanted.path} matches {wanted.pattern!r}"
    return None


def file_unchanged(pattern: str, trial: FinishedTrial) -> str | None:
    """``pattern`` is a file, a folder or a glob."""
    given = relative_path(pattern)
    paths = [
        path
        for path in trial.fixture
        if f"{path}/".startswith(f"{given}/") or fnmatchcase(path, given)
    ]
    if not paths:
        raise OmdError(f"{pattern} names no file of the fixture")
    changed = [path for path in paths if trial.read(path) != trial.fixture[path]]
    return f"changed: {', '.join(sorted(changed)[:10])}" if changed else None


def tool_called(name: str, trial: FinishedTrial) -> str | None:
    return None if _called(name, trial) else f"{name} was not called"


def tool_not_called(name: str, trial: FinishedTrial) -> str | None:
    return f"{name} was called" if _called(name, trial) else None


def max_steps(limit: int, trial: FinishedTrial) -> str | None:
    used = trial.transcript.steps
    return f"took {used} steps, over {limit}" if used > limit else None


def max_tokens(limit: int, trial: FinishedTrial) -> str | None:
    used = trial.transcript.tokens
    return f"used {used:,} tokens, over {limit:,}" if used > limit else None


def _called(name: str, trial: FinishedTrial) -> bool:
    return any(entry.get("tool") == name for entry in trial.transcript.entries)


def _found(pattern: str, text: str) -> bool:
    return re.search(pattern, text.replace("\r\n", "\n"), re.MULTILINE) is not None
