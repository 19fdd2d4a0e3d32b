"""Instruction files, such as AGENTS.md, as assets that a snapshot can freeze or leave out."""

import os
import re
from pathlib import Path

from omd_contracts.evaluation import Asset
from omd_contracts.secrets import is_secret_file
from omd_core import App, OmdError, Session, digest, inside, write_atomically

from ._git import git
from ._hiding import AGENT_FOLDERS, agent_folder
from ._trees import relative_path

KIND = "instructions"
TRIAL_HOME = ".dsh"
MAX_BYTES = 1 << 20
_OF_A_PROJECT = re.compile(
    r"(^|/)((AGENTS|CLAUDE|GEMINI)(\.local|\.override)?\.md|\.cursorrules|"
    r"\.(claude|cursor)/rules/.+\.mdc?|\.github/(copilot-instructions|instructions/.+)\.md)$"
)
_OF_THE_USER = ("*.md", "rules/**/*.md", "rules/**/*.mdc", "instructions/**/*.md")


def is_instructions(path: str) -> bool:
    """Whether agents read a project's file at this path unasked."""
    return path.endswith(("md", "mdc", "rules")) and _OF_A_PROJECT.search(path) is not None


def instruction_files(session: Session) -> list[Asset]:
    """The user's, named from ``~`` as a trial sees them, and the project's."""
    app, root = session.app, session.workspace.root
    found = {f"~/{TRIAL_HOME}/AGENTS.md": app.home.root / "AGENTS.md"}
    for name in AGENT_FOLDERS:
        folder = agent_folder(app, name)
        paths = (path for glob in _OF_THE_USER for path in folder.glob(glob))
        found |= {f"~/{name}/{path.relative_to(folder)}": path for path in paths}
    # The user's private notes, such as CLAUDE.local.md, are ignored by Git and still apply.
    names = [f"{folder}{name}" for folder in ("", ".claude/") for name in _names(root / folder)]
    if (root / ".git").exists():
        wanted = ("*.md", "*.mdc", "*.cursorrules")
        listed = git(app, root, "ls-files", "-zco", "--exclude-standard", "--", *wanted)
        names += os.fsdecode(listed).split("\0")
    if root != app.home.user.resolve():
        found |= {n: root / n for n in filter(is_instructions, names) if _is_safe(root / n, root)}
    return [_asset(name, path) for name, path in found.items() if _fits(path)]


def file_named(session: Session, target: str, known: list[Asset]) -> Asset | None:
    """The instruction file at the path that was typed, if there is one."""
    app, root = session.app, session.workspace.root
    typed = target.removeprefix(f"{KIND}:")
    if "\0" in typed:
        return None
    places = [app.home.user / typed[2:]] if typed[:2] == "~/" else [session.cwd / typed]
    for path in (Path(os.path.normpath(place)) for place in (*places, root / typed)):
        if not os.path.isfile(path):
            continue
        spelled = path.parent.resolve() / path.name
        for asset in known:
            if spelled == asset.sources[0].parent.resolve() / asset.sources[0].name:
                return asset
        if path.name.lower() == "skill.md":
            raise OmdError(f"{typed} is a skill. Name it as skill:{path.parent.name}.")
        if not spelled.is_relative_to(root) or not _is_safe(path, root):
            raise OmdError(
                f"{typed} is neither a file of this project nor one of your own instruction files."
            )
        if not _fits(path):
            raise OmdError(f"{typed} is larger than {MAX_BYTES >> 20} MiB.")
        return _asset(str(spelled.relative_to(root)), path)
    return None


def install(app: App, asset: Asset) -> None:
    """Write a user's instruction file in a trial's home. A project's goes in each workspace."""
    if asset.scope == "user":
        [content] = asset.files.values()
        path = app.home.user / relative_path(asset.name.removeprefix("~/"))
        write_atomically(path, content, sync=False)


def _asset(name: str, path: Path) -> Asset:
    content = path.read_bytes()
    return Asset(
        ref=f"{KIND}:{name}",
        kind="instructions",
        name=name,
        digest=digest(content),
        files={path.name: content},
        installer=f"{__name__}:install",
        scope="user" if name.startswith("~/") else "project",
        context_bytes=len(content),
        sources=(path,),
    )


def _names(folder: Path) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []


def _is_safe(path: Path, root: Path) -> bool:
    """Whether the path, with links followed, stays in ``root`` and is not a file of secrets."""
    return inside(path, root) and not is_secret_file(os.path.realpath(path))


def _fits(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and path.stat().st_size <= MAX_BYTES
