"""Runs the adapters, keeps what they found until a file changes, and applies trust."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from omd_core import App, Definition, Session, Verdict, Workspace, redact

from . import _pins, _prompt_pins
from ._dialect import HookDialect
from ._permissions.pins import permission_definition, remember
from ._rules import harness_instructions
from ._scan import Scan, project_folders, user_home
from ._settings import InteropSettings
from .hooks import omd_interop_adapters

KINDS = ("rules", "skills", "commands", "agents", "servers", "hooks", "permissions")
_HARNESS = "dsh"
_GUARD_WORDS = re.compile(
    r"(?i)deny|denied|\"ask|ask_user|forbidden|exclude|hooks|permissions|confirmationRequired|prefix_rule"
)


class Found(NamedTuple):
    """An adapter's record. One that lives in the project has a ``definition`` to approve."""

    agent: str
    item: Any
    source: str
    in_project: bool
    definition: Definition | None


class Shelf(NamedTuple):
    """Everything of one kind at one level."""

    scan: Scan
    found: list[Found]


class Library:
    def __init__(self, app: App) -> None:
        self._app = app
        self.settings = app.settings.get("interop", InteropSettings)
        self.adapters: dict[str, Any] = {}
        self._shelves: dict[tuple[Workspace, str, Path | None], Shelf] = {}
        self._reached: dict[Workspace, list[Path]] = {}
        for name, adapter in sorted(app.named(omd_interop_adapters).items()):
            try:
                self.adapters[name] = adapter.load()
            except Exception as error:
                app.report(f"the adapter {name}", error)

    def dialect(self, agent: str) -> HookDialect | None:
        return getattr(self.adapters.get(agent), "HOOKS", None)

    def shelf(self, workspace: Workspace, kind: str, folder: Path | None) -> Shelf:
        """One project folder, or with ``None`` the user's level."""
        shelf = self._shelves.get((workspace, kind, folder))
        if shelf is None or not shelf.scan.is_current():
            scan = Scan(self._app, workspace, folder)
            shelf = self._shelves[workspace, kind, folder] = Shelf(scan, self._read(scan, kind))
        return shelf

    def shelves(self, workspace: Workspace, kind: str) -> list[Shelf]:
        """From the launch folder up to the project's root, and then the user's level."""
        folders = reversed(project_folders(workspace.root, workspace.folder))
        below = self._reached.get(workspace, []) if kind == "skills" else []
        return [self.shelf(workspace, kind, folder) for folder in (*folders, *below, None)]

    def reach(self, workspace: Workspace, folder: Path) -> bool:
        """Use the skills of a folder that work has reached. False if it has none."""
        if not self.shelf(workspace, "skills", folder).found:
            return False
        if folder not in (reached := self._reached.setdefault(workspace, [])):
            reached.append(folder)
        return True

    def definitions(self, workspace: Workspace) -> list[Definition]:
        definitions: dict[tuple[str, str], Definition] = {}
        for kind in KINDS:
            shelves = self.shelves(workspace, kind)
            links = [link for shelf in shelves for link in shelf.scan.links]
            for definition in (*links, *(found.definition for found in distinct(shelves, kind))):
                if definition:
                    definitions.setdefault((definition.kind, definition.name), definition)
        return list(definitions.values())

    def _read(self, scan: Scan, kind: str) -> list[Found]:
        readers = {_HARNESS: harness_instructions} if kind == "rules" else {}
        for agent, adapter in self.adapters.items():
            if hasattr(adapter, kind) and self.settings.reads(agent, kind):
                readers[agent] = getattr(adapter, kind)
        found: list[Found] = []
        for agent, read in readers.items():
            try:
                items = list(read(scan))
                if kind == "hooks":
                    found += _hooks(scan, agent, items)
                else:
                    found += _records(scan, kind, agent, items)
            except Exception as error:
                scan.error(scan.folder, f"the {agent} adapter failed on its {kind}: {error!r}")
                scan.broken[scan.folder] = (f"the {agent} adapter failed", kind)
        if kind == "permissions":
            remember(self._app, scan.workspace, filter(None, (each.definition for each in found)))
        return found


def shown_path(where: Scan | Session, path: Path) -> str:
    """Relative to the project's root or to the home folder, if it lies in one."""
    root, home = where.workspace.root, where.app.shared(user_home)
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)


def _source(scan: Scan, agent: str, path: Path) -> str:
    return f"{agent}: {shown_path(scan, path)}"


def _records(scan: Scan, kind: str, agent: str, items: list[Any]) -> list[Found]:
    paths = {item.path for item in items}  # One file can hold hundreds of servers.
    places = {path: (_source(scan, agent, path), scan.in_project(path)) for path in paths}
    return [_found(scan, kind, agent, item, *places[item.path]) for item in items]


def _found(scan: Scan, kind: str, agent: str, item: Any, source: str, in_project: bool) -> Found:
    definition = None
    if kind == "skills":
        item = attrs.evolve(item, source=source)
        if not scan.user and scan.folder not in scan.project_folders:
            item = attrs.evolve(item, name=f"{scan.relative(scan.folder)}:{item.name}")
        definition = _prompt_pins.skill_definition(scan, item) if in_project else None
    elif kind == "commands" and in_project:
        definition = _prompt_pins.command_definition(scan, item)
    elif kind == "agents" and in_project:
        definition = _prompt_pins.agent_definition(scan, item)
    elif kind == "permissions" and in_project:
        definition = permission_definition(scan, agent, item)
    elif kind == "servers":
        definition = _pins.server_definition(scan, item, in_project)
        pinned = definition.digest if definition and definition.files else ""
        scope = "project" if in_project else "user"
        item = item.but(source=source, dialect=agent, scope=scope, pinned=pinned)
    return Found(agent, item, source, in_project, definition if in_project else None)


def _hooks(scan: Scan, agent: str, hooks: list[Any]) -> Iterator[Found]:
    """One record for each file, whose item is the list of its hooks."""
    for path in dict.fromkeys(hook.path for hook in hooks):
        if not scan.user and scan.folder != scan.workspace.root:
            scan.unenforced(path, "only the hooks at the repository's root run")
            continue
        own, in_project = [hook for hook in hooks if hook.path == path], scan.in_project(path)
        definition = _pins.hooks_definition(scan, agent, own) if in_project else None
        yield Found(agent, own, _source(scan, agent, path), in_project, definition)


def distinct(shelves: Iterable[Shelf], kind: str) -> list[Found]:
    """What the shelves hold. Agents share skills through links and copies: each counts once."""
    everything = [found for shelf in shelves for found in shelf.found]
    if kind != "skills":
        return everything
    skills: dict[tuple[str, str], Found] = {}
    for found in sorted(everything, key=lambda found: found.in_project):
        skills.setdefault((found.item.path.parent.name, found.item.digest), found)
    return list(skills.values())


def shared_definitions(session: Session) -> list[str]:
    """What the user's level has in this project, as a plugin that is installed from it."""
    library, paths = session.app.shared(Library), list[Path]()
    for kind in ("skills", "commands", "agents", "hooks"):
        for found in library.shelf(session.workspace, kind, None).found:
            if found.in_project:
                path = (found.item[0] if kind == "hooks" else found.item).path
                paths.append(path.parent if kind == "skills" else path)
    return list(map(str, paths))


def _told(_session: Session) -> set[str]:
    return set()


def tell_once(session: Session, text: str) -> None:
    told = session.root.shared(_told)
    if text not in told:
        told.add(text)
        session.root.notify(redact(text))


def tell_problems(session: Session, shelves: Iterable[Shelf]) -> None:
    for scan, _ in shelves:
        if scan.errors:
            more = f" (`omd doctor` lists {len(scan.errors) - 1} more)" * (len(scan.errors) > 1)
            tell_once(session, f"{next(iter(scan.errors))}{more}")


def unreadable_guards(shelves: Iterable[Shelf]) -> Verdict | None:
    """What becomes of every call while a file that may hold rules or hooks is broken."""
    verdict = None
    for path, (problem, text) in (each for scan, _ in shelves for each in scan.broken.items()):
        said = redact(f"{path} may hold guards and cannot be read: {problem}.")
        if not text:
            return Verdict("deny", f"{said} Calls are refused until the user repairs it.")
        verdict = Verdict("ask", said) if _GUARD_WORDS.search(text) else verdict
    return verdict


def usable(session: Session, kind: str) -> list[Found]:
    """The user's own records, and the project's approved ones."""
    app, workspace = session.app, session.workspace
    shelves = app.shared(Library).shelves(workspace, kind)
    tell_problems(session, shelves)
    return [
        found
        for found in distinct(shelves, kind)
        if not found.definition or app.trust.approved(workspace, found.definition)
    ]
