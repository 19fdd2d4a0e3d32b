"""What a run will do, fixed before anything is spent."""

from typing import Any

import attrs

from omd_contracts.evidence import AssetId
from omd_contracts.experiments import Mode, Request
from omd_core import UsageError, canonical_json, digest

from ._statistics import ALPHA

MAX_ROUNDS = 10_000


@attrs.frozen
class Plan:
    """``arms`` are snapshot digests, the baseline first. ``margin`` is a fraction.

    ``subject`` is what the evidence is about: the digest of the asset ``ref``, if that is all
    that differs, or else of the candidate. ``tokens`` and ``attempts`` limit one start of the run.
    ``hide`` holds the tasks' folders, and ``unapproved`` the plugins that are only proposed.
    ``unreviewed`` names what waits for the user's trust, and so is in no arm. ``owner`` is the
    ``AssetId.project`` of ``ref``, and ``project`` the folder that the run was planned in.

    ``suite`` holds exactly the tasks to try. ``source`` is the digest of the larger suite that
    they were picked from, or of the ``mining`` order that makes them; until then ``suite`` is
    empty. ``judges_tokens`` is false in runs from before tokens were an outcome.
    """

    mode: Mode
    arms: tuple[str, ...]
    suite: str
    suite_name: str
    subject: str
    ref: str
    rounds: int
    tokens: int | None
    margin: float
    concurrency: int
    executor: str
    hide: tuple[str, ...] = ()
    unapproved: tuple[str, ...] = ()
    unreviewed: tuple[str, ...] = ()
    alpha: float = ALPHA
    judges_tokens: bool = False
    source: str = ""
    mining: dict[str, Any] | None = None
    project: str = ""
    owner: str | None = None
    label: str = ""
    remark: str = ""
    attempts: int | None = None

    @property
    def id(self) -> str:
        """From the mode, arms and tasks, so asking again with another budget resumes the run."""
        tasks = self.source if self.mining else self.suite
        return digest(canonical_json([self.mode, self.arms, tasks]))[:12]

    @property
    def asset(self) -> AssetId:
        return AssetId.of(self.owner, self.ref, self.subject)

    @property
    def grant(self) -> str:
        """The digest that the user approves, so that these tasks may run and count."""
        return self.source or self.suite

    @property
    def share(self) -> int:
        """The most trials that one arm runs at once."""
        return -(-self.concurrency // len(self.arms))

    @property
    def unit(self) -> str:
        return "trials" if self.mode == "run" else "pairs"

    @property
    def title(self) -> str:
        arms = " against ".join(arm[:12] for arm in reversed(self.arms))
        return f"{self.mode} {self.ref or self.label or arms} on {self.suite_name}"

    @property
    def remarks(self) -> list[str]:
        """What the run leaves out, for its review and its result."""
        remarks = [self.remark] if self.remark else []
        if self.unreviewed:
            remarks.append(
                f"Not tested, because you have not reviewed it: {', '.join(self.unreviewed)}. "
                "Review it (/omd-trust in the chat, or omd trust add), then run again."
            )
        return remarks


def with_budget(plan: Plan, request: Request) -> Plan:
    """The plan with whatever limits the request sets."""
    given: dict[str, Any] = attrs.asdict(request)
    given["margin"] = request.margin and request.margin / 100
    limits = ("rounds", "tokens", "attempts", "margin", "alpha", "concurrency", "executor")
    plan = attrs.evolve(plan, **{k: given[k] for k in limits if given[k] not in (None, "")})
    if not 1 <= plan.rounds <= MAX_ROUNDS:
        raise UsageError(f"The number of pairs or trials must be from 1 to {MAX_ROUNDS:,}.")
    if not 0.01 <= plan.margin <= 0.9:
        raise UsageError("The margin must be from 1 to 90 points.")
    if not 1e-6 <= plan.alpha <= 0.5:
        raise UsageError("The error level must be from 0.000001 to 0.5.")
    if not 1 <= plan.concurrency <= 1024:
        raise UsageError("The concurrency must be from 1 to 1,024.")
    if plan.tokens is not None and plan.tokens < 1:
        raise UsageError("The budget of tokens must be positive.")
    return plan
