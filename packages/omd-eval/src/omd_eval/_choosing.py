"""Which tasks a request is tried on."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.experiments import Request, Watch
from omd_core import App, OmdError, Session, canonical_json, digest, structure, unstructure
from omd_sandbox import agent_can_write

from ._capture import teaching_turn, write_untried
from ._gate import tasks_apart_from_gain
from ._mining._mine import mine
from ._mining._order import MiningOrder, prepare_mining
from ._plans import Plan
from ._scratch import scratch_folder
from ._snapshots import FrozenAsset
from ._store import Store
from ._suites import Suite, find_tasks, freeze_suite, history_files, tasks_that_used

HISTORY = "history"
# Fewer tasks than this say too little about regression, so the starter suite is used instead.
_FEWEST_OTHER_TASKS = 5


@attrs.frozen
class Choice:
    """Frozen tasks, or an empty suite and the order to mine them. ``Plan`` explains the fields."""

    suite: Suite
    name: str
    files: Sequence[Path] = ()
    source: str = ""
    mining: dict[str, Any] | None = None
    remark: str = ""

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(str(file.parent.resolve()) for file in self.files)

    @property
    def grant(self) -> str:
        return self.source or self.suite.digest

    @property
    def count(self) -> int:
        """The number of tasks, or the most that mining can give."""
        return len(self.mining["commits"] if self.mining else self.suite.names)


def choose_tasks(
    session: Session, request: Request, asset: FrozenAsset | None, proposal: str, *, for_agent: bool
) -> Choice:
    """Freeze the tasks for a request. ``proposal`` is the id under which the asset waits, or ""."""
    if request.suite or history_files(session):
        choice = suite_or_mining(session, request.suite or HISTORY, for_agent=for_agent)
    elif request.mode in ("run", "diff") or asset is None:
        choice = _general_tasks(session, may_mine=for_agent and asset is None)
    else:
        choice = _tasks_for(session, asset, proposal)
    if request.tasks:
        return only(session.app, choice, request.tasks)
    if request.mode == "diff" and asset:
        return _apart_from_gain(session, choice, asset, may_switch=not request.suite)
    return choice


def suite_or_mining(session: Session, name: str, *, for_agent: bool) -> Choice:
    if name == HISTORY and not history_files(session):
        return _to_be_mined(session)
    return named_suite(session, name, for_agent=for_agent)


def named_suite(session: Session, name: str, *, for_agent: bool = False) -> Choice:
    return _frozen(session.app, find_tasks(session, name, for_agent=for_agent), name)


def _frozen(app: App, files: Sequence[Path], name: str) -> Choice:
    suite = freeze_suite(app, files)
    Store(app).add_suite(suite.digest)
    return Choice(suite, name, files)


def _general_tasks(session: Session, *, may_mine: bool) -> Choice:
    if may_mine:
        with suppress(OmdError):
            return _to_be_mined(session)
    return named_suite(session, "starter")


def _tasks_for(session: Session, asset: FrozenAsset, proposal: str) -> Choice:
    if files := tasks_that_used(session, asset.ref, proposal):
        return _frozen(session.app, files, "tasks that used it")
    try:
        return _to_be_mined(session)
    except OmdError as error:
        if choice := _without_history(session, proposal or asset.ref):
            return choice
        raise OmdError(
            f"There are no tasks to try {asset.ref} on, and `omd eval mine` could make none: "
            f"{error} You can also name a suite: starter, captured, project or a folder of tasks."
        ) from None


def _without_history(session: Session, wanted: str) -> Choice | None:
    """The project's own suite, or else the turn that taught a skill. Nothing runs yet."""
    with suppress(OmdError):
        return named_suite(session, "project", for_agent=True)
    turn = teaching_turn(session, wanted) if wanted.startswith(("skill:", "proposal-")) else None
    if turn is None:
        return None
    with scratch_folder(session.app) as scratch:
        file = write_untried(session.app, turn, scratch / "taught")
        choice = _frozen(session.app, [file], "the turn that taught it")
    remark = "It tries one task, the one that taught the skill, so it says little about other work."
    return attrs.evolve(choice, files=(), remark=remark)


def ablation_obstacles(session: Session, refs: Sequence[str]) -> dict[str, str]:
    """The assets for which ``choose_tasks`` would find no tasks, each with the reason."""
    try:
        if refs and not history_files(session):
            _to_be_mined(session)
    except OmdError as error:
        reason = f"There are no tasks, and `omd eval mine` could make none: {error}"
        return {ref: reason for ref in refs if not tasks_that_used(session, ref)}
    return {}


def _to_be_mined(session: Session) -> Choice:
    order = prepare_mining(session)
    # The approval covers whatever mining then finds in this folder.
    if agent_can_write(session.app, Path(order.into)):
        raise OmdError(f"The tasks in {order.into} are gone. Run `omd eval mine` again.")
    mining = unstructure(order)
    return Choice(Suite("", []), HISTORY, source=digest(canonical_json(mining)), mining=mining)


def mined_tasks(app: App, mining: object, watch: Watch | None) -> Choice:
    mined = mine(app, order := structure(mining, MiningOrder), watch)
    if not mined.tasks:
        first = mined.skipped[0]
        raise OmdError(
            f"No commit of {len(order.commits)} gave a task. {first.commit[:10]}: {first.reason}"
        )
    return _frozen(app, mined.files, HISTORY)


def with_mined_tasks(app: App, plan: Plan, watch: Watch) -> Plan:
    """Carry out the mining order of an approved plan, which then has its suite."""
    assert plan.mining
    choice = mined_tasks(app, plan.mining, watch)
    once_each = plan.mode == "run" and plan.rounds == len(plan.mining["commits"])
    rounds = choice.count if once_each else plan.rounds
    return attrs.evolve(plan, suite=choice.suite.digest, hide=choice.folders, rounds=rounds)


def _apart_from_gain(
    session: Session, choice: Choice, asset: FrozenAsset, *, may_switch: bool
) -> Choice:
    """Leave out the tasks that showed the gain: they say nothing about regression elsewhere."""
    others = tasks_apart_from_gain(session.app, asset.digest, choice.suite)
    spent = len(choice.suite.names) - len(others)
    if not spent:
        return choice
    if may_switch and choice.name != "starter" and len(others) < _FEWEST_OTHER_TASKS:
        starter = named_suite(session, "starter")
        remark = f"It uses the starter suite, because the tasks of {choice.name} showed the gain."
        starter = attrs.evolve(starter, remark=remark)
        return _apart_from_gain(session, starter, asset, may_switch=False)
    if others:
        remark = f"It leaves out the tasks that showed the gain ({spent} of {choice.count})."
        return attrs.evolve(only(session.app, choice, others), remark=remark)
    remark = "These tasks showed the gain, so for the gate, run this on a suite of other tasks."
    return attrs.evolve(choice, remark=remark)


def only(app: App, choice: Choice, names: Collection[str]) -> Choice:
    """Part of a suite, which the approval of the whole covers."""
    if unknown := sorted(set(names) - set(choice.suite.names)):
        raise OmdError(f"The suite {choice.name} has no task {unknown[0]}.")
    records = [record for record in choice.suite.records if record["name"] in names]
    return attrs.evolve(choice, suite=Suite.of(app, records), source=choice.grant)
