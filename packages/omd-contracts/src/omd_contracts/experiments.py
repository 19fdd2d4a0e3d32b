"""The service through which other packages run and follow evals."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

import attrs

from omd_core import Proposal, Review, ServiceKey, Session

from .evaluation import Asset, Transcript

Mode = Literal["run", "diff", "ablate", "quick"]


@attrs.frozen
class Request:
    """An eval, as the options of ``omd eval`` describe it.

    ``rounds`` counts pairs, or trials when there is one arm. ``tasks`` picks some of the suite's
    tasks by name. ``margin`` is in points. ``alpha`` is the accepted chance that equal arms get
    helps or saves. No trial starts once ``tokens`` are spent, or once ``attempts`` have started,
    those that ended in an error included.
    """

    mode: Mode
    suite: str = ""
    target: str = ""
    baseline: str = ""
    candidate: str = "current"
    model: str = ""
    tasks: tuple[str, ...] = ()
    rounds: int | None = None
    tokens: int | None = None
    margin: float | None = None
    alpha: float | None = None
    concurrency: int | None = None
    executor: str = ""
    attempts: int | None = None


@attrs.frozen
class Progress:
    """``done`` of ``total`` of a ``unit`` such as pairs.

    ``trials`` and ``tokens`` are what this call has spent, unscored attempts included.
    """

    unit: str
    done: int
    total: int
    detail: str = ""
    trials: int = 0
    tokens: int = 0


Watch = Callable[[Progress], None]
"""Called several times a second. If it raises, the work stops and finished trials are kept."""


@attrs.frozen
class TaskInfo:
    """``digest`` stays the same when the task is renamed, mined again or given other checks."""

    name: str
    digest: str
    prompt: str


@attrs.frozen
class TaskSet:
    """Frozen tasks. It fits in a proposal's payload, through ``unstructure``.

    ``tasks`` is empty while up to ``to_mine`` of them have yet to be made. A proposal approves
    the tasks if its kind has ``keeps_grant`` and its handler's ``grant`` returns ``grant``.
    """

    key: str
    name: str
    grant: str
    tasks: tuple[TaskInfo, ...]
    to_mine: int = 0


@attrs.frozen
class TrialReport:
    """A scored trial, redacted. ``failures`` hold the output of the checks that failed."""

    task: str
    prompt: str
    failures: Sequence[str]
    transcript: Transcript

    @property
    def passed(self) -> bool:
        return not self.failures


@attrs.frozen
class RunReport:
    """Where a run stands. ``verdict`` is ``None`` unless its ``status`` is ``done``.

    ``status`` may also be starting, running, stopping, interrupted or error. ``outcome`` is the
    verdict, or a phrase such as "running (2 of 60 pairs)". ``gain`` is true for helps, improved
    and saves. ``sentences`` give the meaning and the measurements. ``tokens`` are those of the
    ``rounds`` so far. ``failed`` numbers the rounds with a failure, the most telling first.
    ``data`` is what ``omd eval show --json`` prints.
    """

    id: str
    title: str
    project: str
    at: float
    status: str
    verdict: str | None
    gain: bool
    outcome: str
    sentences: Sequence[str]
    rounds: int
    most_rounds: int
    tokens: int
    failed: Sequence[int]
    data: Mapping[str, object]


class Experiments(Protocol):
    """``mine``, ``attempt`` and ``compare`` refuse tasks that the user has not approved."""

    def tasks(self, session: Session, suite: str = "", *, for_agent: bool = False) -> TaskSet:
        """Freeze a suite, ``history`` by default, or plan to mine it. Nothing runs."""

    def obstacles(self, session: Session, refs: Sequence[str]) -> Mapping[str, str]:
        """Of these assets, those with no tasks to be ablated on, and why. Nothing is stored."""

    def review(self, tasks: TaskSet, snapshot: str) -> Review:
        """The tasks, their commands and what trials of the snapshot reach, for a review."""

    def mine(self, tasks: TaskSet, watch: Watch | None = None) -> TaskSet:
        """Make the tasks that are missing, under the same approval."""

    def asset(self, session: Session, target: str) -> Asset | None:
        """The present ``skill:NAME``, or the instruction file at a path."""

    def rewritten(self, session: Session, target: str, text: str) -> Asset:
        """That asset with ``text`` as its file or its SKILL.md. The skill may be a new one."""

    def freeze(self, session: Session, base: str = "current", asset: Asset | None = None) -> str:
        """The digest of the snapshot ``base``, with ``asset`` in place of one with its ref."""

    def model(self, name: str) -> str:
        """``provider/ID`` for a model as the user typed it."""

    def attempt(
        self,
        session: Session,
        tasks: TaskSet,
        request: Request,
        watch: Watch | None = None,
        *,
        repeat: int = 0,
    ) -> list[TrialReport]:
        """One trial of each of ``request.tasks`` under ``request.candidate``, in that order.

        A trial with the same snapshot, task and ``repeat`` is never run twice. Tasks that the
        budget of tokens did not reach are left out. It is not stored as a run or as evidence.
        """

    def compare(
        self, session: Session, tasks: TaskSet, request: Request, watch: Watch | None = None
    ) -> RunReport:
        """Carry out a run on these tasks here and now, or the rest of one that was begun."""

    def quoted(self, tasks: TaskSet, text: str) -> list[str]:
        """The names of the tasks of which ``text`` holds a line of the solution or hidden checks.

        A line that is short, or that the agent is given in that task, does not count.
        """

    def propose(self, session: Session, request: Request) -> Proposal:
        """Once approved, the run goes on in the background."""

    def resume(
        self, session: Session, run: str, *, rounds: int | None = None, tokens: int | None = None
    ) -> Proposal: ...

    def runs(self, project: Path | None = None, limit: int = 50) -> list[RunReport]:
        """Newest first. ``project`` is a workspace's root."""

    def run(self, run: str) -> RunReport:
        """Call it again to follow a run that is going on."""

    def stop(self, run: str) -> None: ...

    def pair(self, run: str, number: int) -> dict[str, TrialReport]:
        """A round's trials, by the label of their arm, the baseline first. Rounds count from 1."""


EXPERIMENTS = ServiceKey[Experiments]("experiments", "omd-eval")
