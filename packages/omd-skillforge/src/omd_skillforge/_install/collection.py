"""Finds the skills that a source offers, and reads them. Nothing in them runs."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.secrets import is_secret_file
from omd_contracts.shared_results import SUFFIX, SharedResult
from omd_contracts.skills import MAX_FILES as MAX_SKILL_FILES
from omd_contracts.skills import MAX_PROJECT_BYTES, NOT_CONTENT, Skill, parse_skill
from omd_core import App, OmdError, inside, open_without_links

from .._folders import main_file
from .git import MAX_BYTES, MAX_FILES, Fetched, Git
from .records import Content, Origin
from .source import Source

_PLUGIN_PARTS = ("hooks", "commands", "agents", ".mcp.json")


class Escapes(OmdError):
    """A link or path leads out of the source, which is then refused as a whole."""


@attrs.frozen
class Collection:
    """``notes`` say what was left out, and ``claims`` what results came with the skills."""

    skills: dict[str, Content]
    notes: list[str]
    claims: list[str]


def read_source(app: App, source: Source, names: Sequence[str] = ()) -> Collection:
    """The source's skills, or those of them in ``names``. Their files are stored as blobs."""
    # No agent can write here, so none can change Git's settings while it runs.
    (parent := app.home.downloads / "skills").mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        git = Git(app, Path(scratch).resolve())
        local = Fetched(Path(source.location), "", [])
        root, commit, submodules = git.fetch(source) if source.needs_fetching else local
        try:
            skills, notes = _skills(root, source, names)
        except (OmdError, OSError) as error:
            shown = str(error).replace(str(root), source.location)
            raise OmdError(f"Refused: {shown}" if isinstance(error, Escapes) else shown) from None
        notes += [f"The submodule {path} is not fetched." for path in submodules]
        if not commit:
            skills = [_without_secrets(skill, notes) for skill in skills]
            files = {p: data for s in skills for p, data in s.definition(root).files.items()}
            commit = git.commit_holding(root, {os.path.normpath(p): files[p] for p in files})
        contents = {s.name: _stored(app, s, Origin(source, commit, s.digest)) for s in skills}
        notes = [note.replace(f"{root}/", "") for note in notes]
        return Collection(contents, notes, list(_claims(root, skills)))


def _skills(root: Path, source: Source, names: Sequence[str]) -> tuple[list[Skill], list[str]]:
    if not (start := _contained(root / source.folder, root)).is_dir():
        raise OmdError(f"{start} is not a folder.")
    declared = [] if main_file(start) else list(_declared(start, root))
    mains = list(_main_files(declared, root)) or list(_main_files([start], root))
    found: dict[str, Skill] = {}
    notes, size = [], 0
    for main in mains:
        try:
            skill = _read(main, root)
        except OmdError as error:
            if names and main.parent.name not in names and len(mains) > 1:
                continue
            if isinstance(error, Escapes) or names or len(mains) == 1:
                raise
            notes.append(f"Left out: {error}")
            continue
        if names and not {skill.name, main.parent.name} & set(names):
            continue
        if (first := found.setdefault(skill.name, skill)).digest != skill.digest:
            notes.append(f"Left out: {main}, which has the same name as {first.path}.")
        if (size := size + sum(map(len, skill.files.values()))) > MAX_BYTES:
            raise OmdError(f"The skills hold over {MAX_BYTES >> 20} MiB. Pick some with --name.")
    if not found and not names:
        raise OmdError(" ".join([f"There is no usable SKILL.md in {start}.", *notes[:3]]))
    if not found:
        offered = ", ".join(sorted({main.parent.name for main in mains})[:60]) or "none"
        raise OmdError(f"{start} has no skill named {', '.join(names)}. It has: {offered}.")
    if declared and (parts := [part for part in _PLUGIN_PARTS if (start / part).exists()]):
        notes.append(f"Only skills are installed, not this plugin's {', '.join(parts)}.")
    return list(found.values()), notes


def _read(main: Path, root: Path) -> Skill:
    paths, queue = [], [main.parent]
    for path in queue:
        if _contained(path, root).is_file():
            paths.append(path)
        elif path.is_dir() and not (path.is_symlink() and inside(path.parent, path)):
            queue += sorted(child for child in path.iterdir() if child.name not in NOT_CONTENT)
        if len(queue) > MAX_SKILL_FILES:
            raise OmdError(f"{main.parent}: over {MAX_SKILL_FILES:,} files")
    if sum(path.stat().st_size for path in paths) > MAX_PROJECT_BYTES:
        raise OmdError(f"{main.parent}: over {MAX_PROJECT_BYTES >> 20} MiB")
    files = {path.relative_to(main.parent).as_posix(): _bytes_of(path, root) for path in paths}
    skill = parse_skill(main, files)
    if "/" in skill.name or skill.name.startswith(".."):
        raise Escapes(f"{main}: its name, {skill.name}, is a path.")
    # Some folder names make a skill load under another name than the review shows.
    installed = parse_skill(Path(skill.name, main.name), files)
    if not re.fullmatch(r"\w[\w .:-]{0,63}", skill.name) or installed.name != skill.name:
        raise OmdError(f"{main}: {skill.name!r} cannot be the name of a folder.")
    if not skill.description:
        raise OmdError(f"{main}: empty")
    return skill


def _bytes_of(path: Path, root: Path) -> bytes:
    """An agent may be able to write a local source, and swap in a link while it is read."""
    with open_without_links(_real(path, root)) as file:
        return file.read()


def _contained(path: Path, root: Path) -> Path:
    _real(path, root)
    return path


def _real(path: Path, root: Path) -> Path:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root) or ".git" in map(str.lower, real.relative_to(root).parts):
        raise Escapes(f"{path} leads outside the source's files.")
    return real


def _declared(start: Path, root: Path) -> Iterator[Path]:
    """The skill folders of a Claude Code plugin, or of the plugins that a marketplace holds."""
    plugins = [{"source": "."}] * (start / ".claude-plugin/plugin.json").exists()
    listed = _manifest(start, "marketplace", root).get("plugins")
    for entry in [*plugins, *(listed if isinstance(listed, list) else ())]:
        if isinstance(entry, dict) and isinstance(entry.get("source"), str):
            plugin = _contained(start / entry["source"], root)
            yield plugin if main_file(plugin) else _contained(plugin / "skills", root)
            for named in (entry.get("skills"), _manifest(plugin, "plugin", root).get("skills")):
                paths = named if isinstance(named, list) else [named]
                yield from (_contained(plugin / p, root) for p in paths if isinstance(p, str))


def _manifest(plugin: Path, name: str, root: Path) -> dict[str, Any]:
    path = _contained(plugin / ".claude-plugin" / f"{name}.json", root)
    try:
        data = json.loads(path.read_bytes()) if path.is_file() else {}
    except (ValueError, RecursionError) as error:
        raise OmdError(f"{path}: {error}. To pass it over, name a subfolder.") from None
    return data if isinstance(data, dict) else {}


def _main_files(starts: Sequence[Path], root: Path) -> Iterator[Path]:
    """Each SKILL.md, nearest first. A skill's own folder is not searched for more."""
    queue, seen = [Path(os.path.normpath(start)) for start in starts], set()
    for folder in queue:
        if folder.is_dir() and (real := _contained(folder, root).resolve()) not in seen:
            seen.add(real)
            if main := main_file(folder):
                yield main
            else:
                queue += sorted(c for c in folder.iterdir() if c.name not in NOT_CONTENT)
        if len(queue) > MAX_FILES:
            raise OmdError(f"{root} has over {MAX_FILES:,} files. Name a subfolder.")


def _without_secrets(skill: Skill, notes: list[str]) -> Skill:
    """A folder on this machine may hold its owner's keys beside the skill."""
    real = {name: (skill.path.parent / name).resolve().name for name in skill.files}
    secret = [name for name in skill.files if is_secret_file(name) or is_secret_file(real[name])]
    notes += [f"Left out, as it may hold secrets: {skill.name}/{name}" for name in secret]
    files = {name: content for name, content in skill.files.items() if name not in secret}
    return attrs.evolve(skill, files=files, digest=Skill.digest_of(files))


def _stored(app: App, skill: Skill, origin: Origin) -> Content:
    files = {name: app.ledger.put_blob(content) for name, content in skill.files.items()}
    programs = [name for name in files if (skill.path.parent / name).stat().st_mode & 0o100]
    return Content(files, tuple(sorted(programs)), origin)


def _claims(root: Path, skills: Sequence[Skill]) -> Iterator[str]:
    """The exported results, in a folder above a skill, that measured exactly that skill."""
    names = {skill.digest: skill.name for skill in skills}
    above = {folder for s in skills for folder in s.path.parents if folder.is_relative_to(root)}
    for path in sorted(path for folder in above for path in folder.glob(f"*{SUFFIX}")):
        with suppress(OmdError):
            if (result := SharedResult.read(_contained(path, root))).subject in names:
                yield f"{names[result.subject]}: {result.claim}"
