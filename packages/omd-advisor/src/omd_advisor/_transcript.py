"""The end of a conversation, as the advisor reads it."""

import json
from collections.abc import Iterable

from omd_contracts.turns import Entry, Message, ToolCall, Turn

MAX_BYTES = 48_000
_MAX_MESSAGE_CHARACTERS = 6_000


def transcript_of(newest_first: Iterable[Turn]) -> str:
    """The latest entries that fit in ``MAX_BYTES``. The user's last request is always kept."""
    kept: list[str] = []
    request, size = "", 0
    for turn in newest_first:
        if turn.prompts and not request:
            request = _shown(Message("user", turn.prompts[-1]))
        for text in map(_shown, reversed(turn.entries)):
            size += len(text.encode(errors="replace"))
            if kept and size > MAX_BYTES:
                lost = [] if request in ("", *kept) else [request, "[...]"]
                return "\n\n".join([*lost, *reversed(kept)])
            kept.append(text)
    return "\n\n".join(reversed(kept))


def _shown(entry: Entry) -> str:
    if isinstance(entry, Message):
        return f"{entry.author.upper()}: {_indented(entry.text[:_MAX_MESSAGE_CHARACTERS])}"
    if not isinstance(entry, ToolCall):
        return f"SKILL {_indented(entry.name)}"
    command = {"command": entry.command} if entry.command else {}
    arguments = _indented(json.dumps({**command, **entry.arguments}, ensure_ascii=False))
    label = "FAILED" if entry.is_error else "RESULT"
    return f"TOOL {entry.name} {arguments}\n{label}: {_indented(entry.output)}"


def _indented(text: str) -> str:
    """Indent later lines, so that text from a file or web page cannot pass for the user's."""
    return "\n  ".join(text.splitlines())
