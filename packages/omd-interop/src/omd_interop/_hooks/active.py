"""Which hooks are in force, and which of them an occasion concerns."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from omd_core import Session

from .._library import Library, distinct, tell_problems
from .._pins import approved_hooks
from .dialect import Hook, HookDialect, Moment, Occasion


class Active(NamedTuple):
    """``scripts`` holds the approved revisions for a project's hook; a user's has ``None``."""

    hook: Hook
    dialect: HookDialect
    scripts: Mapping[str, bytes] | None = None
    whole: bool = True

    def stdin(self, occasion: Occasion) -> dict[str, Any] | None:
        """The hook's input, or ``None`` if the occasion is not for it."""
        hook, dialect = self.hook, self.dialect
        names = dialect.tools(occasion.tool) if occasion.tool else (occasion.subject,)
        tested = any(names) and hook.event not in dialect.self_matched
        if tested and not _matches(hook.matcher, (*names, occasion.tool or names[0])):
            return None
        if hook.condition and not _meets(hook.condition, names, occasion):
            return None
        return dialect.stdin(hook, occasion, names[0])


def _matches(matcher: str, names: tuple[str, ...]) -> bool:
    if matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w\s|,-]+", matcher):
        return not set(names).isdisjoint(re.split(r"\s*[|,]\s*", matcher))
    return any(re.search(matcher, name) for name in names)


def _meets(condition: str, names: tuple[str, ...], occasion: Occasion) -> bool:
    """A permission rule such as ``Bash(git *)``. In doubt the hook runs."""
    rule = re.fullmatch(r"([\w-]+)(?:\((.*)\))?", condition.strip())
    if rule is None:
        return True
    pattern = re.sub(r"[: ]\*$", "*", rule[2] or "*").replace("**/", "*").removeprefix("./")
    arguments = occasion.tool_input
    subject = str(arguments.get("command") or arguments.get("file_path") or "")
    end = "*" if "command" in arguments else ""
    return rule[1] in names and (not subject or fnmatchcase(subject, f"*{pattern}{end}"))


def in_force(session: Session) -> dict[Moment, list[Active]]:
    app, workspace = session.app, session.workspace
    library = app.shared(Library)
    shelves = library.shelves(workspace, "hooks")
    tell_problems(session, shelves)
    files, active = distinct(shelves, "hooks"), []
    for found in files:
        if not found.definition:
            active += [Active(hook, library.adapters[found.agent].HOOKS) for hook in found.item]
    present = [found.definition for found in files if found.definition]
    for definition in app.trust.in_force(workspace, "hook", present):
        current = (hook for found in files for hook in found.item)
        agent, hooks = approved_hooks(definition, workspace.root, current)
        if agent in library.adapters and library.settings.reads(agent, "hooks"):
            dialect = library.adapters[agent].HOOKS
            active += [Active(hook, dialect, definition.files, whole) for hook, whole in hooks]
    by_moment: dict[Moment, list[Active]] = {}
    for each in active:
        by_moment.setdefault(each.dialect.events[each.hook.event], []).append(each)
    return by_moment
