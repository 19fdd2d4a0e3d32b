"""Turns a request into a plan: freezes the arms and picks the tasks. Nothing runs."""

from collections.abc import Iterator

from omd_contracts.evidence import project_of
from omd_contracts.experiments import Request
from omd_core import OmdError, Session, UsageError

from ._choosing import Choice, choose_tasks
from ._plans import Plan, with_budget
from ._settings import settings
from ._snapshots import FrozenAsset, Snapshot, Snapshots, sole_difference
from ._suites import Suite

QUICK_PAIRS = 5
_REVIEWED_KINDS = ("skill", "forged plugin")


def make_plan(
    session: Session, request: Request, *, for_agent: bool = False, tasks: Choice | None = None
) -> Plan:
    """Freeze the arms and, unless ``tasks`` are given, choose them as the request says."""
    app, chosen = session.app, settings(session.app)
    snapshots = Snapshots(session)
    arms, asset = _arms(snapshots, request)
    waiting = (found.proposal for found in snapshots.proposed if asset and found.ref == asset.ref)
    proposal = next((name for name in waiting if name.startswith("proposal-")), "")
    tasks = tasks or choose_tasks(session, request, asset, proposal, for_agent=for_agent)
    if asset and arms[0].without(asset.ref) == arms[0]:
        _refuse_foregone_conclusion(tasks.suite, asset)
    keys = tuple(arm.store(app) for arm in arms)
    defaults = {"run": tasks.count, "quick": QUICK_PAIRS}
    proposed = {found.digest for found in snapshots.proposed if found.kind == "plugin"}
    models = dict.fromkeys(arm.model for arm in reversed(arms))
    plan = Plan(
        mode=request.mode,
        arms=keys,
        suite=tasks.suite.digest,
        suite_name=tasks.name,
        subject=asset.digest if asset else keys[-1],
        ref=asset.ref if asset else "",
        rounds=defaults.get(request.mode, chosen.pairs),
        tokens=None,
        margin=chosen.margin / 100,
        concurrency=chosen.concurrency,
        executor=chosen.executor,
        hide=tasks.folders,
        unapproved=tuple({a.ref: 0 for arm in arms for a in arm.assets if a.digest in proposed}),
        unreviewed=tuple(_unreviewed(session, arms[-1])) if request.candidate == "current" else (),
        judges_tokens=True,
        source=tasks.source,
        mining=tasks.mining,
        project=str(session.workspace.root),
        owner=project_of(session.workspace, asset.scope) if asset else "",
        label=" against ".join(models) if request.model else "",
        remark=tasks.remark,
    )
    return with_budget(plan, request)


def _arms(snapshots: Snapshots, request: Request) -> tuple[list[Snapshot], FrozenAsset | None]:
    def on_model(snapshot: Snapshot) -> Snapshot:
        return snapshots.with_model(snapshot, request.model) if request.model else snapshot

    if request.mode == "run":
        return [on_model(snapshots.named(request.candidate))], None
    if request.mode != "diff":
        if not request.target:
            raise UsageError("Name what to measure, such as AGENTS.md or skill:NAME.")
        whole, asset = snapshots.holding(request.target, request.candidate)
        whole = on_model(whole)
        return [whole.without(asset.ref), whole], asset
    if not request.baseline:
        raise UsageError("A diff needs a baseline snapshot.")
    baseline = snapshots.named(request.baseline)
    candidate = on_model(snapshots.named(request.candidate))
    if baseline == candidate:
        raise OmdError("The two snapshots are the same, so there is nothing to compare.")
    return [baseline, candidate], sole_difference(baseline, candidate)


def _unreviewed(session: Session, candidate: Snapshot) -> Iterator[str]:
    """The project's skills and plugins that wait for the user's review, and are not in the arm."""
    held = [asset.thaw(session.app).files for asset in candidate.assets]
    for change in session.app.trust.waiting(session.workspace):
        if change.new and change.new.kind in _REVIEWED_KINDS:
            contents = sorted(change.new.files.values())
            if not any(sorted(files.values()) == contents for files in held):
                yield f"the {change.new.kind} {change.new.name}"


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
