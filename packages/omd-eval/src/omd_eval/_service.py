"""The ``experiments`` service: evals for other packages. ``Experiments`` describes each method."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from omd_contracts.evaluation import TRIALS, Asset
from omd_contracts.evidence import GAINS
from omd_contracts.experiments import (
    Progress,
    Request,
    RunReport,
    TaskInfo,
    TaskSet,
    TrialReport,
    Watch,
)
from omd_contracts.hooks import omd_assets
from omd_contracts.skills import Skill
from omd_core import (
    App,
    OmdError,
    Proposal,
    Review,
    Session,
    canonical_json,
    digest,
    unstructure,
)

from ._bench import Order
from ._choosing import HISTORY, Choice, ablation_obstacles, mined_tasks, only, suite_or_mining
from ._dispatch import Dispatcher
from ._instructions import file_named, instruction_files
from ._listing import round_of
from ._planning import make_plan
from ._plans import Plan, with_budget
from ._proposal import propose_run, stop_run
from ._quoting import quotes
from ._results import Result, result_of
from ._reviews import called_servers, tasks_review
from ._runs import carry_out
from ._snapshots import FrozenAsset, Snapshot, Snapshots
from ._store import SHARED_GRANT, Store, Trial
from ._suites import Suite


class EvalService:
    def __init__(self, app: App) -> None:
        self._app, self._store = app, Store(app)

    def tasks(self, session: Session, suite: str = "", *, for_agent: bool = False) -> TaskSet:
        return self._stored(suite_or_mining(session, suite or HISTORY, for_agent=for_agent))

    def obstacles(self, session: Session, refs: Sequence[str]) -> dict[str, str]:
        return ablation_obstacles(session, refs)

    def review(self, tasks: TaskSet, snapshot: str) -> Review:
        choice = self._choice(tasks)
        review = tasks_review(self._app, choice.suite.digest, choice.name, choice.mining)
        servers = called_servers([Snapshot.load(self._app, snapshot)])
        return attrs.evolve(review, warnings=(*review.warnings, *servers))

    def mine(self, tasks: TaskSet, watch: Watch | None = None) -> TaskSet:
        choice = self._approved(tasks)
        if not choice.mining:
            return tasks
        mined = mined_tasks(self._app, choice.mining, watch)
        return self._stored(attrs.evolve(mined, source=choice.source))

    def asset(self, session: Session, target: str) -> Asset | None:
        if not target.startswith("skill:"):
            return file_named(session, target, instruction_files(session))
        return next((s for s in self._skills(session) if s.ref == target and not s.proposal), None)

    def rewritten(self, session: Session, target: str, text: str) -> Asset:
        asset, content = self.asset(session, target), text.encode()
        if not target.startswith("skill:"):
            if asset is None:
                raise OmdError(f"There is no instruction file {target}.")
            files = dict.fromkeys(asset.files, content)
            return attrs.evolve(
                asset, files=files, digest=digest(content), context_bytes=len(content)
            )
        if asset is None:
            # Every skill is installed in the same way, by a package that this one cannot name.
            if not (skills := self._skills(session)):
                raise OmdError("A new skill cannot be tried. Install and enable omd-skillforge.")
            name = target.removeprefix("skill:")
            asset = Asset(target, "skill", name, "", {}, skills[0].installer, "project")
        main = next((n for n in asset.files if n.lower() == "skill.md"), None)
        files = {**asset.files, main or next(iter(asset.files), "SKILL.md"): content}
        return attrs.evolve(asset, files=files, digest=Skill.digest_of(files))

    def freeze(self, session: Session, base: str = "current", asset: Asset | None = None) -> str:
        snapshot = Snapshots(session).named(base)
        if asset:
            frozen = FrozenAsset.of(self._app, asset)
            snapshot = snapshot.including(frozen).measuring([frozen])
        return snapshot.store(self._app)

    def model(self, name: str) -> str:
        trials = self._app.service(TRIALS)
        return trials.with_model(trials.freeze(), name).model

    def attempt(
        self,
        session: Session,
        tasks: TaskSet,
        request: Request,
        watch: Watch | None = None,
        *,
        repeat: int = 0,
    ) -> list[TrialReport]:
        plan = self._plan(session, tasks, attrs.evolve(request, mode="run"))
        suite, [snapshot] = Suite.load(self._app, plan.suite), plan.arms
        loaded = suite.tasks(self._app)
        # Each trial is filed under its task alone, so that any later selection finds it.
        keys = {r["name"]: digest(canonical_json(r)) for r in suite.records}
        stored = {name: self._store.trials(snapshot, key).get(repeat) for name, key in keys.items()}
        done = {name: trial for name, trial in stored.items() if trial}

        def keep(order: Order, trial: Trial) -> None:
            done[order.task] = self._store.add_trial(snapshot, keys[order.task], trial)

        def wanted() -> Iterator[Order]:
            return (Order(0, repeat, name) for name in keys if name not in done)

        def progress() -> Progress:
            return Progress("trials", len(done), len(keys))

        if len(done) < len(keys):
            Dispatcher(self._app, plan, keep).run(
                loaded, wanted, progress, watch or (lambda _: None)
            )
        names = (name for name in request.tasks or keys if name in done)
        return [self._trial(done[name], loaded[name].spec.prompt) for name in names]

    def compare(
        self, session: Session, tasks: TaskSet, request: Request, watch: Watch | None = None
    ) -> RunReport:
        return _report(carry_out(self._app, self._plan(session, tasks, request), watch))

    def quoted(self, tasks: TaskSet, text: str) -> list[str]:
        loaded = self._choice(tasks).suite.tasks(self._app)
        return [name for name, task in loaded.items() if quotes(self._app, task, text)]

    def propose(self, session: Session, request: Request) -> Proposal:
        return propose_run(session, make_plan(session, request))

    def resume(
        self, session: Session, run: str, *, rounds: int | None = None, tokens: int | None = None
    ) -> Proposal:
        plan = self._store.run(run).plan
        budget = Request(plan.mode, rounds=rounds, tokens=tokens)
        return propose_run(session, with_budget(plan, budget))

    def runs(self, project: Path | None = None, limit: int = 50) -> list[RunReport]:
        runs = self._store.runs()
        own = [run for run in runs if project is None or run.plan.project == str(project)]
        return [_report(Result(self._app, run)) for run in own[:limit]]

    def run(self, run: str) -> RunReport:
        return _report(result_of(self._app, run))

    def stop(self, run: str) -> None:
        stop_run(self._app, run)

    def pair(self, run: str, number: int) -> dict[str, TrialReport]:
        result = result_of(self._app, run)
        trials = zip(result.arms, round_of(result, number), strict=True)
        return {arm.label: self._trial(trial, result.prompts[trial.task]) for arm, trial in trials}

    def _skills(self, session: Session) -> list[Asset]:
        return [a for a in self._app.collect(omd_assets, session=session) if a.kind == "skill"]

    def _stored(self, choice: Choice) -> TaskSet:
        files = list(map(str, choice.files))
        fields = [choice.suite.digest, choice.name, files, choice.source, choice.mining]
        key = self._app.ledger.put_blob(canonical_json(fields))
        identities = choice.suite.identities(self._app)
        tasks = tuple(
            TaskInfo(record["name"], identities[record["name"]], record["spec"]["prompt"])
            for record in choice.suite.records
        )
        to_mine = choice.count if choice.mining else 0
        return TaskSet(key, choice.name, SHARED_GRANT + choice.grant, tasks, to_mine)

    def _choice(self, tasks: TaskSet) -> Choice:
        key, name, files, source, mining = json.loads(self._app.ledger.get_blob(tasks.key))
        return Choice(Suite.load(self._app, key), name, list(map(Path, files)), source, mining)

    def _approved(self, tasks: TaskSet) -> Choice:
        choice = self._choice(tasks)
        if not self._store.is_approved(choice.grant):
            raise OmdError(f"The tasks of {choice.name} are not approved, so nothing was run.")
        return choice

    def _plan(self, session: Session, tasks: TaskSet, request: Request) -> Plan:
        choice = self._approved(tasks)
        if choice.mining:
            raise OmdError("The tasks have not been mined yet.")
        picked = only(self._app, choice, request.tasks) if request.tasks else choice
        plan = make_plan(session, request, tasks=picked)
        if proposed := plan.unapproved:
            raise OmdError(f"{proposed[0]} is only proposed, and its run needs its own approval.")
        return plan

    def _trial(self, trial: Trial, prompt: str) -> TrialReport:
        return TrialReport(trial.task, prompt, trial.failures, trial.read_transcript(self._app))


def _report(result: Result) -> RunReport:
    return RunReport(
        id=result.id,
        title=result.plan.title,
        project=result.plan.project,
        at=result.at,
        status=result.status,
        verdict=result.verdict,
        gain=result.verdict in GAINS,
        outcome=result.outcome,
        sentences=[result.meaning, *result.measurements(), *result.remarks],
        rounds=len(result.rounds),
        most_rounds=result.plan.rounds,
        tokens=sum(trial.tokens for trials in result.rounds for trial in trials),
        failed=result.failed_trials,
        data=unstructure(result.as_data()),
    )
