"""Carries out an approved run: mine, split, search, test once, and propose what was proven."""

import random
from collections.abc import Callable

from omd_contracts.experiments import EXPERIMENTS, Request, RunReport
from omd_contracts.skill_drafts import SKILL_DRAFTS
from omd_core import OmdError, Session, canonical_json, digest, redact
from omd_sandbox.background import Stopped

from ._edit import propose_edit
from ._runs import Run
from ._search import search
from ._spending import Spender
from ._store import ALPHA, FEWEST_TASKS, Store
from ._texts import text_of

NO_CANDIDATE = "no-candidate"
_MOST_LEARNING_TASKS = 16
# The search's share should pay for about this many candidates on every learning task.
_CANDIDATES = 8
_AS_AN_ABLATION = {"improved": "helps", "regressed": "harms"}


def carry_out(
    session: Session,
    run_id: str,
    show: Callable[[Run], None] = lambda _: None,
    *,
    queued: bool = False,
) -> Run:
    """Do what is missing of an approved run. A ``queued`` one may have been stopped since."""
    store = Store(session.app)
    with store.claim(run_id):
        run = store.find(run_id)
        if run is None or run.status == "done":
            raise OmdError(f"The run {run_id} is not waiting to start.")
        if queued:
            store.move(run_id, "starting", "running")
        else:
            store.save(run, "running")
        status, run.note = "interrupted", ""
        try:
            _improve(session, run, Spender(session, run, show))
            status = "done"
        except Stopped:
            run.note = "It was asked to stop."
        except Exception as error:
            status, run.note = "error", redact(str(error) or type(error).__name__)
            if not isinstance(error, OmdError):
                raise
        finally:
            store.save(run, "done" if run.proposal else status)
    return run


def _improve(session: Session, run: Run, spender: Spender) -> None:
    store, plan = Store(session.app), run.plan
    if not run.learning:
        run.tasks = session.app.service(EXPERIMENTS).mine(run.tasks, spender.watch("Mining tasks"))
        learning, run.held_out = store.split(run.tasks.tasks, keep=True)
        affordable = max(plan.search_trials // _CANDIDATES, FEWEST_TASKS)
        count = min(len(learning), affordable, _MOST_LEARNING_TASKS)
        run.learning = sorted(random.Random(run.id).sample(learning, count))
        store.save(run)
    if run.searched is None:
        search(spender, run)
        run.searched = run.trials
        store.save(run)
    if run.best is None:
        run.verdict = NO_CANDIDATE
        run.findings = ["The search found no text that did better on the learning tasks."]
        if plan.tokens and 2 * run.tokens >= plan.tokens:
            run.findings.append(f"It ended at its half of the budget of {plan.tokens:,} tokens.")
        elif run.trials >= plan.search_trials:
            run.findings.append(f"It ended at its share of the budget of {plan.trials:,} trials.")
    elif report := _test(session, run, spender, run.best.text):
        _conclude(session, run, report, run.best.text)
    else:
        run.verdict, run.findings = "inconclusive", ["The budget ended before the final test did."]


def _test(session: Session, run: Run, spender: Spender, text: str) -> RunReport | None:
    """Compare the one final text with the present set-up, if the budget still allows it."""
    plan, candidate = run.plan, spender.snapshot(text)
    pairs = (plan.trials - (run.searched or 0)) // 2
    tokens = plan.tokens and plan.tokens - run.tokens
    if pairs < 1 or (tokens is not None and tokens < 1):
        return None
    digests = sorted(task.digest for task in run.tasks.tasks if task.name in run.held_out)
    test = digest(canonical_json([plan.base, candidate, run.tasks.key, digests]))
    run.alpha = Store(session.app).error_level(digests, test)
    request = Request(
        "ablate" if plan.is_skill and not plan.original else "diff",
        target=plan.target,
        baseline=plan.base,
        candidate=candidate,
        tasks=tuple(run.held_out),
        rounds=pairs,
        tokens=tokens,
        attempts=max(plan.trials - run.trials, 0),
        alpha=run.alpha,
        concurrency=plan.concurrency,
        executor=plan.executor,
    )
    watch = spender.watch("Testing on held-out tasks")
    report = session.app.service(EXPERIMENTS).compare(session, run.tasks, request, watch)
    run.comparison = report.id
    if report.status == "interrupted":
        raise Stopped
    if report.status != "done":
        raise OmdError(f"The final test failed. {report.data.get('note', '')}".strip())
    return report


def _conclude(session: Session, run: Run, report: RunReport, text: str) -> None:
    app, plan = session.app, run.plan
    run.verdict = _AS_AN_ABLATION.get(report.verdict or "", report.verdict)
    run.findings = list(report.sentences)
    if not report.gain:
        return
    now = app.service(EXPERIMENTS).asset(session, plan.target)
    if (text_of(now) if now else "") != plan.original:
        run.note = f"{plan.name} changed during the run, so nothing is proposed in its place."
        return
    evidence = (
        f"Tested on {len(run.held_out)} held-out tasks that the search never saw: {run.verdict}. "
        f"{' '.join(report.sentences[1:])} The error level was {run.alpha:.2%}, of {ALPHA:.0%} "
        f"for all attempts on these tasks. It is the eval {report.id}."
    )
    # One transaction, so that a run which is killed here cannot propose twice.
    with app.ledger.transaction():
        if now is None or plan.is_skill:
            name = plan.target.removeprefix("skill:")
            proposal = app.service(SKILL_DRAFTS).propose(session, name, text, evidence)
        else:
            proposal = propose_edit(session, now, text, evidence)
        run.proposal = proposal.id
        Store(app).save(run, "done")
