"""The built-in kinds of assertion. Each returns why it fails, or nothing."""

import re
from fnmatch import fnmatchcase
from typing import Any

import attrs

from omd_core import OmdError
from omd_core.contracts.evaluation import FinishedTrial

from ._trees import relative_path

_SHOWN_OUTPUT = 1500


def _is_pattern(_: object, __: Any, pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


@attrs.frozen
class Command:
    run: str
    exit: int = 0
    output: str = attrs.field(default="", validator=_is_pattern)
    seconds: float = attrs.field(default=120.0, validator=attrs.validators.gt(0))
    network: bool = False


@attrs.frozen
class Match:
    path: str
    pattern: str = attrs.field(validator=_is_pattern)


def command(given: str | Command, trial: FinishedTrial) -> str | None:
    wanted = Command(given) if isinstance(given, str) else given
    code, output = trial.run(wanted.run, seconds=wanted.seconds, network=wanted.network)
    if code is None:
        problem = f"did not end within {wanted.seconds:g} s"
    elif code != wanted.exit:
        problem = f"exited {code}, not {wanted.exit}"
    elif not _found(wanted.output, output):
        problem = f"printed nothing that matches {wanted.output!r}"
    else:
        return None
    return f"`{wanted.run}` {problem}\n{output[-_SHOWN_OUTPUT:]}".strip()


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
