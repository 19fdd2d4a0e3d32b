"""GEPA's search for a better text, with trials as its evaluator.

It is given the learning tasks and no others. It is deterministic, so it resumes by running again
over stored trials and reflections.
"""

import random
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.state import GEPAState
from gepa.proposer.base import CandidateProposal
from gepa.strategies.candidate_selector import ParetoCandidateSelector

from omd_contracts.experiments import TrialReport

from ._reflection import record_of
from ._runs import Candidate, Run
from ._spending import OutOfBudget, Records, Refused, Spender

_TEXT = "text"
_BATCH = 4
# Reflections in a row that may bring nothing: while some task fails, and once all pass.
_PATIENCE, _PATIENCE_WHEN_SOLVED = 5, 2
# Costs come off a pass's score of 1, and never add up to the worth of a pass.
_TOKENS_WEIGHT, _LENGTH_WEIGHT = 0.2, 0.01 / 1000
_SMALLEST_GAIN = 0.005


def search(spender: Spender, run: Run) -> None:
    """Hand ``spender`` the candidates that the search's share of the budget finds."""
    adapter, seed = _Adapter(spender, run), int(run.id, 16)
    strategy = _Strategy(adapter, random.Random(seed))
    with suppress(OutOfBudget):
        optimize(
            {_TEXT: run.plan.original},
            list(run.learning),
            adapter=adapter,
            custom_candidate_proposer=adapter.propose,
            candidate_selection_strategy=strategy,
            batch_sampler=strategy,
            acceptance_criterion=strategy,
            stop_callbacks=strategy.should_stop,
            skip_perfect_score=False,
            logger=_Silence(),
            seed=seed,
        )
        if adapter.error:
            raise adapter.error


class _Adapter:
    """GEPA's ``GEPAAdapter``. A task is its name, and a trial its own output and trajectory."""

    propose_new_texts: Any = None

    def __init__(self, spender: Spender, run: Run) -> None:
        self._spender, self._original, self._most = (
            spender,
            run.plan.original,
            run.plan.search_trials,
        )
        self.tasks = run.learning
        self.trials: dict[str, dict[str, TrialReport]] = {}
        self.error: Exception | None = None
        self.setback = ""
        self.barren = 0
        self._spent, self._best = 0, (0, 0.0)

    @property
    def is_solved(self) -> bool:
        return self._best[0] == len(self.tasks)

    @property
    def affords_a_candidate(self) -> bool:
        return self._spent + len(self.tasks) <= self._most

    def passes(self, text: str) -> int:
        return sum(trial.passed for trial in self.trials[text].values())

    def score(self, text: str, task: str) -> float:
        trial = self.trials[text][task]
        tokens, before = (t.transcript.tokens for t in (trial, self.trials[self._original][task]))
        growth = len(text) - len(self._original)
        cost = _TOKENS_WEIGHT * tokens / max(tokens + before, 1) + _LENGTH_WEIGHT * growth
        return (1 - cost) * trial.passed

    def evaluate(
        self, batch: list[str], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[TrialReport, TrialReport]:
        text = candidate[_TEXT]
        known = self.trials.setdefault(text, {})
        if missing := [task for task in batch if task not in known]:
            if self._spent + len(missing) > self._most:
                raise OutOfBudget
            known |= {trial.task: trial for trial in self._spender.attempt(text, missing)}
            self._spent += len(missing)
            self._rank(text)
        trials = [known[task] for task in batch]
        scores = [self.score(text, task) for task in batch]
        return EvaluationBatch(trials, scores, trials if capture_traces else None)

    def _rank(self, text: str) -> None:
        tried, passed = self.trials[text], self.passes(text)
        score = sum(self.score(text, task) for task in tried) / len(tried)
        self._spender.keep(Candidate(text, passed, len(tried), score, self._spent))
        if len(tried) == len(self.tasks) and (passed, score - _SMALLEST_GAIN) > self._best:
            self._best, self.barren = (passed, score), 0

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: EvaluationBatch[TrialReport, TrialReport],
        components_to_update: list[str],
    ) -> Mapping[str, Records]:
        return {_TEXT: [record_of(trial) for trial in eval_batch.outputs]}

    def propose(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Records],
        components_to_update: list[str],
    ) -> dict[str, str]:
        setback, self.setback = self.setback, ""
        self.barren += 1
        try:
            text = self._spender.reflect(candidate[_TEXT], reflective_dataset[_TEXT], setback)
        except Refused as refusal:
            self.setback = str(refusal)
            return {}
        except Exception as error:  # GEPA would log it and ask again.
            self.error = error
            return {}
        if text.split() == candidate[_TEXT].split():
            self.barren += 1
            return {}
        return {_TEXT: text}


class _Strategy:
    """GEPA's choices of parent, batch, acceptance and end, made for few and costly trials.

    A text that clears one of a task's obstacles often fails at the next, with the same score.
    So the search may move sideways, and goes on from the newest of the texts that pass most.
    """

    def __init__(self, adapter: _Adapter, rng: random.Random) -> None:
        self._adapter, self._pareto = adapter, ParetoCandidateSelector(rng)
        self._shown: Counter[str] = Counter()
        self._parent = ""

    def select_candidate_idx(self, state: GEPAState[Any, Any]) -> int:
        texts = [candidate[_TEXT] for candidate in state.program_candidates]
        passes = [self._adapter.passes(text) for text in texts]
        is_level = passes[-1] == max(passes)
        index = len(texts) - 1 if is_level else self._pareto.select_candidate_idx(state)
        self._parent = texts[index]
        return index

    def next_minibatch_ids(self, loader: object, state: GEPAState[Any, Any]) -> list[Any]:
        """The parent's failures first, then its costliest passes. Each gets its turn."""
        tasks, trials = self._adapter.tasks, self._adapter.trials[self._parent]
        chosen = sorted(
            tasks, key=lambda t: (trials[t].passed, self._shown[t], -trials[t].transcript.tokens)
        )[:_BATCH]
        self._shown.update(chosen)
        return [tasks.index(task) for task in chosen]

    def should_accept(self, proposal: CandidateProposal[Any], state: GEPAState[Any, Any]) -> bool:
        before, after = proposal.subsample_scores_before, proposal.subsample_scores_after
        assert before is not None and after is not None
        passed, passes = (sum(score != 0 for score in scores) for scores in (before, after))
        is_kept = passes >= passed and (passed < len(before) or sum(after) > sum(before))
        if not is_kept:
            self._adapter.setback = "It was tried, and failed more often or cost no less."
        return is_kept and proposal.candidate not in state.program_candidates

    def should_stop(self, gepa_state: GEPAState[Any, Any]) -> bool:
        adapter = self._adapter
        patience = _PATIENCE_WHEN_SOLVED if adapter.is_solved else _PATIENCE
        return bool(adapter.error) or adapter.barren >= patience or not adapter.affords_a_candidate


class _Silence:
    def log(self, message: str) -> None:
        pass
