"""Which of the gaps that searches recorded a new plugin answers."""

import re

from omd_contracts.evidence import AssetSaved, GapSeen, list_gaps
from omd_core import OmdError, Session

from ._forged import Forged


def gap_for(session: Session, plugin: Forged, named: str) -> str:
    """The named gap; else the one most like the plugin; else what this session last missed."""
    events = session.app.events
    if named:
        if not any(events.read(GapSeen, subject=named)):
            raise OmdError(f"There is no gap {named!r}. The action gaps lists them.")
        return named
    own = _words(f"{plugin.name} {plugin.summary}")
    shares = {
        gap.id: len(own & (words := _words(gap.query))) / (len(words) or 1)
        for gap in list_gaps(session)
    }
    if shares and shares[best := max(shares, key=shares.__getitem__)] >= 0.5:
        return best
    latest = events.read(GapSeen, AssetSaved, session=session.root.id, newest_first=True)
    event = next(latest, None)
    return event.subject if event and event.subject in shares else ""


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]{3,}", text.casefold())}
