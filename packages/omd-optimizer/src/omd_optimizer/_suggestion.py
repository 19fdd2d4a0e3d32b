"""A suggestion as data and as text, and the calls that carry one out."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

from omd_contracts.evidence import AssetId
from omd_core import digest, one_line

Action = Literal["promote", "forge", "unload", "save_skill", "nothing"]
_REMOVABLE_SKILLS = ("project-dsh", "project-agents", "user-dsh", "user-agents")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@attrs.frozen
class Reason:
    text: str
    evidence: Sequence[str] = ()

    @classmethod
    def citing(cls, text: str, events: Sequence[int]) -> "Reason":
        return cls(text, [f"event-{event}" for event in events])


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
        first = "get the command to pass, then " if "verified_by" in self.arguments else ""
        return f"Ask the agent to {first}call {call}, writing {', '.join(self.supply)}."


@attrs.frozen
class Suggestion:
    """``keys`` are those that a dismissal of it may be stored under: today's, then 0.1.0's.

    ``newest`` is the id of the latest comparison that it rests on. With the action ``nothing``,
    ``next`` is an eval, or ``omd improve``.
    """

    action: Action
    title: str
    reasons: Sequence[Reason]
    target: str = ""
    next: NextCall | None = None
    keys: Sequence[str] = ()
    newest: int = 0

    @classmethod
    def to_wait(cls) -> "Suggestion":
        text = "The evidence calls for no step. More gathers as you work with the agent."
        return cls("nothing", "Do nothing", [Reason(text)])

    @property
    def id(self) -> str:
        return f"s-{digest(ascii(self.keys[0]))[:8]}" if self.keys else ""

    @property
    def tool(self) -> str:
        return self.next.tool if self.next else ""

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


@attrs.frozen
class Advice:
    """The best few suggestions, those that the user turned down, and what else is left out."""

    suggestions: list[Suggestion]
    dismissed: list[Suggestion]
    notes: list[str]

    def as_data(self) -> dict[str, Any]:
        return {
            "suggestions": [found.as_data() for found in self.suggestions],
            "dismissed": [{"id": found.id, "title": found.title} for found in self.dismissed],
            "notes": self.notes,
        }


def _complete(tool: str, **arguments: str) -> NextCall:
    return NextCall(tool, arguments, (), shlex.join(["omd", "call", tool, json.dumps(arguments)]))


def is_forged(asset: AssetId) -> bool:
    return asset.ref.startswith("plugin:forged/")


def on_forged(action: str, asset: AssetId) -> NextCall:
    _, scope, name = asset.name.split("/")
    return _complete("plugin_forge", action=action, scope=scope, name=name)


def to_unload(asset: AssetId, source: str) -> NextCall:
    if is_forged(asset):
        return on_forged("prepare_unload", asset)
    if source in _REMOVABLE_SKILLS:
        return _complete("skill_control", action="prepare_remove", name=asset.name)
    if source == "bundled":
        return NextCall(by_hand=f"Set bundled_skills: {{{asset.name}: false}} in omd/config.yml.")
    if asset.kind == "rule":
        return NextCall(by_hand=f"Run `omd lessons retire {asset.ref}`.")
    return NextCall(by_hand=f"Remove it where it comes from ({source or asset.name}).")


def to_forge(gap: str) -> NextCall:
    supply = ("name", "summary", "source", "intended_effects", "examples")
    return NextCall("plugin_forge", {"action": "prepare_forge", "gap": gap}, supply)


def to_save(command: str) -> NextCall:
    arguments = {"action": "prepare_save", "scope": "project", "verified_by": command}
    return NextCall("skill_control", arguments, ("name", "description", "body"))


def to_compare(asset: AssetId, mode: Literal["ablate", "diff"], pairs: int) -> NextCall:
    """No suite is named, so that a diff takes other tasks than the ablation did."""
    operand, name = (
        (f"without:{asset.ref}", "baseline") if mode == "diff" else (asset.ref, "target")
    )
    arguments = {"action": "compare", "mode": mode, name: operand, "pairs": pairs}
    command = shlex.join(["omd", "eval", mode, operand, "--pairs", str(pairs)])
    return NextCall("eval_control", arguments, (), command)
