"""Tries each commit of an order, and writes a task for those whose tests prove the change."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import attrs

from omd_contracts.experiments import Watch
from omd_core import App, OmdError, canonical_json, digest, one_line, redact

from .._evidence import Examiner, NotRun, Unfit
from .._git import git
from .._history import changes_code, message_of, read_fix, with_fix
from .._judge import mark_sound
from .._scratch import on_sites
from .._site import Site
from .._suites import load_task, remember_history
from .._tasks import Spec, Task, write_task_file
from ._order import MiningOrder
from ._prompt import write_prompt

_NOT_BOTH = "it does not change both code and tests"
_TABLES = [
    [
        """CREATE TABLE eval_mined (folder TEXT, fix TEXT, conditions TEXT NOT NULL,
           reason TEXT NOT NULL, PRIMARY KEY (folder, fix))"""
    ]
]


@attrs.frozen
class MinedTask:
    """``commit`` is the fix. ``new`` is false for a task that an earlier run made."""

    name: str
    commit: str
    file: Path
    new: bool


@attrs.frozen
class Skipped:
    commit: str
    reason: str


@attrs.frozen
class Mined:
    tasks: list[MinedTask]
    skipped: list[Skipped]

    @property
    def files(self) -> list[Path]:
        return [task.file for task in self.tasks]


class _Memory:
    """What became of each commit. A skipped one is tried again when the conditions change."""

    def __init__(self, app: App, order: MiningOrder) -> None:
        self._ledger, self._into = app.ledger, order.into
        self._ledger.migrate("omd-eval.mining", _TABLES)
        installed = [name for link in order.links for name in _packages(Path(order.root, link))]
        self._conditions = digest(canonical_json([order.command, order.setup, installed]))
        sql = "SELECT fix, reason FROM eval_mined WHERE folder = ? AND conditions = ?"
        rows = self._ledger.query(sql, (order.into, self._conditions))
        files = {file.parent.name[:10]: file for file in Path(order.into).glob("*/task.yml")}
        self.files = {c: files[c[:10]] for c in order.commits if c[:10] in files}
        # A task that the user removed stays away, unless they removed them all.
        self.reasons = {
            fix: reason or "its task was removed" for fix, reason in rows if reason or files
        }

    def note(self, commit: str, reason: str) -> None:
        row = (self._into, commit, self._conditions, reason)
        self._ledger.execute("REPLACE INTO eval_mined VALUES (?, ?, ?, ?)", row)

    def waiting(self, commits: Sequence[str]) -> list[str]:
        return [c for c in commits if c not in self.files and c not in self.reasons]


def _packages(lent: Path) -> list[str]:
    folders = [lent] if lent.name == "node_modules" else lent.glob("lib/*/site-packages")
    names = (name for folder in folders if folder.is_dir() for name in os.listdir(folder))
    return sorted(name for name in names if not name.startswith((".", "__pycache__")))


def waiting_commits(app: App, order: MiningOrder) -> list[str]:
    """The commits that ``mine`` has yet to try."""
    return _Memory(app, order).waiting(order.commits)


def mine(app: App, order: MiningOrder, watch: Watch | None = None) -> Mined:
    """Try the commits that are still waiting. Each outcome is stored as soon as it is known."""
    memory = _Memory(app, order)
    waiting = memory.waiting(order.commits)
    examiners: dict[Site, Examiner] = {}

    def attempt(commit: str, site: Site) -> Path | OmdError:
        try:
            return _make_task(app, order, commit, examiners.setdefault(site, Examiner(site)))
        except OmdError as error:
            return error

    def keep(commit: str, outcome: Path | OmdError) -> None:
        if isinstance(outcome, Path):
            memory.files[commit] = outcome
            memory.note(commit, "")
            return
        memory.reasons[commit] = one_line(redact(str(outcome)))
        # Only this failure is remembered: any other may be this machine's fault.
        if isinstance(outcome, Unfit) and not isinstance(outcome, NotRun):
            memory.note(commit, memory.reasons[commit])

    on_sites(app, waiting, [Path(order.into)], attempt, keep, "commits", watch)
    if memory.files:
        remember_history(app, Path(order.root), Path(order.into))
    files = ((c, memory.files[c]) for c in order.commits if c in memory.files)
    skipped = [Skipped(c, memory.reasons[c]) for c in order.commits if c not in memory.files]
    return Mined(
        [MinedTask(file.parent.name, c, file, c in waiting) for c, file in files],
        skipped + [Skipped(commit, _NOT_BOTH) for commit in order.others],
    )


def _make_task(app: App, order: MiningOrder, commit: str, examiner: Examiner) -> Path:
    root, into = Path(order.root), Path(order.into)
    parent = git(app, root, "rev-parse", "--verify", f"{commit}^").decode().strip()
    fix = read_fix(app, root, parent, commit)
    if not (fix.tests and changes_code(fix)):
        raise Unfit(_NOT_BOTH)
    links = {name: name for name in order.links}
    spec = Spec("", (), commit=parent, fix=commit, show_checks=True, setup=order.setup, links=links)
    task = with_fix(app, Task(commit, spec, {}, {}, {}, order.root), fix)
    added = "\n".join(fix.added_lines(fix.shown))
    evidence = examiner.examine(task, order.command, fix.tests, added)
    message = message_of(app, root, commit)
    own = set(fix.added_lines(fix.solution)) - set(added.splitlines())
    known = added + b"".join(fix.before.values()).decode(errors="replace")
    prompt = write_prompt(message, own, evidence.failing, evidence.errors, evidence.command, known)
    words = re.findall(r"[a-z0-9]+", message.partition("\n")[0].lower())
    file = into / "-".join([commit[:10], *words[:6]])[:60] / "task.yml"
    write_task_file(file, attrs.evolve(spec, prompt=prompt, assertions=(evidence.assertion,)), root)
    mark_sound(app, load_task(app, file))
    return file
