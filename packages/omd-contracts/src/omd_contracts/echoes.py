"""Keeps the result of a tool that makes or applies a proposal from repeating the conversation."""

from collections.abc import Mapping

import attrs

from omd_core import Session, ToolResult

_SHORTEST_ECHO = 40
_TOLD_ONCE = ("title", "effects", "warnings")


def _sent(_session: Session) -> dict[str, Mapping[str, str]]:
    """For each proposal that the model has been shown, the long arguments that it was made from."""
    return {}


def without_echoes(session: Session, arguments: object, result: ToolResult) -> ToolResult:
    """Shorten the text. ``data``, which programs read, stays whole.

    A review quotes the agent's words to the user, and the agent needs only the rest, once.
    """
    match result.data, arguments:
        case {"review": _}, _:
            return result
        case {"proposal": {"id": str(id), "effects": _, "warnings": _} as summary}, {**given}:
            sent = session.shared(_sent)
        case _:
            return result
    if result.text != ToolResult.of(result.data).text:  # The tool or a guard wrote its own.
        return result
    if id in sent:
        summary = {key: summary[key] for key in summary if key not in _TOLD_ONCE}
    long = {str(k): v for k, v in given.items() if isinstance(v, str) and len(v) >= _SHORTEST_ECHO}
    text = ToolResult.of({**result.data, "proposal": summary}).text
    for name, value in sent.setdefault(id, long).items():
        text = text.replace(ToolResult.of([value]).text[2:-2], f"<your {name}>")
    return attrs.evolve(result, text=text)
