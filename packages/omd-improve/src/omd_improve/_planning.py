"""Turns a request into a plan: freezes the set-up and the tasks. Nothing runs."""

import os
import re
from argparse import Namespace
from typing import Self

import attrs

from omd_contracts.completion import COMPLETIONS
from omd_contracts.evaluation import Asset
from omd_contracts.experiments import EXPERIMENTS, TaskSet
from omd_core import OmdError, Session, UsageError, find_secrets
from omd_sandbox.background import ACTIVE

from ._runs import DEFAULT_TRIALS, FEWEST_PAIRS, Plan, Run
from ._store import FEWEST_TASKS, Store, too_few
from ._texts import MAX_ORIGINAL, complete, text_of

FEWEST_TRIALS = 2 * FEWEST_TASKS + 2 * FEWEST_PAIRS
MOST_TRIALS = 10_000


@attrs.frozen
class Wish:
    """The options of ``omd improve``. A run that is continued keeps those that are left out."""

    target: str = ""
    suite: str = ""
    trials: int | None = None
    tokens: int | None = None
    reflect_model: str = ""
    concurrency: int | None = None
    executor: str = ""

    @classmethod
    def of(cls, options: Namespace) -> Self:
        return cls(**{name: getattr(options, name) for name in attrs.fields_dict(cls)})


def make_plan(session: Session, wish: Wish, *, for_agent: bool = False) -> Plan:
    """A new plan, or that of the run which asked the same and is unfinished or awaits review."""
    app, evals = session.app, session.app.service(EXPERIMENTS)
    app.service(COMPLETIONS)
    target = wish.target or default_skill(session)
    asset = evals.asset(session, target)
    if asset is None and target != default_skill(session):
        raise OmdError(
            f"{target} is neither a loaded skill (skill:NAME) nor an instruction file. "
            "To learn a new skill, name nothing."
        )
    plan = Plan(
        id=os.urandom(6).hex(),
        folder=str(session.workspace.folder),
        project=str(session.workspace.root),
        target=asset.ref if asset else target,
        original=_original(asset),
        base=evals.freeze(session, asset=asset),
        tasks=evals.tasks(session, wish.suite, for_agent=for_agent),
        trials=DEFAULT_TRIALS,
    )
    # What could never be saved must fail before anything is spent.
    complete(session, plan, plan.original or "Steps.", plan.original)
    if earlier := _same_question(session, plan):
        plan = attrs.evolve(earlier.plan, tasks=earlier.tasks)
    if not plan.tasks.to_mine:
        Store(app).split(plan.tasks.tasks, keep=False)
    elif plan.tasks.to_mine < 2 * FEWEST_TASKS:
        raise too_few(f"The history gives at most {plan.tasks.to_mine}.")
    return with_options(session, plan, wish)


def with_options(session: Session, plan: Plan, wish: Wish) -> Plan:
    given = {name: getattr(wish, name) for name in ("trials", "tokens", "concurrency", "executor")}
    if wish.reflect_model:
        given["reflector"] = session.app.service(EXPERIMENTS).model(wish.reflect_model)
    plan = attrs.evolve(plan, **{name: v for name, v in given.items() if v not in (None, "")})
    if not FEWEST_TRIALS <= plan.trials <= MOST_TRIALS:
        raise UsageError(
            f"The budget of trials must be from {FEWEST_TRIALS} to {MOST_TRIALS:,}. "
            "Fewer can prove nothing."
        )
    if any(number is not None and number < 1 for number in (plan.tokens, plan.concurrency)):
        raise UsageError("The budget of tokens and the concurrency must be positive.")
    return plan


def default_skill(session: Session) -> str:
    words = re.findall("[a-z0-9]+", session.workspace.repository.name.lower()[:48])
    return f"skill:working-in-{'-'.join(words) or 'this-repository'}"


def _original(asset: Asset | None) -> str:
    if asset is None:
        return ""
    text = text_of(asset)
    if len(text) > MAX_ORIGINAL:
        raise OmdError(f"{asset.name} is too long to rewrite: over {MAX_ORIGINAL:,} characters.")
    if secrets := find_secrets(text):
        raise OmdError(f"{asset.name} would be stored and sent with a secret in it. {secrets[0]}")
    return text


def _same_question(session: Session, plan: Plan) -> Run | None:
    for run in Store(session.app).runs(session.workspace.root):
        if run.plan.target != plan.target:
            continue
        if run.status in ACTIVE:
            raise OmdError(f"{plan.name} is being improved already, in the run {run.id}.")
        if run.plan.base == plan.base and _same_tasks(run.tasks, plan.tasks):
            waits = run.proposal and session.app.proposals.get(run.proposal).status == "pending"
            return run if run.status != "done" or waits else None
    return None


def _same_tasks(earlier: TaskSet, now: TaskSet) -> bool:
    """Whether a run can go on with these tasks. One stopped while mining has only some of them."""
    return earlier.name == now.name and (bool(earlier.to_mine) or earlier.tasks == now.tasks)
