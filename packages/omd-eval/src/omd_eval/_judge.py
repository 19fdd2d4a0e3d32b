"""Sets up a task's workspace, and scores it by the task's assertions."""

import inspect
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_type_hints

import attrs

import omd_sandbox
from omd_core import App, OmdError, Workspace, inside, redact, structure
from omd_core.contracts.evaluation import AssertionKind, Transcript

from ._tasks import Task
from ._trees import LINK, MAX_BYTES, File, relative_path, remove, write_tree

_STAGES = ("transcript", "files", "commands")
_MAX_OUTPUT = 4 << 20
_FIRST_COMMIT = (
    "git init -q --template= -b main && git add -A && git -c user.name=user "
    "-c user.email=user@localhost -c gc.auto=0 -c maintenance.auto=false "
    "commit -q --allow-empty -m Start"
)


def parse_assertions(app: App, task: Task) -> list[tuple[AssertionKind, Any]]:
    """Each assertion's kind and checked arguments, in the order they are evaluated."""
    kinds = app.named("omd_assertions", AssertionKind)
    parsed = []
    for assertion in task.spec.assertions:
        [(name, given)] = assertion.items()
        if (kind := kinds.get(name)) is None:
            raise OmdError(f"unknown assertion {name!r} (known: {', '.join(sorted(kinds))})")
        check = kind.load()
        wanted = get_type_hints(check).get(next(iter(inspect.signature(check).parameters)), Any)
        parsed.append((kind, structure(given, wanted, name)))
    return sorted(parsed, key=lambda pair: _STAGES.index(pair[0].examines))


def set_up(app: App, task: Task, workspace: Path) -> None:
    """The fixture as a repository with one commit, so that the agent can use ``git diff``."""
    private = (app.home.root, *omd_sandbox.base_policy(app).hide)
    for target in map(Path, task.spec.links.values()):
        if any(inside(target, place) for place in private) or not target.exists():
            raise OmdError(
                f"{task.name} cannot borrow {target}: it is missing, hidden, or OMD's own."
            )
    links = {path: File(target.encode(), LINK) for path, target in task.spec.links.items()}
    write_tree({**task.fixture, **links}, workspace)
    path = app.environ.get("PATH", "")
    if not shutil.which("git", path=path):
        return
    # A fixture holds no .git and no other configuration is read, so Git runs nothing but itself.
    env = {"PATH": path, "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z")
    done = subprocess.run(_FIRST_COMMIT, shell=True, cwd=workspace, env=env, capture_output=True)
    if done.returncode:
        raise OmdError(f"Git could not set up {task.name}: {done.stderr.decode(errors='replace')}")


def answers(tasks: Iterable[Task], folders: Sequence[Path]) -> list[Path]:
    """Where solutions can be read: the tasks' folders and history, and what they came from."""
    origins = [Path(task.spec.origin) for task in tasks if task.spec.origin]
    histories = {Workspace.at(path).repository / ".git" for path in folders}
    return [*folders, *origins, *filter(Path.exists, histories)]


class _Finished:
    def __init__(
        self, app: App, task: Task, workspace: Path, transcript: Transcript, hide: Sequence[Path]
    ) -> None:
        self._app, self.workspace, self.transcript = app, workspace, transcript
        self._lent, self._hide = task.spec.links.values(), hide
        self.fixture: Mapping[str, bytes] = {
            path: file.content for path, file in task.fixture.items() if file.mode != LINK
        }

    def read(self, path: str) -> bytes | None:
        file = self.workspace / relative_path(path)
        # What the agent made unreadable fails. An error would earn it another attempt.
        with suppress(PermissionError):
            if file.is_file() and inside(file, self.workspace) and file.stat().st_size <= MAX_BYTES:
                return file.read_bytes()
        return None

    def run(self, command: str, *, seconds: float, network: bool = False) -> tuple[int | None, str]:
        base = omd_sandbox.base_policy(self._app)
        # The workspace lies in OMD's state; all the rest of that stays hidden and unwritable.
        policy = attrs.evolve(
            base,
            read=["/", *self._lent, *omd_sandbox.python_paths()],
            write=[self.workspace],
            hide=[*base.hide, *self._hide],
            protect=(),
            temp=True,
            network=network,
        )
        env = omd_sandbox.scrubbed_environment(self._app.environ)
        done = omd_sandbox.run(
            ["/bin/sh", "-c", f"exec 2>&1\n{command}"],
            policy,
            env=env | {"PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": "1"},
            cwd=self.workspace,
            timeout=seconds,
            max_output=_MAX_OUTPUT,
        )
        # The command's own errors went to standard output, so these are the sandbox's.
        if done.stderr and done.returncode and not done.stdout and not done.timed_out:
            raise OmdError(f"`{command}` did not start: {done.stderr.decode(errors='replace')}")
        return None if done.timed_out else done.returncode, done.stdout.decode(errors="replace")


def failures(
    app: App, task: Task, workspace: Path, transcript: Transcript | None, hide: Sequence[Path] = ()
) -> list[str]:
    """Why the workspace fails the task. With no transcript, assertions on one are skipped.

    Commands run the agent's code, so they cannot read ``hide`` any more than the agent could.
    """
    if workspace.is_symlink() or not workspace.is_dir():
        return ["the workspace was removed"]
    trial = _Finished(app, task, workspace, transcript or Transcript(), hide)
    found, checks_in_place = [], False
    for kind, arguments in parse_assertions(app, task):
        if kind.examines == "transcript" and transcript is None:
            continue
        if kind.examines == "commands" and not checks_in_place:
            write_tree(task.checks, workspace)
            checks_in_place = True
        if (problem := kind.load()(arguments, trial)) is not None:
            found.append(redact(f"{kind.name}: {problem}".replace(f"{workspace}/", "")))
    return found


def flaws(app: App, task: Task, folder: Path, hide: Sequence[Path] = ()) -> Sequence[str]:
    """Why the task cannot tell good work from none. ``folder`` is scratch space."""
    untouched, solved = folder / "untouched" / "project", folder / "solved" / "project"
    try:
        set_up(app, task, untouched)
        if not failures(app, task, untouched, Transcript(), hide):
            return ["It passes on its untouched fixture."]
        if not (task.solution or task.spec.deletes):
            return []
        set_up(app, task, solved)
        for path in (solved / name for name in task.spec.deletes):
            if inside(path.parent, solved):
                remove(path)
        write_tree(task.solution, solved)
        unmet = failures(app, task, solved, None, hide)
        return [f"It fails on its solution. {why}" for why in unmet]
    except OmdError as error:
        return [str(error)]
    finally:
        remove(folder)
