"""Hands trials to an executor, tries again after errors, and stores each one that is scored."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.evaluation import Asset, Transcript, TrialExecutor, TrialWorker
from omd_contracts.evidence import TrialSpent
from omd_contracts.experiments import Progress, Watch
from omd_contracts.hooks import omd_executors
from omd_core import App, OmdError, canonical_json, unstructure

from ._arms import Arm
from ._bench import Experiment, Order, Outcome
from ._judge import require_sound
from ._plans import Plan
from ._snapshots import Snapshot
from ._store import Trial
from ._suites import STARTER
from ._tasks import Task

ATTEMPTS = 3
_PAUSE_SECONDS = 0.5
_POLL_SECONDS = 0.25


class LocalExecutor:
    def __init__(self, app: App, open_worker: Callable[[App], TrialWorker], threads: int) -> None:
        self._worker = open_worker(app)
        self._pool = ThreadPoolExecutor(threads, "omd-trial")

    def submit(self, order: object) -> Future[object]:
        return self._pool.submit(self._worker.run, order)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._worker.close()


class Dispatcher:
    """Runs the plan's trials. ``keep`` gets each one that is scored."""

    def __init__(self, app: App, plan: Plan, keep: Callable[[Order, Trial], None]) -> None:
        self._app, self._plan, self._keep = app, plan, keep
        snapshots = [Snapshot.load(app, key) for key in plan.arms]
        self._arms = [Arm(s, [asset.thaw(app) for asset in s.assets]) for s in snapshots]
        self._flying: dict[Future[object], Order] = {}
        self._errors: Counter[Order] = Counter()
        self._attempts = self._tokens = 0

    def run(
        self,
        tasks: Mapping[str, Task],
        wanted: Callable[[], Iterator[Order]],
        progress: Callable[[], Progress],
        watch: Watch,
    ) -> None:
        """Check the tasks, then run trials until none is ``wanted`` or the budget is spent."""
        app, plan = self._app, self._plan
        executors = app.named(omd_executors)
        if plan.executor not in executors:
            raise OmdError(f"There is no executor {plan.executor}. Known: {', '.join(executors)}.")
        create, hidden = executors[plan.executor].load(), filter(None, [*plan.hide, plan.project])
        hide = [STARTER, *map(Path, hidden)]
        require_sound(app, plan.suite, tasks, hide, watch)
        with closing(
            create(app, Experiment(self._arms, tasks, hide), plan.concurrency)
        ) as executor:
            while any(wanted()) and self._fill(executor, wanted()):
                ended = wait(self._flying, _POLL_SECONDS, FIRST_COMPLETED).done
                problems = [self._collect(future) for future in ended]
                watch(attrs.evolve(progress(), trials=self._attempts, tokens=self._tokens))
                if problem := next(filter(None, problems), None):
                    raise OmdError(problem)

    def _fill(self, executor: TrialExecutor, orders: Iterable[Order]) -> bool:
        """Start trials, within each arm's share of the places. Returns whether any is running."""
        plan, flying = self._plan, self._flying.values()
        for order in orders:
            limits = ((self._tokens, plan.tokens), (self._attempts, plan.attempts))
            is_spent = any(most is not None and used >= most for used, most in limits)
            if is_spent or len(flying) >= plan.concurrency:
                break
            if order not in flying and sum(other.arm == order.arm for other in flying) < plan.share:
                self._flying[executor.submit(order)] = order
                self._attempts += 1
        return bool(flying)

    def _collect(self, future: Future[object]) -> str | None:
        order = self._flying.pop(future)
        try:
            outcome = future.result()
        except Exception as error:
            if not isinstance(error, OmdError):
                self._app.report("a trial", error)
            outcome = Outcome(Transcript("error", error=str(error) or type(error).__name__))
        assert isinstance(outcome, Outcome)
        transcript = outcome.transcript
        self._count(self._arms[order.arm].snapshot.model, transcript)
        if transcript.ending == "error":
            self._errors[order] += 1
            if self._errors[order] >= ATTEMPTS:
                return (
                    f"A trial of {order.task} could not be scored in {ATTEMPTS} attempts: "
                    f"{transcript.error}"
                )
            time.sleep(_PAUSE_SECONDS * self._errors[order])
            return None
        trial = Trial(
            order.position,
            order.task,
            list(outcome.failures),
            transcript.steps,
            transcript.tokens,
            transcript.seconds,
            _touched(self._arms[order.arm].assets, transcript),
            self._app.ledger.put_blob(canonical_json(unstructure(transcript))),
        )
        self._keep(order, trial)
        return None

    def _count(self, model: str, transcript: Transcript) -> None:
        """Record a trial's tokens, scored or not, for the budget and for ``omd usage``."""
        self._tokens += transcript.tokens
        if transcript.tokens:
            usage: Mapping[str, Any] = transcript.usage or {"input": transcript.tokens}
            project, calls = self._plan.project, transcript.steps
            self._app.events.record(TrialSpent(model=model, project=project, calls=calls, **usage))


def _touched(assets: Sequence[Asset], transcript: Transcript) -> list[str]:
    calls = [(entry["tool"], entry["arguments"]) for entry in transcript.entries if "tool" in entry]

    def touches(asset: Asset, tool: str, arguments: object) -> bool:
        if asset.kind != "skill":
            return tool in asset.tools or tool.startswith(f"mcp__{asset.name}__")
        if tool == "skill" and isinstance(arguments, dict):
            return arguments.get("name") == asset.name
        return f"skills/{asset.name}/" in str(arguments)

    return [
        asset.ref
        for asset in assets
        # Instructions are in every request, with no call to load them.
        if asset.kind in ("instructions", "rule") or any(touches(asset, *call) for call in calls)
    ]
