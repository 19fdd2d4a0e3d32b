"""The gaps that searches recorded, and which of them a new plugin answers."""

import re
from typing import Any

from omd_core import App, OmdError, Session

from ._forged import Forged


def open_gaps(app: App) -> list[dict[str, Any]]:
    """Most often seen first."""
    gaps: dict[str, dict[str, Any]] = {}
    for event in app.events.read("gap.seen", "gap.closed"):
        if event.type == "gap.closed":
            gaps.pop(event.subject, None)
        else:
            fresh = {"gap": event.subject, "query": event.data["query"], "seen": 0}
            gaps.setdefault(event.subject, fresh)["seen"] += 1
    return sorted(gaps.values(), key=lambda gap: -gap["seen"])


def gap_for(session: Session, plugin: Forged, named: str) -> str:
    """The named gap; else the one most like the plugin; else what this session last missed."""
    events = session.app.events
    if named:
        if not any(events.read("gap.seen", subject=named)):
            raise OmdError(f"There is no gap {named!r}. The action gaps lists them.")
        return named
    own = _words(f"{plugin.name} {plugin.summary}")
    shares = {
        gap["gap"]: len(own & (words := _words(gap["query"]))) / (len(words) or 1)
        for gap in open_gaps(session.app)
    }
    if shares and shares[best := max(shares, key=shares.__getitem__)] >= 0.5:
        return str(best)
    latest = events.read("gap.seen", "asset.saved", session=session.root.id, newest_first=True)
    event = next(latest, None)
    return event.subject if event and event.subject in shares else ""


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]{3,}", text.casefold())}
