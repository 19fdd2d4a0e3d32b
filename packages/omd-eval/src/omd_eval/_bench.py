"""Runs trials on one machine, each in a warm harness that nothing else is using."""

import json
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import attrs

import omd_sandbox
from omd_console.hooks import omd_setup
from omd_contracts.evaluation import TRIALS, Transcript, TrialRuntime
from omd_contracts.skills import SKILLS_UNDER_TEST
from omd_core import App, OmdError, Workspace, redact_data, unstructure

from ._arms import Arm, Copies, contested, linked_folders, make_home, with_instructions
from ._caches import CacheCopy
from ._hiding import answers, copies_of_skills
from ._judge import failures
from ._recipes import Recipe
from ._scratch import scratch_folder
from ._site import Site
from ._tasks import Task
from ._trees import remove

_ENDINGS = {
    "timeout": "ran out of time",
    "steps": "reached the task's limit of steps",
    "tokens": "reached the task's limit of tokens",
    "stopped": "was stopped before it finished",
}
_MIN_FREE_BYTES = 16 << 20


@attrs.frozen
class Order:
    arm: int
    position: int
    task: str


@attrs.frozen
class Outcome:
    """A trial's transcript and failed assertions. One that ends in ``error`` is not scored."""

    transcript: Transcript
    failures: Sequence[str] = ()


@attrs.frozen
class Experiment:
    """All that a machine needs to run trials. ``hide`` holds the tasks' folders and the project."""

    arms: Sequence[Arm]
    tasks: Mapping[str, Task]
    hide: Sequence[Path]

    def __call__(self, app: App) -> "Bench":
        return Bench(app, self)


@attrs.frozen(eq=False)
class _Slot:
    folder: Path
    site: Site
    cache: CacheCopy
    recipes: Mapping[str, Recipe]
    runtime: TrialRuntime


class Bench:
    def __init__(self, app: App, experiment: Experiment) -> None:
        self._app, self._experiment = app, experiment
        roots = [path for path in experiment.hide if (path / ".git").exists()]
        self._projects = {Workspace.at(root).repository for root in roots}
        differing = contested(experiment.arms)
        self._copies = Copies(differing)
        self._skills = {asset.name for asset in differing if asset.kind == "skill"}
        self._hide = [*experiment.hide, *copies_of_skills(app, self._skills, roots)]
        self._downloading = threading.Lock()
        self._cleanup = ExitStack()
        self._scratch = self._cleanup.enter_context(scratch_folder(app))
        self._idle: list[list[_Slot]] = [[] for _ in experiment.arms]
        self._slots: set[_Slot] = set()
        self._changed = threading.Condition()
        self._running, self._closed = 0, False

    def run(self, order: object) -> Outcome:
        assert isinstance(order, Order)
        with self._changed:
            self._running += 1
        try:
            slot = self._take(order.arm)
            try:
                outcome = self._try(slot, self._experiment.tasks[order.task])
            except BaseException:
                self._retire(slot)
                raise
            self._idle[order.arm].append(slot)
            return outcome
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            slots = list(self._slots)
        for slot in slots:
            slot.runtime.close()
        with self._changed:
            self._changed.wait_for(lambda: not self._running, timeout=10)
        self._cleanup.close()

    def _try(self, slot: _Slot, task: Task) -> Outcome:
        site = slot.site
        site.prepare(slot.recipes[task.name])
        site.reset_caches(slot.cache)
        raw = slot.runtime.run(task.spec.prompt, site.workspace, **attrs.asdict(task.spec.limits))
        transcript = Transcript(**redact_data(unstructure(raw)))
        if transcript.ending != "error" and (problem := self._our_fault(transcript)):
            slot.runtime.close()
            transcript = attrs.evolve(transcript, ending="error", error=problem)
        if transcript.ending == "error":
            return Outcome(transcript)
        if transcript.ending != "completed":
            return Outcome(transcript, [f"The agent {_ENDINGS[transcript.ending]}."])
        try:
            return Outcome(transcript, failures(self._app, task, site, transcript))
        except OmdError as error:
            return Outcome(attrs.evolve(transcript, ending="error", error=str(error)))

    def _our_fault(self, transcript: Transcript) -> str:
        """Why the trial must not be scored, if a fault of this machine got in the agent's way."""
        if shutil.disk_usage(self._scratch).free < _MIN_FREE_BYTES:
            return f"The disk that holds {self._scratch} is full."
        errors = {cause: e["text"] for e in transcript.entries for cause in e.get("causes", ())}
        if "ServerNotStarted" in errors:
            return str(errors["ServerNotStarted"])
        if "NotDownloaded" not in errors or self._app.environ.get("OMD_OFFLINE") == "1":
            return ""
        with self._downloading:
            failed = self._app.shared(_download)
        return f"A tool needed a program that was not downloaded yet. {failed}".strip()

    def _take(self, arm: int) -> _Slot:
        with suppress(IndexError):
            while not (slot := self._idle[arm].pop()).runtime.alive:
                self._retire(slot)
            return slot
        slot = self._boot(self._experiment.arms[arm])
        with self._changed:
            self._slots.add(slot)
        if self._closed:
            self._retire(slot)
            raise OmdError("The run has ended.")
        return slot

    def _retire(self, slot: _Slot) -> None:
        slot.runtime.close()
        with self._changed:
            self._slots.discard(slot)
        remove(slot.folder)

    def _boot(self, arm: Arm) -> _Slot:
        app, experiment = self._app, self._experiment
        folder = Path(tempfile.mkdtemp(dir=self._scratch, prefix="s"))
        site = Site(app, folder, self._hide, self._copies.keeps)
        plain = {name: task.recipe for name, task in experiment.tasks.items()}
        origins = {recipe.origin for recipe in plain.values()}
        hide = list(dict.fromkeys(path for origin in origins for path in site.hidden(origin)))
        home = make_home(app, arm, site.shared / "user", site.environment(origins), hide)
        hide += answers(app, home.absent)
        recipes = {
            name: with_instructions(
                recipe, home.assets, arm.snapshot.measured, self._copies, self._is_own(recipe)
            )
            for name, recipe in plain.items()
        }
        read = {path for recipe in recipes.values() for path in site.readable(recipe)}
        opened = {path for origin in origins for path in site.opened(origin)}
        _open_for_the_agent(home.environ, site.workspace, opened)
        read |= opened
        # Under bubblewrap, a home in the temp folder would be out of sight.
        read |= set(linked_folders(app).values())
        cache = CacheCopy(omd_sandbox.project_cache(home.environ, site.workspace), folder)
        # An MCP server that npx or uvx starts needs a cache that it can write, too.
        environ = {**home.environ, **omd_sandbox.cache_variables(cache.root)}
        del environ["XDG_CACHE_HOME"]
        held = self._skills.intersection(asset.name for asset in arm.assets)
        environ[SKILLS_UNDER_TEST] = json.dumps(sorted(held))
        runtime = app.service(TRIALS).start(environ, site.shared, hide, sorted(read))
        return _Slot(folder, site, cache, recipes, runtime)

    def _is_own(self, recipe: Recipe) -> bool:
        """Whether the task comes from the project whose snapshot this is."""
        origin = recipe.origin and Workspace.at(recipe.origin).repository
        return bool(recipe.commit) or origin in self._projects


def _open_for_the_agent(environ: Mapping[str, str], workspace: Path, paths: set[Path]) -> None:
    """Make these credentials readable in the trial's own sandbox, which would hide them."""
    if paths:
        opened = omd_sandbox.Opened(readable=[str(path.resolve()) for path in paths])
        with App(environ) as home:
            omd_sandbox.change_approvals(home, workspace, opened, opened=True)


def _download(app: App) -> str:
    """Do what ``omd setup`` does, so that the next attempt finds it. Returns what failed."""
    failed = []
    for step in app.named(omd_setup).values():
        try:
            step.load()(app)
        except OmdError as error:
            failed.append(str(error))
    return " ".join(failed)
