"""Connects rules to a session: the guard, the filter on searches, and what the sandbox hides."""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from omd_core import OmdError, Session, ToolRequest, ToolResult, Verdict, redact

from ._actions import Action, action_of
from ._hooks.frontmatter import disallowed_by_skills
from ._library import Library, Shelf, distinct, shown_path, tell_problems, unreadable_guards
from ._permissions import pins
from ._permissions.confining import frozen_globs, hidden_globs
from ._permissions.inspection import Inspection
from ._permissions.matching import Match, match, stored_files
from ._permissions.paths import covers_path
from ._permissions.record import Permission

_MAX_MATCHES = 250

Rules = list[tuple[str, Permission]]


class _Rules:
    """One conversation's rules, each with its agent. They are read again when a file changes."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.shelves: list[Shelf] = []
        self._rules: Rules = []
        self._present = 0
        self.since = time.time()
        # A script's questions are asked once: these are the calls that the user let run.
        self.answered: set[str] = set()
        self.asked: dict[str, str] = {}

    def current(self) -> Rules:
        session, library = self._session, self._session.app.shared(Library)
        shelves = library.shelves(session.workspace, "permissions")
        # A removed rule ends with a review, which changes no file.
        has_changed = [shelf.scan for shelf in shelves] != [shelf.scan for shelf in self.shelves]
        if has_changed or len(self._rules) != self._present:
            found = distinct(shelves, "permissions")
            present = [each.definition for each in found if each.definition]
            kept = session.app.trust.in_force(session.workspace, pins.KIND, present)
            gone = {each.digest: each for each in kept}
            for definition in present:
                gone.pop(definition.digest, None)
            removed = (pins.restore(each, session.workspace.root) for each in gone.values())
            rules = [(each.agent, each.item) for each in found]
            rules += [each for each in removed if library.settings.reads(each[0], "permissions")]
            self._rules, self.shelves, self._present = rules, shelves, len(found)
            tell_problems(session, shelves)
        return self._rules


def rules_in_force(session: Session) -> Rules:
    return session.root.shared(_Rules).current()


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    library, state = session.app.shared(Library), session.root.shared(_Rules)
    rules = [*state.current(), *(("claude", rule) for rule in disallowed_by_skills(session))]
    if (broken := unreadable_guards(state.shelves)) and broken.kind == "deny":
        return broken
    reasons = [broken.reason] if broken else []
    if rules and (action := action_of(session, request)):
        call = Inspection(session, action, state.since)
        for agent, rule in rules:
            found = match(rule, call, library.dialect(agent))
            if found is Match.YES and rule.effect == "deny":
                return Verdict(
                    "deny", _explain(session, rule, "denies this call") + _hint(rule, call)
                )
            if found is Match.YES:
                reasons.append(_explain(session, rule, "needs the user's approval for this call"))
            elif found and len(reasons) < 3 and (doubt := _doubt(state, call)):
                reasons.append(_explain(session, rule, doubt))
    return Verdict("ask", " ".join(dict.fromkeys(reasons))) if reasons else None


def _doubt(state: _Rules, call: Inspection) -> str:
    """What to say of a rule that may cover the call; nothing if the user has answered that."""
    if not call.command or not (scripts := call.steps.scripts):
        return "may cover this call. Plain commands and file tools can be checked exactly"
    key = state.asked[call.command] = repr((call.command, scripts))
    names = ", ".join(shown_path(call.session, Path(path)) for path in scripts)
    return "" if key in state.answered else f"may cover this call or a command in {names}"


def _hint(rule: Permission, call: Inspection) -> str:
    with suppress(OmdError):
        for path, _ in stored_files(rule, call):
            name = shown_path(call.session, Path(path))
            return f" Git would show {name}. To leave it out, end with: -- ':/!{name}'"
    return ""


def _explain(session: Session, rule: Permission, outcome: str) -> str:
    where = shown_path(session, rule.path)
    return redact(f"The rule {rule.written} in {where} {outcome}. {rule.reason}").strip()


def hidden_paths(session: Session) -> Iterator[str]:
    return (path for _, rule in rules_in_force(session) for path in hidden_globs(session, rule))


def frozen_paths(session: Session) -> Iterator[str]:
    return (path for _, rule in rules_in_force(session) for path in frozen_globs(session, rule))


def screen_for(session: Session, request: ToolRequest) -> Callable[[ToolResult], ToolResult] | None:
    """A search must leave out the files that may not be read."""
    state = session.root.shared(_Rules)
    if request.name == "bash" and (key := state.asked.get(str(request.arguments.get("command")))):
        return partial(_remember, state, key)
    if request.name != "grep":
        return None
    rules = [(agent, rule) for agent, rule in rules_in_force(session) if rule.target == "read"]
    # An ask rule on the very path that is searched has been answered by the user.
    call = Inspection(session, Action("grep", request.arguments))
    closed = [rule for _, rule in rules if rule.pattern and not match(rule, call, None)]
    return partial(_without_closed_files, session, closed) if closed else None


def _remember(state: _Rules, key: str, result: ToolResult) -> ToolResult:
    """Only a call that the user approved has a result."""
    state.answered.add(key)
    return result


def _without_closed_files(
    session: Session, rules: list[Permission], result: ToolResult
) -> ToolResult:
    if result.is_error:
        return result
    matches = result.data["matches"]
    closed = {
        name
        for name in {each["path"] for each in matches}
        for spell in (os.path.normpath, os.path.realpath)
        if any(covers_path(session, rule, spell(session.cwd / name)) for rule in rules)
    }
    kept = [each for each in matches if each["path"] not in closed]
    return ToolResult(_listing(kept), {"matches": kept}) if closed else result


def _listing(matches: list[dict[str, Any]]) -> str:
    """In the harness's layout, so that the answer does not show whether a closed file matched."""
    count, shown = len(matches), matches[:_MAX_MATCHES]
    sections = [
        f"Found {f'{len(shown)} of ' * (count > len(shown))}{count} match{'es' * (count > 1)}"
    ]
    for path, group in itertools.groupby(shown, lambda each: each["path"]):
        lines = (f"Line {each['lineNumber']}: {each['line'][:2000]}" for each in group)
        sections.append("\n".join([path, *lines]))
    return "\n\n".join(sections) if matches else "No matches found"
