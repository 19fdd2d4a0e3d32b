"""What the evaluation hooks yield, and the service that runs trials."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import attrs

if TYPE_CHECKING:
    from .._app import App
    from .._session import Session


@attrs.frozen
class Asset:
    """A skill or plugin that a snapshot can freeze, leave out, and set up again elsewhere.

    ``ref`` is its capability ref, and ``digest`` the subject of its ``asset.used`` events.
    ``files`` is its whole content. ``proposal`` is set while it is only proposed.
    ``installer`` is the ``module:function`` of ``install(app, asset)``, which makes it
    active in every session of a trial's throwaway home.
    """

    ref: str
    kind: Literal["skill", "plugin"]
    name: str
    digest: str
    files: Mapping[str, bytes] = attrs.field(repr=False)
    installer: str
    scope: Literal["user", "project", "bundled"] = "user"
    tools: tuple[str, ...] = ()
    context_bytes: int = 0
    proposal: str = ""


@attrs.frozen
class AssertionKind:
    """``load`` returns ``check(arguments, trial)``: ``None`` to pass, or why it fails."""

    name: str
    load: Callable[[], Callable[[Any, Any], str | None]]


@attrs.frozen
class Executor:
    """``load`` returns ``create(app)``, which gives something to run trials on."""

    name: str
    load: Callable[[], Callable[[App], Any]]


@attrs.frozen
class GateDecision:
    """``evidence`` is JSON-like and goes into the review and the promotion packet."""

    open: bool
    reason: str
    evidence: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen
class Gate:
    """``load`` returns ``decide(session, asset_digest)``. An open gate applies nothing."""

    name: str
    load: Callable[[], Callable[[Session, str], GateDecision]]


def ask_gates(session: Session, digest: str) -> list[GateDecision]:
    """Every gate's decision on an asset. No gate at all, or a failing one, counts as shut."""
    try:
        gates = session.app.named("omd_gates", Gate, strict=True).values()
        decisions = [gate.load()(session, digest) for gate in gates]
    except Exception as error:
        session.app.report("a gate", error)
        return [GateDecision(False, f"A gate failed: {session.app.problems['a gate']}")]
    return decisions or [GateDecision(False, "Nothing can measure it. Install omd-eval.")]
