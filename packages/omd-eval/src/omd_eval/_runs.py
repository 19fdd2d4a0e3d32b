"""Carries out a plan: schedules trials, stores each as it ends, and stops when it may."""

from collections.abc import Iterator
from functools import partial

from omd_contracts.experiments import Progress, Watch
from omd_core import App, OmdError, redact
from omd_sandbox.background import Stopped

from ._bench import Order
from ._choosing import with_mined_tasks
from ._dispatch import Dispatcher
from ._plans import Plan
from ._results import Result, record_evidence, result_of
from ._store import Store, Trial
from ._tally import Tally


def carry_out(app: App, plan: Plan, watch: Watch | None = None, *, queued: bool = False) -> Result:
    """Run what is missing of an approved plan. An error that outlasts its retries ends the run.

    A ``queued`` run was stored by another process, and may have been stopped since.
    """
    store = Store(app)

    def report(progress: Progress) -> None:
        store.raise_if_stopped(plan.id)
        if watch:
            watch(progress)

    def keep(order: Order, trial: Trial) -> None:
        tally.add(order.arm, store.add_trial(plan.arms[order.arm], plan.suite, trial))

    with store.claim(plan.id):
        if queued:
            store.move(plan.id, "starting", "running")
        else:
            store.save_run(plan, "running")
        status, note = "interrupted", ""
        try:
            if not plan.suite:
                plan = with_mined_tasks(app, plan, report)
                store.update_plan(plan)
            tally = Tally(app, plan)
            report(_progress(tally))
            if not tally.finished:
                wanted, progress = partial(_wanted, tally), partial(_progress, tally)
                Dispatcher(app, plan, keep).run(tally.suite.tasks(app), wanted, progress, report)
            status, note = "done", "" if tally.finished else f"It stopped at {_budget(plan)}."
        except Stopped:
            note = "It was asked to stop."
        except OmdError as error:
            status, note = "error", redact(str(error))
        except Exception as error:
            status, note = "error", redact(f"{type(error).__name__}: {error}")
            raise
        finally:
            store.save_run(plan, status, note)
            result = result_of(app, plan.id)
            record_evidence(result)
    return result


def _progress(tally: Tally) -> Progress:
    plan, comparison = tally.plan, tally.comparison
    detail = f"{sum(trial.tokens for arm in tally.trials for trial in arm.values()):,} tokens"
    if plan.mode != "run":
        detail = f"{comparison.wins} better, {comparison.losses} worse, {detail}"
    return Progress(plan.unit, len(tally.rounds), plan.rounds, detail)


def _wanted(tally: Tally) -> Iterator[Order]:
    """The missing trials of all arms in step, and only a little past the last counted round."""
    plan, first = tally.plan, len(tally.rounds)
    last = plan.rounds if plan.mode == "run" else min(plan.rounds, first + 2 * plan.share)
    for position in () if tally.finished else range(first, last):
        # Neither arm always goes first.
        for arm in sorted(range(len(plan.arms)), reverse=position % 2 == 1):
            if position not in tally.trials[arm]:
                yield Order(arm, position, tally.suite.task_at(position))


def _budget(plan: Plan) -> str:
    limits = (("tokens", plan.tokens), ("trials", plan.attempts))
    return "its budget of " + " or ".join(f"{n:,} {unit}" for unit, n in limits if n is not None)
