"""Anytime-valid inference on paired trials.

A pair scores +1 when only the candidate passes, -1 when only the baseline does, and 0 otherwise.
To refute "the mean score is at most m", a gambler bets a fixed share of their capital on each
score exceeding m. If the claim is true the game is no better than fair, so by Ville's inequality
the capital ever reaches 20 with probability at most 5%, however often anyone looks. The best
share is unknown, so the capital is split evenly over a grid of shares.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

Verdict = Literal["helps", "harms", "no-effect", "regressed", "no-regression", "inconclusive"]

ERROR_RATE = 0.05
# Smaller shares pay off only on effects that no affordable run could find.
_SHARES = [(step + 0.5) / 20 for step in range(4, 20)]
_LOG_GOAL = math.log(len(_SHARES) / ERROR_RATE)


@lru_cache(maxsize=1 << 16)
def _refutes(mean: float, wins: int, ties: int, losses: int) -> bool:
    if wins - losses <= mean * (wins + ties + losses):
        return False
    win, tie = (1 - mean) / (1 + mean), -mean / (1 + mean)
    logs = [
        wins * math.log1p(share * win)
        + ties * math.log1p(share * tie)
        + losses * math.log1p(-share)
        for share in _SHARES
    ]
    peak = max(logs)
    return peak + math.log(sum(math.exp(value - peak) for value in logs)) >= _LOG_GOAL


class Comparison:
    """Pairs in the order they were scheduled, which must not depend on their outcomes."""

    def __init__(self, margin: float, pairs: Iterable[tuple[bool, bool]] = ()) -> None:
        self.margin = margin
        self.wins = self.ties = self.losses = 0
        self._history: list[tuple[int, int, int]] = []
        self._above: set[float] = set()
        self._below: set[float] = set()
        for baseline, candidate in pairs:
            self.add(baseline, candidate)

    def add(self, baseline: bool, candidate: bool) -> None:
        self.wins += candidate and not baseline
        self.ties += candidate == baseline
        self.losses += baseline and not candidate
        self._history.append((self.wins, self.ties, self.losses))
        for mean in (0.0, -self.margin):
            if _refutes(mean, self.wins, self.ties, self.losses):
                self._above.add(mean)
            if _refutes(mean, self.losses, self.ties, self.wins):
                self._below.add(-mean)

    @property
    def pairs(self) -> int:
        return len(self._history)

    @property
    def effect(self) -> float:
        """The candidate's pass rate less the baseline's."""
        return (self.wins - self.losses) / max(self.pairs, 1)

    def ablation(self) -> Verdict:
        if self._is_above(0):
            return "helps"
        if self._is_below(0):
            return "harms"
        if self._is_above(-self.margin) and self._is_below(self.margin):
            return "no-effect"
        return "inconclusive"

    def diff(self) -> Verdict:
        if self._is_below(0):
            return "regressed"
        return "no-regression" if self._is_above(-self.margin) else "inconclusive"

    def interval(self) -> tuple[float, float]:
        """Bounds on the effect. Each holds at every look with 95% confidence."""
        low = _lower_bound(self._history)
        high = -_lower_bound([counts[::-1] for counts in self._history])
        return min(low, self.effect), max(high, self.effect)

    def _is_above(self, mean: float) -> bool:
        return mean in self._above and self.effect > mean

    def _is_below(self, mean: float) -> bool:
        return mean in self._below and self.effect < mean


def _lower_bound(history: list[tuple[int, int, int]]) -> float:
    low, high = -1.0, 1.0
    for _ in range(16):
        middle = (low + high) / 2
        if any(_refutes(middle, *counts) for counts in reversed(history)):
            low = middle
        else:
            high = middle
    return low
