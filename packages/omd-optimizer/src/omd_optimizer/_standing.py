"""Where each asset stands, and what has been learnt from all of them."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import attrs

from ._beliefs import (
    FIRST_GUESS,
    Belief,
    Measurement,
    Shares,
    learn_shares,
    measurement_of,
    with_failures,
)
from ._facts import Advice, Asset, Progress, Reader, Revision
from ._suggestion import Reason

DAY = 86400
# A kilobyte in every request is taken to cost as much as this fall in the pass rate.
_COST_OF_A_KILOBYTE = 0.02
_BUILDS = {"forge": "plugin", "save_skill": "skill"}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def points(found: dict[str, Any]) -> str:
    effect, low, high = (round(found[name] * 100) for name in ("effect", "low", "high"))
    return f"{effect:+} points ({low:+} to {high:+}) over {plural(found['pairs'], 'pair')}"


def comparison_reason(found: dict[str, Any]) -> Reason:
    mode = {"ablate": "An ablation", "diff": "A diff"}.get(found["mode"], "A quick look")
    return Reason.citing(f"{mode} says {found['verdict']}: {points(found)}.", [found["event"]])


@attrs.frozen
class Standing:
    """An asset in force. ``rate`` is the sessions a day that use it."""

    ref: str
    revision: Revision
    measured: Measurement
    belief: Belief
    rate: float
    days: float

    @property
    def cost(self) -> float:
        return _COST_OF_A_KILOBYTE * self.revision.context_bytes / 1000

    def saying(self, *verdicts: str) -> list[dict[str, Any]]:
        return [found for found in self.revision.counted if found["verdict"] in verdicts]

    @property
    def proofs(self) -> list[dict[str, Any]]:
        return [found for found in self.saying("helps") if found["mode"] == "ablate"]

    def use_reason(self) -> Reason:
        revision = self.revision
        used = f"Used {plural(revision.uses, 'time')} in real work; {revision.failures:,} failed."
        text = used if revision.uses else "Never used in real work."
        if revision.context_bytes:
            text += f" It adds {revision.context_bytes:,} bytes to each request."
        events = sorted(revision.failure_events + revision.use_events)[-3:]
        return Reason.citing(text, events or [revision.saved])


class Lessons:
    """One reading of the policy. ``digest_of`` gives the revision of an asset that is in force."""

    def __init__(self, facts: Reader, digest_of: Callable[[Asset], str]) -> None:
        self.now = (facts.find(Progress, "") or Progress("")).at
        self.advice = {advice.key: advice for advice in facts.top(Advice)}
        self.assets = sorted(facts.top(Asset), key=lambda asset: asset.key)
        self.revisions = {revision.key: revision for revision in facts.top(Revision)}
        self.outcomes = Counter((key.split(":")[0], a.outcome) for key, a in self.advice.items())
        measured = {key: measurement_of(revision) for key, revision in self.revisions.items()}
        self.shares: dict[str, Shares] = {}
        for kind in _BUILDS.values():
            keys = {key for a in self.assets if a.key.startswith(kind) for key in a.digests}
            self.shares[kind] = learn_shares(measured[key] for key in sorted(keys))
        uses = sum(revision.uses for revision in self.revisions.values())
        failures = sum(revision.failures for revision in self.revisions.values())
        usual = (failures + 1) / (uses + 10)
        self.standings: list[Standing] = []
        for asset in self.assets:
            if revision := self.revisions.get(digest_of(asset)):
                shares = self.shares.get(asset.key.split(":")[0], FIRST_GUESS)
                own = measured[revision.key]
                belief = Belief.of(with_failures(shares, revision, usual), own)
                rate = self.rate(revision.sessions + 0.5, revision.since)
                days = (self.now - revision.since) / DAY
                self.standings.append(Standing(asset.key, revision, own, belief, rate, days))

    def rate(self, count: float, since: float) -> float:
        return count / (max(self.now - since, 0) / DAY + 2)

    def welcome(self, action: str) -> float:
        """How readily the user takes this kind of advice: 1 until some is turned down."""
        taken, refused = self.outcomes[action, "accepted"], self.outcomes[action, "rejected"]
        return (taken + 3) / (taken + refused + 3)

    def promise(self, action: str) -> float:
        """How often what this action builds turns out to help, against the first guess."""
        return self.shares[_BUILDS[action]][2] / FIRST_GUESS[2]
