"""Trials and reflections for one run, each counted and stored as soon as it has been paid for."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from omd_contracts.completion import COMPLETIONS, Question
from omd_contracts.evidence import TrialSpent
from omd_contracts.experiments import EXPERIMENTS, Progress, Request, TrialReport, Watch
from omd_core import OmdError, Session, digest, redact

from . import _reflection, _texts
from ._runs import Candidate, Run
from ._store import Store

_USAGE = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheWriteTokens",
}


Records = Sequence[Mapping[str, Any]]


class OutOfBudget(Exception):
    """The search has had its share."""


class Refused(Exception):
    """A reflection gave no text that may be tried. The message says why."""


class Spender:
    """``show`` is called whenever the run has moved on."""

    def __init__(self, session: Session, run: Run, show: Callable[[Run], None]) -> None:
        self._session, self._run, self._plan, self._show = session, run, run.plan, show
        self._store, self._evals = Store(session.app), session.app.service(EXPERIMENTS)
        self._reflections = 0

    def announce(self, doing: str) -> None:
        self._run.doing = doing
        self._store.save(self._run)
        self._show(self._run)

    def watch(self, doing: str) -> Watch:
        """Follows one call of the experiments service, and ends it if a stop is asked for."""
        run, last = self._run, Progress("", 0, 0)
        trials, tokens = run.trials, run.tokens

        def follow(now: Progress) -> None:
            nonlocal last
            if now != last:
                last = now
                run.trials, run.tokens = trials + now.trials, tokens + now.tokens
                self.announce(f"{doing}: {now.done} of {now.total} {now.unit}")
            self._store.raise_if_stopped(run.id)

        return follow

    def snapshot(self, text: str) -> str:
        plan = self._plan
        if text == plan.original:
            return plan.base
        asset = self._evals.rewritten(self._session, plan.target, text)
        return self._evals.freeze(self._session, plan.base, asset)

    def attempt(self, text: str, tasks: Sequence[str]) -> Sequence[TrialReport]:
        """A trial of each task. One that has been run is not run again."""
        run, plan = self._run, self._plan
        request = Request(
            "run",
            candidate=self.snapshot(text),
            tasks=tuple(tasks),
            tokens=self._tokens_for_the_search(),
            attempts=max(plan.search_trials - run.trials, 0),
            concurrency=plan.concurrency,
            executor=plan.executor,
        )
        number = self._number(text)
        watch = self.watch(f"Trying {f'candidate {number}' if number else 'the present set-up'}")
        trials = self._evals.attempt(self._session, run.tasks, request, watch)
        if len(trials) < len(tasks):
            raise OutOfBudget
        return trials

    def keep(self, candidate: Candidate) -> None:
        """Called again when the same text has tried more tasks."""
        candidates, number = self._run.candidates, self._number(candidate.text)
        if number == len(candidates) or candidates[number].tried < candidate.tried:
            candidates[number : number + 1] = [candidate]
            self._store.save(self._run)

    def reflect(self, text: str, records: Records, setback: str) -> str:
        run, plan = self._run, self._plan
        self._reflections += 1
        question = _reflection.question(plan, text, records, setback)
        key = digest(f"{self._reflections} {question.text}")
        is_new = key not in run.answers
        if is_new:
            self._ask(key, question)
        try:
            written = _reflection.new_text(
                self._session.app.ledger.get_blob(run.answers[key]).decode()
            )
            new = _texts.complete(self._session, plan, written, text)
            _texts.check(self._session, plan, run.tasks, new)
        except OmdError as error:
            run.refusals += [str(error)] * is_new
            raise Refused(str(error)) from None
        return new

    def _ask(self, key: str, question: Question) -> None:
        app, run = self._session.app, self._run
        self._tokens_for_the_search()
        if run.trials >= self._plan.search_trials:
            raise OutOfBudget
        self._store.raise_if_stopped(run.id)
        self.announce(f"Reflecting: round {self._reflections}")
        answer = app.service(COMPLETIONS).complete(self._session, question)
        usage: dict[str, Any] = {n: int(answer.usage.get(key) or 0) for n, key in _USAGE.items()}
        run.tokens += sum(usage.values())
        run.answers[key] = app.ledger.put_blob(redact(answer.text).encode(errors="replace"))
        self._store.save(run)
        model, project = f"{answer.provider}/{answer.model}", run.plan.project
        app.events.record(TrialSpent(model=model, project=project, calls=1, **usage))

    def _tokens_for_the_search(self) -> int | None:
        """What is left of its half of the budget. Raises if nothing is."""
        if self._plan.tokens is None:
            return None
        if (left := -(-self._plan.tokens // 2) - self._run.tokens) <= 0:
            raise OutOfBudget
        return left

    def _number(self, text: str) -> int:
        texts = [candidate.text for candidate in self._run.candidates]
        return [*texts, text].index(text)
