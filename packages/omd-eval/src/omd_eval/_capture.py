"""Drafts a task from a recorded turn."""

import itertools
import re
import shlex
from contextlib import suppress
from pathlib import Path

import attrs

from omd_contracts.evidence import AssetSaved
from omd_core import App, OmdError, Session, UsageError

from ._git import git
from ._lending import lendable
from ._rehearsal import rehearse, untried
from ._roles import is_checking_script, is_test
from ._steps import preparing_commands, split_installing, verifying_command
from ._suites import captured_suite
from ._tasks import TREES, Spec, Task, write_task_file
from ._trees import LINK, File, Tree, write_tree
from ._turns import Turn, recorded_turns, states_of
from ._worktree import whole_tree


@attrs.frozen
class Draft:
    """``reference`` names the task on the command line."""

    folder: Path
    reference: str
    command: str
    warnings: list[str]


def capture_task(
    session: Session, wanted: str, number: int | None, *, command: str, name: str, into: Path | None
) -> Draft:
    app, turn = session.app, _choose_turn(session, wanted, number)
    task, command, steps, before, warnings = _drafted(app, turn, command, name)
    folder = _new_folder(into or captured_suite(session), name, task.spec.prompt)
    task, found = rehearse(app, task, command, steps, before)
    _write(task, folder, turn)
    return Draft(folder, str(folder) if into else folder.name, command, found + warnings)


def teaching_turn(session: Session, wanted: str) -> Turn | None:
    """The turn that taught ``skill:NAME`` or a proposal, if a command verified its work."""
    with suppress(OmdError):
        turn = _choose_turn(session, wanted, None)
        return turn if verifying_command(turn.commands) else None
    return None


def write_untried(app: App, turn: Turn, folder: Path) -> Path:
    """Draft a task without running any of its commands, and return its file."""
    task, command, steps, _, _ = _drafted(app, turn, "", folder.name)
    folder.mkdir()
    _write(untried(task, command, steps), folder, turn)
    return folder / "task.yml"


def _drafted(
    app: App, turn: Turn, command: str, name: str
) -> tuple[Task, str, list[str], Tree, list[str]]:
    """The task, its verifying command, possible set-up steps, its starting files and warnings."""
    verifying = verifying_command(turn.commands)
    if not (command := command or verifying):
        raise OmdError("No command in that turn verified the result. Give one with --command.")
    root, states = Path(turn.root), states_of(app, turn)
    before, after = (whole_tree(app, root, state) for state in states)
    installing, command = split_installing(command)
    steps = [*preparing_commands(turn.commands, verifying), *filter(None, [installing])]
    steps = [_from_the_root(turn, step) for step in steps if step != command]
    command, prompt = _from_the_root(turn, command), _spelled(root).sub(".", turn.prompt)
    if turn.folder != ".":
        prompt += f"\n\nWork in the folder {turn.folder}."
    checks = _checks(after, command)
    solution = {p: file for p, file in after.items() if before.get(p) != file and p not in checks}
    links = {path: path for path in lendable(app, root) if path not in after.keys() | before.keys()}
    spec = Spec(prompt, (), deletes=tuple(sorted(before.keys() - after.keys())), links=links)
    task = Task(name, spec, before, checks, solution, turn.root)
    if _is_published(app, root, states[0].commit):
        spec = attrs.evolve(spec, commit=states[0].commit, absent=tuple(states[0].deleted))
        changed = {path: file for path, file in checks.items() if before.get(path) != file}
        task = attrs.evolve(task, spec=spec, fixture=states[0].changed, checks=changed)
    warnings = [
        f"In the {part}, {path} may not be as it was: {why}."
        for part, state in zip(("fixture", "solution"), states, strict=True)
        for path, why in itertools.islice(state.left_out.items(), 10)
    ]
    return task, command, steps, before, warnings


def _write(task: Task, folder: Path, turn: Turn) -> None:
    for tree in TREES:
        if files := getattr(task, tree):
            write_tree(files, folder / tree)
    spec = attrs.evolve(task.spec, session=turn.session)
    write_task_file(folder / "task.yml", spec, Path(turn.root))


def _spelled(root: Path) -> re.Pattern[str]:
    """A pattern for the repository's path, which is hidden from trials and so unusable there."""
    return re.compile(re.escape(str(root)) + r"(?![\w.-])")


def _from_the_root(turn: Turn, command: str) -> str:
    up = "/".join([".."] * len(Path(turn.folder).parts)) or "."
    command = _spelled(Path(turn.root)).sub(up, command)
    return command if turn.folder == "." else f"cd {shlex.quote(turn.folder)} && {command}"


def _is_published(app: App, root: Path, commit: str) -> bool:
    """Whether a remote branch holds the commit. An unpushed one may be rebased away."""
    asked = ("for-each-ref", "--count=1", "--contains", commit, "refs/remotes")
    return bool(commit and git(app, root, *asked))


def _choose_turn(session: Session, wanted: str, number: int | None) -> Turn:
    turns = recorded_turns(session.app)
    if wanted.startswith(("skill:", "proposal-")):
        turns = _teaching_turns(session, wanted, turns)
    elif wanted:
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
    return next((turn for turn in turns if verifying_command(turn.commands)), turns[0])


def _teaching_turns(session: Session, wanted: str, turns: list[Turn]) -> list[Turn]:
    """The turn in which the skill was proposed and those before it, newest first."""
    app = session.app
    if wanted.startswith("skill:"):
        saved = app.events.read(AssetSaved, newest_first=True)
        ids = [
            event.proposal
            for event in saved
            if event.asset.ref == wanted and event.asset.belongs_in(session.workspace)
        ]
        if not ids:
            raise OmdError(f"No session has saved {wanted}.")
    else:
        ids = [wanted]
    for proposal in map(app.proposals.get, ids):
        own = [turn for turn in turns if turn.session == proposal.session]
        if taught := [turn for turn in own if turn.began <= proposal.created]:
            return taught
    return []


def _checks(tree: Tree, command: str) -> dict[str, File]:
    """The tree's tests and checking scripts, which are restored before a trial is judged."""
    return {
        path: file
        for path, file in tree.items()
        if file.mode != LINK
        and (is_test(path) or (is_checking_script(path) and Path(path).name in command))
    }


def _new_folder(suite: Path, name: str, prompt: str) -> Path:
    if name and not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError("A task's name is up to 64 letters, digits, dots and dashes.")
    if name and (suite / name).exists():
        raise OmdError(f"{suite / name} exists already. Choose another name.")
    stem = name or "-".join(re.findall(r"\w+", prompt.lower())[:5])[:40] or "task"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    folder = next(suite / each for each in names if not (suite / each).exists())
    folder.mkdir(parents=True)
    return folder.resolve()
