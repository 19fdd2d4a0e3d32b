"""Drafts a task from a recorded turn."""

import itertools
import re
import shlex
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import yaml

from omd_core import OmdError, Session, UsageError, write_atomically

from ._suites import captured_folder
from ._trees import LINK, File, Tree, write_tree
from ._turns import Turn, recorded_turns, states_of
from ._worktree import whole_tree

_CHECKING = re.compile(r"test|check|verify|lint|spec\b|\b(make|tox|nox|mypy|tsc|build)\b")
_LOOKING = re.compile(r"\s*(cat|cd|echo|find|git|grep|head|ls|mkdir|printf|pwd|rg|sed|tail|wc)\b")
_NEEDS_BASH = re.compile(r"[|\[{<$]|&>|\b(source|pushd|time)\s")
_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|spec)/|(^|/)(test_|conftest\.)[^/]*$|[._](test|spec)\.\w+$"
)
_CHECKING_SCRIPT = re.compile(r"(^|/)(run[_-]?)?(tests?|check|verify)[^/]*$")
_DEPENDENCIES = (".venv", "venv", "node_modules")


@attrs.frozen
class Draft:
    """``reference`` names the task on the command line."""

    folder: Path
    reference: str
    command: str
    warnings: list[str]


def turn_rows(session: Session) -> list[dict[str, Any]]:
    return [
        {
            "session": turn.session,
            "turn": turn.number,
            "when": time.strftime("%F %H:%M", time.localtime(turn.at)),
            "command": _verifying_command(turn)[:40],
            "prompt": turn.prompt[:50],
        }
        for turn in recorded_turns(session.app)
        if turn.root == str(session.workspace.root)
    ]


def capture_task(
    session: Session, wanted: str, number: int | None, *, command: str, name: str, into: Path | None
) -> Draft:
    app, turn = session.app, _choose_turn(session, wanted, number)
    command = command or _verifying_command(turn)
    if not command:
        raise OmdError("No command in that turn verified the result. Give one with --command.")
    root, states = Path(turn.root), states_of(app, turn)
    before, after = (whole_tree(app, root, state) for state in states)
    # The repository itself is hidden from a trial, so nothing may point into it.
    spelled = re.compile(re.escape(str(root)) + r"(?![\w.-])")
    up = "/".join([".."] * len(Path(turn.folder).parts)) or "."
    prompt, command = spelled.sub(".", turn.prompt), spelled.sub(up, command)
    if turn.folder != ".":
        prompt += f"\n\nWork in the folder {turn.folder}."
        command = f"cd {shlex.quote(turn.folder)} && {command}"
    checks = _checks(after, command)
    solution = {p: file for p, file in after.items() if before.get(p) != file and p not in checks}
    lent = (str(Path(base, d)) for base in (".", turn.folder) for d in _DEPENDENCIES)
    links = {d: str(root / d) for d in lent if _is_untracked_folder(root, d, before)}
    spec = {
        "prompt": prompt,
        "assertions": [{"command": _for_sh(command, _editable_sources(root, links))}],
        "deletes": sorted(before.keys() - after.keys()),
        "links": links,
        "session": turn.session,
        "origin": turn.root,
    }
    folder = _new_folder(into or captured_folder(app), name, prompt)
    for tree, files in (("fixture", before), ("checks", checks), ("solution", solution)):
        if files:
            write_tree(files, folder / tree)
    given = {key: value for key, value in spec.items() if value}
    write_atomically(folder / "task.yml", yaml.dump(given, sort_keys=False, allow_unicode=True))
    warnings = [
        f"In the {part}, {path} may not be as it was: {why}."
        for part, state in zip(("fixture", "solution"), states, strict=True)
        for path, why in itertools.islice(state.left_out.items(), 10)
    ]
    return Draft(folder, str(folder) if into else folder.name, command, warnings)


def _for_sh(command: str, sources: Sequence[str]) -> str:
    """The agent's shell is Bash. With pipefail, `pytest | tail` fails when the tests do."""
    if _NEEDS_BASH.search(command):
        command = f"bash -o pipefail -c {shlex.quote(command)}"
    path = ":".join(f'"$PWD"/{shlex.quote(source)}' for source in sources)
    return f"export PYTHONPATH={path}; {command}" if sources else command


def _editable_sources(root: Path, lent: Iterable[str]) -> list[str]:
    """The repository's folders that a lent environment imports, to be found in the copy instead."""
    files = (file for name in lent for file in (root / name).glob("lib/*/site-packages/*.pth"))
    texts = (file.read_text("utf-8", "replace") for file in sorted(files) if file.is_file())
    paths = (Path(line) for text in texts for line in text.splitlines())
    return [str(path.relative_to(root)) for path in paths if path.is_relative_to(root)]


def _choose_turn(session: Session, wanted: str, number: int | None) -> Turn:
    turns = recorded_turns(session.app)
    if wanted:
        turns = [turn for turn in turns if wanted in turn.session]
        if len({turn.session for turn in turns}) > 1:
            raise OmdError(f"{wanted} is part of more than one session's id. Give more of it.")
    else:
        turns = [turn for turn in turns if turn.root == str(session.workspace.root)]
        turns = [turn for turn in turns if turn.session == turns[0].session]
    turns = [turn for turn in turns if number in (None, turn.number)]
    if not turns:
        raise OmdError(
            "No such turn was recorded. Only turns that change files in a Git repository are; "
            "`omd eval sessions` lists them."
        )
    return next(filter(_verifying_command, turns), turns[0])


def _verifying_command(turn: Turn) -> str:
    """The last to pass of those that had failed, or else of those that look like checks."""
    failed = {command for command, code in turn.commands if code}
    passed = [c for c, code in turn.commands if not code and "<<" not in c]
    passed = [
        command for command in reversed(passed) if command in failed or not _only_looks(command)
    ]
    ranked = sorted(
        passed, key=lambda command: (command not in failed, not _CHECKING.search(command))
    )
    return ranked[0] if ranked else ""


def _only_looks(command: str) -> bool:
    return all(_LOOKING.match(part) for part in re.split(r"&&|;|\n", command) if part.strip())


def _checks(tree: Tree, command: str) -> dict[str, File]:
    """The tests as they ended, to be put back whatever the agent under test does to them."""
    return {
        path: file
        for path, file in tree.items()
        if file.mode != LINK
        and (
            _TEST_FILE.search(path)
            or (_CHECKING_SCRIPT.search(path) and Path(path).name in command)
        )
    }


def _is_untracked_folder(root: Path, name: str, tree: Tree) -> bool:
    folder = root / name
    tracked = any(path.startswith(f"{name}/") for path in tree)
    return folder.is_dir() and not folder.is_symlink() and not tracked


def _new_folder(suite: Path, name: str, prompt: str) -> Path:
    if name and not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError("A task's name is up to 64 letters, digits, dots and dashes.")
    if name and (suite / name).exists():
        raise OmdError(f"{suite / name} exists already. Choose another name.")
    folder = next(suite / n for n in _names(name, prompt) if not (suite / n).exists())
    folder.mkdir(parents=True)
    return folder.resolve()


def _names(name: str, prompt: str) -> Iterator[str]:
    stem = name or "-".join(re.findall(r"\w+", prompt.lower())[:5])[:40] or "task"
    yield stem
    yield from (f"{stem}-{number}" for number in itertools.count(2))
