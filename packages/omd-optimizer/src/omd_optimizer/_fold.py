"""Counts each event into the facts."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from omd_core import Event, digest

from ._facts import (
    EVERYWHERE,
    Advice,
    Asset,
    Draft,
    Gap,
    Need,
    Procedure,
    Progress,
    Revision,
    advice_key,
    cite,
)

_RECOVERY_BONUS = 1.0
_ASSET_ACTIONS = {"plugin-promote": "promote", "plugin-unload": "unload", "skill-remove": "unload"}


def procedure_key(place: str, command: str) -> str:
    return f"procedure-{digest(ascii([place, command.strip()]))[:10]}"


def count_run(
    draft: Draft, place: str, command: str, *, session: str, at: float, recovered: bool
) -> None:
    """A command passed. A session counts once, however often it runs it."""
    procedure = draft.edit(Procedure, procedure_key(place, command))
    procedure.text, procedure.place = command, place
    if session != procedure.last_session:
        _note_demand(procedure, 1.0, session, at)
    if recovered and procedure.recoveries < procedure.times:
        procedure.recoveries += 1
        procedure.demand += _RECOVERY_BONUS


def _note_demand(need: Need, weight: float, session: str, at: float) -> None:
    need.demand += weight
    need.times += 1
    need.since, need.last_seen, need.last_session = need.since or at, at, session


class Fold:
    """``proposed`` gives a proposal's payload, and the project it was made in."""

    def __init__(
        self, draft: Draft, proposed: Callable[[str], tuple[Mapping[str, Any], str]]
    ) -> None:
        self._edit, self._proposed = draft.edit, proposed
        self._handlers = {
            "asset.saved": self._saved,
            "asset.removed": self._removed,
            "asset.used": self._used,
            "asset.promoted": self._promoted,
            "gap.seen": self._gap_seen,
            "gap.closed": self._gap_closed,
            "eval.compared": self._compared,
            "decision": self._decided,
        }

    def add(self, events: Iterable[Event]) -> None:
        progress = self._edit(Progress, "")
        for event in events:
            if event.id <= progress.event:  # Another process has counted it.
                continue
            progress.event = event.id
            if event.version == 1 and (handler := self._handlers.get(event.type)):
                progress.at = event.at
                # Any plugin may record events, and a malformed one must not stop the rest.
                with suppress(KeyError, TypeError, ValueError, AttributeError, OverflowError):
                    handler(event)

    def _revision(self, event: Event) -> tuple[Asset, Revision]:
        ref = _text(event.data["ref"])
        if ":" not in ref:
            raise ValueError("not about one asset")
        asset, revision = self._edit(Asset, ref), self._edit(Revision, event.subject)
        if event.subject not in asset.digests:
            asset.digests.append(event.subject)
        revision.since = revision.since or event.at
        return asset, revision

    def _saved(self, event: Event) -> None:
        data, place = event.data, _place(event.data)
        number, size = int(data.get("revision", 0)), int(data.get("context_bytes", 0))
        asset, revision = self._revision(event)
        asset.places[place] = event.subject
        if not revision.saved:
            revision.replaces = _text(data.get("previous", ""))
        revision.saved, revision.number, revision.context_bytes = event.id, number, size
        if (unload := self._edit(Advice, advice_key("unload", event.subject))).outcome:
            unload.turn_down(revision.weight("unload"))  # The user has brought it back.
        if origin := _origin(data, self._proposed(str(data.get("proposal")))[1] or place):
            revision.origin = origin
            self._need(origin).answer = asset.key
            self._accept(origin)

    def _removed(self, event: Event) -> None:
        asset, revision = self._revision(event)
        asset.places = {
            place: held
            for place, held in asset.places.items()
            if place != _place(event.data) and (held != event.subject or revision.saved)
        }
        self._accept(advice_key("unload", event.subject))
        for key in asset.digests:
            origin = self._edit(Revision, key).origin
            if origin and (need := self._need(origin)).answer == asset.key:
                need.answer = ""
                advice = self._edit(Advice, origin)
                advice.bar, advice.told = need.demand, False

    def _used(self, event: Event) -> None:
        failed = event.data["outcome"] != "ok"
        asset, revision = self._revision(event)
        if not revision.saved and set(asset.places) <= {EVERYWHERE}:
            asset.places[EVERYWHERE] = event.subject  # Written by hand, or imported.
        revision.uses += 1
        revision.failures += failed
        revision.sessions += not event.session or event.session != revision.last_session
        revision.last_session = event.session
        cite(revision.failure_events if failed else revision.use_events, event.id)

    def _promoted(self, event: Event) -> None:
        self._revision(event)[1].promoted = event.id
        self._accept(advice_key("promote", event.subject))

    def _gap_seen(self, event: Event) -> None:
        query, weight = _text(event.data["query"]), _number(event.data.get("weight", 1), 0, 100)
        gap = self._edit(Gap, event.subject)
        # Asking again in other words is weaker evidence than needing it again.
        again = event.session and event.session == gap.last_session
        _note_demand(gap, weight / 2 if again else weight, event.session, event.at)
        gap.text = gap.text or query
        cite(gap.events, event.id)

    def _gap_closed(self, event: Event) -> None:
        gap = self._edit(Gap, event.subject)
        gap.demand, gap.times, gap.since, gap.answer, gap.events = 0.0, 0, 0.0, "", []

    def _compared(self, event: Event) -> None:
        data = event.data
        found: dict[str, Any] = {name: _text(data[name]) for name in ("mode", "verdict")}
        found |= {name: _number(data[name], -1, 1) for name in ("effect", "low", "high")}
        found |= {name: _text(data.get(name, "")) for name in ("suite", "suite_name")}
        found |= {
            "id": _text(data["comparison"]),
            "event": event.id,
            "pairs": int(_number(data["pairs"], 1, math.inf)),
            "tokens_per_pair": int(_number(data.get("tokens_per_pair") or 0, 0, math.inf)),
            "suite_approved": data["suite_approved"] is True,
        }
        self._revision(event)[1].comparisons[found["id"]] = found

    def _decided(self, event: Event) -> None:
        data = event.data
        if data["action"] not in ("rejected", "undone"):
            return
        payload, project = self._proposed(data["proposal"])
        if action := _ASSET_ACTIONS.get(data["kind"]):
            asset = self._edit(Asset, _text(data["target"]))
            # A skill that was written by hand has no place until it is used.
            for key in list(asset.places.values()) or asset.digests[-1:]:
                revision = self._edit(Revision, key)
                self._edit(Advice, advice_key(action, key)).turn_down(revision.weight(action))
                if action == "promote" and data["action"] == "undone":
                    revision.promoted = 0
        elif origin := _origin(payload, project):
            self._edit(Advice, origin).turn_down(self._need(origin).demand)

    def _need(self, origin: str) -> Need:
        action, _, key = origin.partition(":")
        return self._edit(Gap, key) if action == "forge" else self._edit(Procedure, key)

    def _accept(self, key: str) -> None:
        if (advice := self._edit(Advice, key)).given:
            advice.outcome, advice.bar = "accepted", None


def _origin(data: Mapping[str, Any], project: str) -> str:
    """The advice that saving this asset would follow."""
    if gap := data.get("gap"):
        return advice_key("forge", _text(gap))
    if command := data.get("verified_by"):
        return advice_key("save_skill", procedure_key(project, _text(command)))
    return ""


def _place(data: Mapping[str, Any]) -> str:
    if "place" in data:
        return _text(data["place"])
    if data.get("scope") == "project" and "path" in data:
        # A project keeps its skills under a hidden folder at its root.
        hidden = (folder for folder in PurePath(data["path"]).parents if folder.name[:1] == ".")
        return str(next(hidden, PurePath(data["path"])).parent)
    return EVERYWHERE


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("not text")
    return value


def _number(value: Any, low: float, high: float) -> float:
    if not low <= value <= high:
        raise ValueError("out of range")
    return float(value)
