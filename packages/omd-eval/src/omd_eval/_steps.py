"""Sorts a turn's shell commands: which one verified the work, and which ones set it up."""

import re
from collections.abc import Sequence

from omd_sandbox import shell

from ._runners._calls import Call, calls

Commands = Sequence[tuple[str, int]]
_CHECKING = re.compile(r"test|check|verify|lint|spec\b|\b(make|tox|nox|mypy|tsc|build)\b")
_LOOKING = {"cat", "cd", "echo", "find", "git", "grep", "head", "ls", "mkdir", "printf", "pwd"}
_LOOKING |= {"rg", "sed", "tail", "wc", "which", "sort", "tree", "source", ".", "export", "true"}
_EDITING = {"cp", "mv", "rm", "touch", "tee", "patch", "perl", "awk", "chmod"}
_INSTALLING = re.compile(
    r"(npm|pnpm|yarn|bun) (install|i|ci|add)\b|yarn$|(uv )?pip3? install|(venv|virtualenv) "
    r"|uv (sync|venv|add)\b|(poetry|pdm|pipenv|bundle|composer) (install|sync)\b"
    r"|go mod (download|vendor)|cargo (fetch|vendor)"
)


def programs(command: str) -> list[Call]:
    return calls(command, lambda _: None)


def only_looks(call: Call) -> bool:
    return call.argv[0] in _LOOKING


def installs(command: str) -> bool:
    """Whether installing dependencies is all that it does."""
    working = [call for call in programs(command) if not only_looks(call)]
    return bool(working) and all(_INSTALLING.match(" ".join(call.argv)) for call in working)


def verifying_command(commands: Commands) -> str:
    """The last to pass of those that had failed, or else of those that look like checks."""
    failed = {command for command, code in commands if code}
    passed = [
        command
        for command, code in reversed(commands)
        if not (code or _writes(command) or installs(command))
        and (command in failed or not all(map(only_looks, programs(command))))
    ]
    return min(passed, key=lambda c: (c not in failed, not _CHECKING.search(c)), default="")


def split_installing(command: str) -> tuple[str, str]:
    """``npm ci && npm test`` as its two halves: checks run without the network."""
    script = shell.parse(command)
    for pipeline, following in zip(script.pipelines, script.pipelines[1:], strict=False):
        stage = following.stages[0]
        if pipeline.then != "&&" or not isinstance(stage, shell.Command) or not stage.words:
            break
        head = command[: stage.words[0].start].rstrip()
        if head.endswith("&&") and installs(head[:-2]):
            moves = "".join(f"{c.typed} && " for c in programs(head[:-2]) if c.argv[0] == "cd")
            return head[:-2].strip(), moves + command[stage.words[0].start :]
    return "", command


def preparing_commands(commands: Commands, verifying: str) -> list[str]:
    """Those that succeeded before the verifying one and may have made something it needs."""
    end = max((n for n, each in enumerate(commands) if tuple(each) == (verifying, 0)), default=None)
    found = []
    for command in dict.fromkeys(command for command, code in commands[:end] if not code):
        working = [call.argv for call in programs(command) if not only_looks(call)]
        edits = any(argv[0] in _EDITING or argv[1:2] in (("-c",), ("-",)) for argv in working)
        if working and command != verifying and not edits and "<<" not in command:
            found.append(command)
    return found


def _writes(command: str) -> bool:
    """Whether the command has a here-document, which is text that the agent typed."""
    redirects = (r for each in shell.parse(command).commands() for r in each.redirects)
    return any(redirect.operator.startswith("<<") for redirect in redirects)
