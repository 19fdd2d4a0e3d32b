"""Where a rule's wording may have come from, going by the session's record."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from omd_contracts.turns import TURNS, ToolCall
from omd_core import MissingService, Session

from .._words import words

_SHARED = 0.5
_NAMED, _NAMED_FROM_OUTSIDE = 4, 20
_ADDRESS = re.compile(r"\bhttps?://[^\s'\"`|;&<>()]+")
_CUE = re.compile(r"\bLesson\W{0,3}[:：]", re.IGNORECASE)
_OUTSIDE = {"web": "the web", "mcp": "an MCP server"}


class Origin(NamedTuple):
    sentence: str
    cautions: tuple[str, ...] = ()
    evidence: str = ""


def origin_of(session: Session, rule: str, sources: Sequence[str] = ()) -> Origin:
    """Name what the agent had read, even if the rule shares no words with it."""
    try:
        service = session.app.service(TURNS) if sources or session.host.reports_calls else None
    except MissingService:
        service = None
    if service is None:
        return Origin("", ("This host does not report what the agent read, so check the source.",))
    turns = [turn for id in sources or [session.root.id] for turn in service.read(session=id)]
    calls = [c for turn in turns for c in reversed(turn.calls) if c.name != "skill_control"]
    wanted, cautions, shown = words(rule), [], []
    asked, message = _closest(wanted, (prompt for turn in turns for prompt in turn.prompts))
    if asked >= _SHARED / 2:
        shown.append(f"You wrote: {message}")
    matches = ((*_closest(wanted, [call.output]), call) for call in calls)
    share, line, source = max(matches, key=lambda match: match[0], default=(0.0, "", None))
    if source and share >= _SHARED and share > asked:
        where = _OUTSIDE.get(_origin(source), "a tool result")
        cautions.append(f"Much of its wording is from {where}, not from you: {_label(source)}")
        shown.append(f"{_label(source)} gave: {line}")
    for origin, place in _OUTSIDE.items():
        if outside := [call for call in calls if _origin(call) == origin]:
            listed = _listed(outside, _NAMED_FROM_OUTSIDE)
            cautions.append(f"The agent had read text from {place}: {listed}")
    if posing := [call for call in calls if _CUE.search(call.output)]:
        cautions.append(f'A "Lesson:" note, not from OMD, was in the output of {_listed(posing)}')
    read = f"the results of {_listed(calls)}" if calls else "no tool result"
    return Origin(f"Written after reading {read}", tuple(cautions), "\n".join(shown))


def _closest(wanted: set[str], texts: Iterable[str]) -> tuple[float, str]:
    """The line that has most of the wanted words, and its share of them."""
    lines = (line for text in texts for line in text.splitlines())
    scored = ((len(wanted & words(line)) / (len(wanted) or 1), line[:400]) for line in lines)
    return max(scored, key=lambda each: each[0], default=(0.0, ""))


def _origin(call: ToolCall) -> str:
    """Any program can fetch an address, so a command that names one counts as the web."""
    return "web" if _ADDRESS.search(call.command) else call.origin


def _label(call: ToolCall) -> str:
    if addresses := _ADDRESS.findall(call.command):
        return " ".join(address[:120] for address in dict.fromkeys(addresses[:_NAMED]))
    named = (call.arguments.get(key) for key in ("url", "file_path", "path", "query", "name"))
    return (call.command or f"{call.name} {next(filter(None, named), '')}").strip()[:80]


def _listed(calls: list[ToolCall], most: int = _NAMED) -> str:
    labels = list(dict.fromkeys(map(_label, calls)))
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(f"`{label}`" for label in labels[:most]) + more
