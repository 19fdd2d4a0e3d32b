"""What a run will do, fixed before anything is spent."""

from pathlib import Path
from typing import Any, Literal

import attrs

from omd_core import OmdError, Session, UsageError, canonical_json, digest

from ._settings import settings
from ._snapshots import FrozenAsset, Snapshot, Snapshots, sole_difference
from ._suites import Suite, find_tasks, freeze_suite, tasks_that_used

Mode = Literal["run", "diff", "ablate", "quick"]
QUICK_PAIRS = 5
MAX_ROUNDS = 10_000


@attrs.frozen
class Request:
    """What was asked for. ``rounds`` counts pairs, or trials when there is one arm."""

    mode: Mode
    suite: str = ""
    target: str = ""
    baseline: str = ""
    candidate: str = "current"
    rounds: int | None = None
    tokens: int | None = None
    margin: float | None = None
    concurrency: int | None = None
    executor: str = ""


@attrs.frozen
class Plan:
    """``arms`` are snapshot digests, the baseline first. ``margin`` is a fraction.

    ``subject`` is what the evidence is about: the digest of the asset ``ref``, if that is all
    that differs, or else of the candidate. ``tokens`` limits what one start of the run spends.
    ``hide`` holds the tasks' folders, and ``unapproved`` the plugins that are only proposed.
    """

    mode: Mode
    arms: tuple[str, ...]
    suite: str
    suite_name: str
    subject: str
    ref: str
    rounds: int
    tokens: int | None
    margin: float
    concurrency: int
    executor: str
    hide: tuple[str, ...] = ()
    unapproved: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        """The same question has the same id, whatever its budget."""
        return digest(canonical_json([self.mode, self.arms, self.suite]))[:12]

    @property
    def title(self) -> str:
        arms = " against ".join(arm[:12] for arm in reversed(self.arms))
        return f"{self.mode} {self.ref or arms} on {self.suite_name}"


def make_plan(session: Session, request: Request, *, for_agent: bool = False) -> Plan:
    app, chosen = session.app, settings(session.app)
    snapshots = Snapshots(session)
    arms, asset = _arms(snapshots, request)
    files, suite_name = _task_files(session, request, asset, for_agent)
    suite = freeze_suite(app, files)
    if asset and arms[0].without(asset.ref) == arms[0]:
        _refuse_foregone_conclusion(suite, asset)
    keys = tuple(arm.store(app) for arm in arms)
    defaults = {"run": len(suite.names), "quick": QUICK_PAIRS}
    proposed = {found.digest for found in snapshots.proposed if found.kind == "plugin"}
    plan = Plan(
        mode=request.mode,
        arms=keys,
        suite=suite.digest,
        suite_name=suite_name,
        subject=asset.digest if asset else keys[-1],
        ref=asset.ref if asset else "",
        rounds=defaults.get(request.mode, chosen.pairs),
        tokens=None,
        margin=chosen.margin / 100,
        concurrency=chosen.concurrency,
        executor=chosen.executor,
        hide=tuple(str(file.parent.resolve()) for file in files),
        unapproved=tuple({a.ref: 0 for arm in arms for a in arm.assets if a.digest in proposed}),
    )
    return with_budget(plan, request)


def with_budget(plan: Plan, request: Request) -> Plan:
    """The plan with whatever limits the request sets."""
    margin = None if request.margin is None else request.margin / 100
    given: dict[str, Any] = attrs.asdict(request)
    given |= {"margin": margin, "executor": request.executor or None}
    limits = ("rounds", "tokens", "margin", "concurrency", "executor")
    plan = attrs.evolve(plan, **{name: given[name] for name in limits if given[name] is not None})
    if not 1 <= plan.rounds <= MAX_ROUNDS:
        raise UsageError(f"The number of pairs or trials must be from 1 to {MAX_ROUNDS:,}.")
    if not 0.01 <= plan.margin <= 0.9:
        raise UsageError("The margin must be from 1 to 90 points.")
    if not 1 <= plan.concurrency <= 1024:
        raise UsageError("The concurrency must be from 1 to 1,024.")
    if plan.tokens is not None and plan.tokens < 1:
        raise UsageError("The budget of tokens must be positive.")
    return plan


def _arms(snapshots: Snapshots, request: Request) -> tuple[list[Snapshot], FrozenAsset | None]:
    if request.mode == "run":
        return [snapshots.named(request.candidate)], None
    if request.mode != "diff":
        if not request.target:
            raise UsageError("Name the skill or plugin to measure, such as skill:NAME.")
        whole, asset = snapshots.holding(request.target, request.candidate)
        return [whole.without(asset.ref), whole], asset
    if not request.baseline:
        raise UsageError("A diff needs a baseline snapshot.")
    baseline, candidate = snapshots.named(request.baseline), snapshots.named(request.candidate)
    if baseline == candidate:
        raise OmdError("The two snapshots are the same, so there is nothing to compare.")
    return [baseline, candidate], sole_difference(baseline, candidate)


def _task_files(
    session: Session, request: Request, asset: FrozenAsset | None, for_agent: bool
) -> tuple[list[Path], str]:
    if request.suite or request.mode in ("run", "diff") or asset is None:
        name = request.suite or "starter"
        return find_tasks(session, name, for_agent=for_agent), name
    files = tasks_that_used(session.app, asset.ref)
    if not files:
        raise OmdError(
            f"No captured task comes from a session that used {asset.ref}. Make one with "
            "`omd eval capture`, or name a suite: starter, captured, project or a folder."
        )
    return files, "tasks that used it"


def _refuse_foregone_conclusion(suite: Suite, asset: FrozenAsset) -> None:
    own_tools = ("skill",) if asset.kind == "skill" else asset.tools
    for record in suite.records:
        for assertion in record["spec"]["assertions"]:
            if assertion.get("tool_called") in own_tools:
                raise OmdError(
                    f"The task {record['name']} demands a call of {assertion['tool_called']}, so "
                    f"using {asset.ref} at all would count as helping and would prove nothing. "
                    "Assert the result."
                )
