"""A suggestion as data and as text, and the calls that carry one out."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from omd_core import digest, one_line

from ._facts import Action, advice_key

_REMOVABLE_SKILLS = ("", "project-dsh", "project-agents", "user-dsh", "user-agents")


@attrs.frozen
class Reason:
    text: str
    evidence: Sequence[str] = ()

    @classmethod
    def citing(cls, text: str, events: Sequence[int]) -> "Reason":
        return cls(text, [f"event-{event}" for event in events if event])


@attrs.frozen
class NextCall:
    """``supply`` names arguments that the agent must write. ``by_hand`` stands in for a call."""

    tool: str = ""
    arguments: Mapping[str, Any] = attrs.field(factory=dict)
    supply: Sequence[str] = ()
    command: str = ""
    by_hand: str = ""

    def as_text(self) -> str:
        if self.command or self.by_hand:
            return self.command or self.by_hand
        call = f"{self.tool} {json.dumps(self.arguments, ensure_ascii=False)}"
        return f"Ask the agent to call {call}, writing {', '.join(self.supply)}."


@attrs.frozen
class Suggestion:
    """``subject`` is the digest, gap or procedure that ``target`` stood for."""

    action: Action
    title: str
    reasons: Sequence[Reason]
    target: str = ""
    subject: str = ""
    next: NextCall | None = None
    value: float = 0.0
    weight: float = 0.0

    @property
    def key(self) -> str:
        return advice_key(self.action, self.subject)

    @property
    def id(self) -> str:
        return "" if self.action == "nothing" else f"s-{digest(ascii(self.key))[:8]}"

    def as_data(self) -> dict[str, Any]:
        call = self.next and attrs.asdict(self.next, filter=lambda _, value: bool(value))
        reasons = [attrs.asdict(reason) for reason in self.reasons]
        head = {"id": self.id, "action": self.action, "title": self.title}
        return head | {"target": self.target, "reasons": reasons, "next": call}

    def as_text(self) -> str:
        lines = [f"{self.title} ({self.id})" if self.id else self.title]
        for reason in self.reasons:
            cited = f" [{', '.join(reason.evidence)}]" if reason.evidence else ""
            lines.append(f"  - {reason.text}{cited}")
        if self.next:
            lines.append(f"  Next: {self.next.as_text()}")
        return "\n".join(map(one_line, lines))


def _complete(tool: str, **arguments: str) -> NextCall:
    return NextCall(tool, arguments, (), shlex.join(["omd", "call", tool, json.dumps(arguments)]))


def is_forged(ref: str) -> bool:
    return ref.startswith("plugin:forged/") and ref.count("/") == 2


def on_forged(action: str, ref: str) -> NextCall:
    _, scope, name = ref.split("/")
    return _complete("plugin_forge", action=action, scope=scope, name=name)


def to_unload(ref: str, source: str) -> NextCall:
    kind, _, name = ref.partition(":")
    if is_forged(ref):
        return on_forged("prepare_unload", ref)
    if kind == "plugin":
        return _complete("plugin_control", action="prepare_unload", plugin_id=name)
    if source == "bundled":
        return NextCall(by_hand=f"Set bundled_skills: {{{name}: false}} in omd/config.yml.")
    if source not in _REMOVABLE_SKILLS:
        return NextCall(by_hand=f"Remove it where it comes from ({source}).")
    return _complete("skill_control", action="prepare_remove", name=name)


def to_forge(gap: str) -> NextCall:
    supply = ("name", "summary", "source", "intended_effects", "examples")
    return NextCall("plugin_forge", {"action": "prepare_forge", "gap": gap}, supply)


def to_save(command: str) -> NextCall:
    arguments = {"action": "prepare_save", "scope": "project", "verified_by": command}
    return NextCall("skill_control", arguments, ("name", "description", "body"))


def to_compare(ref: str, mode: str, pairs: int, suite: str) -> NextCall:
    """With no ``suite``, an ablation takes the captured tasks that used the asset."""
    arguments: dict[str, Any] = {"action": "compare", "mode": mode, "pairs": pairs}
    if mode == "diff":
        operand, suite = f"without:{ref}", suite or "captured"
        arguments |= {"baseline": operand, "candidate": "current"}
    else:
        operand = arguments["target"] = ref
    words = ["omd", "eval", mode, operand, "--pairs", str(pairs)]
    if suite:
        arguments["suite"] = suite
        words += ["--suite", suite]
    return NextCall("eval_control", arguments, (), shlex.join(words))
