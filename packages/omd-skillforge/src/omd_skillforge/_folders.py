"""The harness's own skill folders, and which of their skills may load."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from omd_console.records import Finding
from omd_contracts.evidence import AssetId, project_of
from omd_contracts.skills import Skill, read_skill, skills_of
from omd_core import App, Definition, OmdError, Session, Stale, Workspace, inside

Scope = Literal["project", "user", "bundled"]
BUNDLED = Path(__file__).parent / "skills"
REACH = {"user": "all your projects", "project": "this project"}
MAX_DEPTH, MAX_GROUPS = 6, 5000


class Folder(NamedTuple):
    """``within`` is the project, for a folder that the agent can write."""

    path: Path
    scope: Scope
    source: str
    rank: int
    within: Path | None = None

    @property
    def base(self) -> Path:
        """No link below this is followed. A user's folder itself may be one, as with dotfiles."""
        return self.within or self.path

    def read(self, path: Path, content: bytes | None = None) -> Skill:
        try:
            return read_skill(path, self.source, self.rank, within=self.within, content=content)
        except OSError as error:
            raise OmdError(f"{error.filename}: {error.strerror}") from None


def scope_of(app: App, workspace: Workspace, path: Path) -> Scope:
    if path.is_relative_to(BUNDLED):
        return "bundled"
    in_project = path.is_relative_to(workspace.root) and not path.is_relative_to(app.home.root)
    return "project" if in_project else "user"


def skill_id(app: App, workspace: Workspace, path: Path, name: str, digest: str) -> AssetId:
    return AssetId(project_of(workspace, scope_of(app, workspace, path)), "skill", name, digest)


def folders(app: App, workspace: Workspace) -> list[Folder]:
    """Strongest first, with the harness's own ranks and source names."""
    root = workspace.root
    user = app.home.user.resolve()
    own, shared = app.home.root / "skills", user / ".agents/skills"
    found = [
        Folder(root / ".dsh/skills", "project", "project-dsh", 100, root),
        Folder(root / ".agents/skills", "project", "project-agents", 200, root),
        Folder(own, "user", "user-dsh", 400),
        Folder(shared, "user", "user-agents", 500),
        Folder(BUNDLED, "bundled", "bundled", 600),
    ]
    # Started in the home folder, each is listed twice. A link in ~/.agents/skills may lead
    # to a folder that the agent can write.
    if found[1].path == shared:
        del found[3]
    return found[1:] if found[0].path == own else found


def own_folders(app: App, workspace: Workspace) -> list[Folder]:
    """Where new skills go: the project's, then the user's. The home folder has only the latter."""
    return [folder for folder in folders(app, workspace) if folder.source.endswith("-dsh")]


def folder_of(app: App, workspace: Workspace, source: str) -> Folder:
    for folder in folders(app, workspace):
        if folder.source == source:
            return folder
    raise Stale(f"This project no longer has the skill folder {source}.")


def main_file(folder: Path) -> Path | None:
    """The folder's ``SKILL.md``, in any letter case."""
    names = sorted(os.listdir(folder)) if folder.is_dir() else ()
    return next((folder / name for name in names if name.lower() == "skill.md"), None)


def skills_in(app: App, folder: Folder) -> Iterator[Skill]:
    """Yield a folder's skills, approved or not. An unreadable one is reported and left out."""
    for path, found in _scan(app, folder):
        if isinstance(found, Skill):
            yield found
        else:
            app.report(f"the skill {path}", found)


def is_approved(app: App, workspace: Workspace, folder: Folder, skill: Skill) -> bool:
    return folder.within is None or app.trust.approved(workspace, skill.definition(folder.within))


def loadable(app: App, workspace: Workspace) -> Iterator[Skill]:
    enabled = app.settings.get("bundled_skills", dict[str, bool])
    for folder in folders(app, workspace):
        for skill in skills_in(app, folder):
            switched_off = folder.scope == "bundled" and not enabled.get(skill.name, True)
            if not switched_off and is_approved(app, workspace, folder, skill):
                yield skill


def definitions(app: App, workspace: Workspace) -> Iterator[Definition]:
    for folder in folders(app, workspace):
        if folder.within is not None:
            yield from (skill.definition(folder.within) for skill in skills_in(app, folder))


def check(session: Session) -> Iterator[Finding]:
    for folder in folders(session.app, session.workspace):
        first: dict[str, Path] = {}
        for path, found in _scan(session.app, folder):
            if isinstance(found, OmdError):
                yield Finding("note", f"A skill does not load: {found}", "Repair or delete it.")
            elif first.setdefault(found.name, path) != path:
                text = f"{path} is hidden by {first[found.name]}: both are named {found.name}"
                yield Finding("note", text, "Rename one to use both.")
    yield Finding("ok", f"{len(skills_of(session))} skills can load here.")


def _scan(app: App, folder: Folder) -> Iterator[tuple[Path, Skill | OmdError]]:
    """A folder that is not a skill is a group of them, and is searched in turn."""
    cache, groups = app.shared(_cache), [(str(folder.path), 1)]
    for group, depth in groups:
        try:
            names = sorted(os.listdir(group))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            yield Path(group), OmdError(f"{group}: {error.strerror}")
            continue
        for name in names:
            entry = f"{group}/{name}"
            # Only at the top is a loose Markdown file a skill.
            if name[0] == "." or name == "node_modules" or (depth > 1 and os.path.isfile(entry)):
                continue
            stamp = _stamp(entry)
            known = cache.get((entry, folder.rank))
            if known is None or stamp is None or known[0] != stamp:
                known = cache[entry, folder.rank] = (stamp, _read_entry(folder, Path(entry)))
            if known[1] is not None:
                yield Path(entry), known[1]
            elif depth < MAX_DEPTH and (not folder.within or inside(Path(entry), folder.within)):
                groups.append((entry, depth + 1))
        if len(groups) > MAX_GROUPS:
            yield folder.path, OmdError(f"{folder.path}: over {MAX_GROUPS:,} entries are no skills")
            return


def _cache(_: App) -> dict[tuple[str, int], tuple[object, Skill | OmdError | None]]:
    return {}


def _read_entry(folder: Folder, entry: Path) -> Skill | OmdError | None:
    try:
        if main := main_file(entry):
            skill = folder.read(main)
            return skill if skill.description else OmdError(f"{main}: empty")
        if entry.suffix.lower() != ".md" or entry.stem.lower() == "skill" or not entry.is_file():
            return None
        skill = folder.read(entry)
    except OSError as error:
        return OmdError(f"{entry}: {error.strerror}")
    except OmdError as error:
        return error
    # A loose file without front matter is a README, not a skill.
    return skill if skill.fields else None


def _stamp(entry: str, most: int = 200) -> list[tuple[str, int, int, int]] | None:
    """The size and change time of each of a skill's files, or ``None`` if there are too many."""
    stamp, queue = [], [entry]
    try:
        for path in queue:
            status = os.stat(path)
            stamp.append((path, status.st_ino, status.st_size, status.st_ctime_ns))
            if os.path.isdir(path):
                queue += (f"{path}/{name}" for name in os.listdir(path))
            if len(queue) > most:
                return None
    except OSError:
        return None
    return stamp
