"""What an asset's effect on the pass rate probably is, and what measuring it would be worth.

An asset is harmful, useless or helpful. The shares of the three among skills, and among plugins,
start from a guess and are learnt from the revisions measured in this home.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any

import attrs

from ._facts import Revision

Shares = tuple[float, ...]

_CLASSES = ((-0.25, 0.12), (0.0, 0.03), (0.25, 0.12))  # The mean and spread of each one's effect.
FIRST_GUESS: Shares = (0.2, 0.35, 0.45)
_WEIGHT_OF_GUESS = 8
_VARIANCE_OF_A_PAIR = 0.3
_NORMAL = NormalDist()


@attrs.frozen
class Measurement:
    """Several comparisons as one."""

    effect: float = 0.0
    pairs: int = 0
    comparisons: Sequence[dict[str, Any]] = ()


def measurement_of(revision: Revision) -> Measurement:
    """A quick look or a diff reuses an ablation's trials, so a suite gives one or the other."""
    ablations: dict[str, list[dict[str, Any]]] = {}
    groups: list[list[dict[str, Any]]] = []
    for found in revision.counted:
        # An unused asset was not tested, and a diff may be against the revision before.
        if found["verdict"] == "unused" or (found["mode"] == "diff" and revision.replaces):
            continue
        if found["mode"] == "ablate":
            ablations.setdefault(found["suite"], []).append(found)
        else:
            groups.append([found])
    for group in groups:
        if _pairs(group) > _pairs(ablations.get(group[0]["suite"], [])):
            ablations[group[0]["suite"]] = group
    used = [found for group in ablations.values() for found in group]
    total = sum(found["effect"] * found["pairs"] for found in used)
    return Measurement(total / (_pairs(used) or 1), _pairs(used), used)


def _pairs(comparisons: Iterable[dict[str, Any]]) -> int:
    return sum(found["pairs"] for found in comparisons)


@attrs.frozen
class Belief:
    shares: Shares
    mean: float
    spread: float

    @classmethod
    def of(cls, prior: Shares, measured: Measurement) -> "Belief":
        weights, means, variances = [], [], []
        noise = _VARIANCE_OF_A_PAIR / max(measured.pairs, 1e-9)
        for share, (mean, spread) in zip(prior, _CLASSES, strict=True):
            total, gap = spread**2 + noise, measured.effect - mean
            weights.append(share * math.exp(-(gap**2) / (2 * total)) / math.sqrt(total))
            means.append(mean + gap * spread**2 / total)
            variances.append(spread**2 * noise / total)
        shares = tuple(weight / sum(weights) for weight in weights)
        parts = list(zip(shares, means, variances, strict=True))
        centre = sum(share * mean for share, mean, _ in parts)
        variance = sum(share * (own + (mean - centre) ** 2) for share, mean, own in parts)
        return cls(shares, centre, math.sqrt(variance))

    @property
    def harmful(self) -> float:
        return self.shares[0]

    @property
    def helpful(self) -> float:
        return self.shares[2]

    def worth_of(self, pairs: int, cost: float) -> float:
        """What choosing between keeping and unloading gains, on average, from more pairs."""
        shift = self.spread**2 / math.sqrt(self.spread**2 + _VARIANCE_OF_A_PAIR / pairs)
        distance = abs(self.mean - cost) / shift
        return shift * (_NORMAL.pdf(distance) - distance * _NORMAL.cdf(-distance))

    def chance_of_proof(self, pairs: int) -> float:
        """Roughly how likely an ablation of this length is to say "helps"."""
        noise = _VARIANCE_OF_A_PAIR / pairs
        return _NORMAL.cdf((self.mean - 2.6 * math.sqrt(noise)) / math.sqrt(self.spread**2 + noise))


def learn_shares(measurements: Iterable[Measurement]) -> Shares:
    """Each measured revision counts once, whatever the number of its comparisons."""
    totals = [share * _WEIGHT_OF_GUESS for share in FIRST_GUESS]
    for measured in measurements:
        if measured.pairs:
            shares = Belief.of(FIRST_GUESS, measured).shares
            totals = [total + share for total, share in zip(totals, shares, strict=True)]
    return tuple(total / sum(totals) for total in totals)


def with_failures(prior: Shares, revision: Revision, usual_rate: float) -> Shares:
    """Failing more often than others is a hint of harm, and never more than a hint."""
    ratio = (revision.failures + 2) / (revision.uses * usual_rate + 2)
    tilt = min(max(ratio**2, 1 / 3), 3)
    return prior[0] * tilt, prior[1], prior[2] / tilt
