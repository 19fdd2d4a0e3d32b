"""Runs in every session, so it loads the rest only when there is something new."""

import os
import re

from omd_core import Session, SessionEvent

from ._tables import has_news

_LONGEST_COMMAND = 300
_MOST_COMMANDS = 2000
# Programs for looking around and moving files. Nobody needs a skill for these.
_EVERYDAY = (
    "[ awk cat cd chmod command cp cut date diff du echo env export false fd file find git grep "
    "head jq kill ls mkdir mv nl printf ps pwd rg rm sed sleep sort stat tail test touch tr tree "
    "true type uname uniq wc which xargs"
)


class _Watch:
    """What one conversation has run, in memory."""

    def __init__(self, _: Session) -> None:
        self.failed: set[str] = set()
        self.recovered: dict[str, bool] = {}
        self.fresh: dict[str, bool] = {}
        self.has_told = False

    def saw(self, command: str, *, passed: bool) -> None:
        if len(self.failed) + len(self.recovered) >= _MOST_COMMANDS:
            return
        if not passed:
            self.failed.add(command)
        elif self.recovered.get(command) != (recovered := command in self.failed):
            self.recovered[command] = self.fresh[command] = recovered


def observe(session: Session, event: SessionEvent) -> None:
    data = event.data
    if event.type == "turn.end":
        if session.parent is None:
            _end_turn(session)
    elif data["name"] == "bash" and data.get("exit_code") is not None:
        command = str(data["arguments"].get("command", "")).strip()
        if len(command) <= _LONGEST_COMMAND and "\n" not in command and not _is_everyday(command):
            session.root.shared(_Watch).saw(command, passed=data["exit_code"] == 0)


def _is_everyday(command: str) -> bool:
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\d*>&\d""", "x", command)
    parts = (part.split() for part in re.split("[;&|]", unquoted))
    return all(f" {words[0]} " in f" {_EVERYDAY} " for words in parts if words)


def _end_turn(session: Session) -> None:
    watch, place = session.shared(_Watch), os.fsencode(session.workspace.repository)
    fresh, watch.fresh = watch.fresh, {}
    if not fresh and (watch.has_told or not has_news(session.app, place)):
        return
    from ._turn_end import record_runs, tell_news

    record_runs(session, fresh)
    watch.has_told = watch.has_told or tell_news(session, place)
