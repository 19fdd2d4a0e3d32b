"""A skill as every package sees it, and how one is read from its folder."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import attrs

from omd_core import Definition, OmdError, Session, canonical_json, digest, inside

from .frontmatter import split_frontmatter
from .hooks import omd_skills

MAX_FILES = 2000
MAX_BYTES, MAX_PROJECT_BYTES = 64 << 20, 256 << 20
# A variable of a trial's environment: a JSON list of the skills that the model must be told of.
SKILLS_UNDER_TEST = "OMD_SKILLS_UNDER_TEST"
_NAMED = ".omd-named"
NOT_CONTENT = frozenset({".git", "__pycache__", "node_modules", ".venv", ".DS_Store"})


@attrs.frozen
class Skill:
    """Instructions that the agent loads by name. Of two with one name, the lower ``rank`` wins.

    ``files`` holds the whole folder, ``SKILL.md`` included, and ``digest`` covers it all.
    ``expand(session, arguments)`` fills in a ``body`` that is a template.
    """

    name: str
    description: str
    body: str
    path: Path
    source: str
    digest: str
    rank: int = 400
    model_invocable: bool = True
    user_invocable: bool = True
    fields: Mapping[str, Any] = attrs.field(factory=dict, eq=False, repr=False)
    files: Mapping[str, bytes] = attrs.field(factory=dict, eq=False, repr=False)
    expand: Callable[[Session, str], str] | None = attrs.field(default=None, eq=False)

    def instructions(self, session: Session, arguments: str = "") -> str:
        """What the model is given. This may run the skill's shell expansions."""
        return self.expand(session, arguments) if self.expand else self.body

    def definition(self, root: Path) -> Definition:
        """What trust pins for a skill that lives in the project at ``root``."""
        folder = os.path.relpath(self.path.parent, root)
        files = {f"{folder}/{name}": content for name, content in self.files.items()}
        name = os.path.relpath(self.path, root)
        return Definition("skill", name, files=files, summary=self.description, runs=False)

    @staticmethod
    def digest_of(files: Mapping[str, bytes]) -> str:
        return digest(canonical_json({name: digest(content) for name, content in files.items()}))


def read_skill(
    path: Path, source: str, rank: int, *, within: Path | None = None, content: bytes | None = None
) -> Skill:
    """Read ``NAME/SKILL.md`` with its folder, or a single ``NAME.md``, leniently.

    With ``within``, a link that leaves that folder is an error and nothing behind it is read.
    Without it, only the main file is read of a folder too large to hold in memory.
    With ``content``, the answer is the skill as it would be if ``path`` held that.
    """
    in_folder = path.name.lower() == "skill.md"
    paths = _files_below(path.parent, within) if in_folder else [_contained(path, within)]
    most = MAX_PROJECT_BYTES if within else MAX_BYTES
    if len(paths) > MAX_FILES or sum(file.stat().st_size for file in paths) > most:
        if within or (path.exists() and path.stat().st_size > most):
            raise OmdError(f"{path.parent}: over {MAX_FILES:,} files or {most >> 20} MiB")
        paths = [path]
    paths = [file for file in paths if content is None or file != path]
    files = {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in paths}
    files |= {} if content is None else {path.name: content}
    return parse_skill(path, files, source, rank)


def parse_skill(path: Path, files: Mapping[str, bytes], source: str = "", rank: int = 400) -> Skill:
    """The skill whose main file is ``path`` and whose folder holds ``files``. Nothing is read."""
    in_folder = path.name.lower() == "skill.md"
    try:
        fields, body = split_frontmatter(files[path.name].decode("utf-8-sig"))
    except OmdError as error:
        raise OmdError(f"{path}: {error}") from None
    except KeyError:
        raise OmdError(f"{path}: not a regular file") from None
    except UnicodeDecodeError as error:
        raise OmdError(f"{path}: not UTF-8 (byte {error.start}); save it as UTF-8") from None
    description = fields.get("description") or body.strip().split("\n\n")[0].lstrip("# ")
    when = fields.get("when_to_use") or fields.get("whentouse") or ""
    if in_folder and path.parent.suffix == _NAMED:
        fields = fields | {"name": unquote(path.parent.stem)}
    return Skill(
        name=str(fields.get("name") or (path.parent.name if in_folder else path.stem)),
        description=" ".join(f"{description} {when}".split())[:1536],
        body=body.strip(),
        path=path,
        source=source,
        digest=Skill.digest_of(files),
        rank=rank,
        model_invocable=not _flag(fields.get("disable-model-invocation"), default=False),
        user_invocable=_flag(fields.get("user-invocable"), default=True),
        fields=fields,
        files=files,
    )


def folder_named(name: str) -> str:
    """A folder whose skill loads under ``name``, whatever its front matter says."""
    return quote(name, safe=": ").replace(".", "%2E") + _NAMED


def _flag(value: object, *, default: bool) -> bool:
    return default if value is None else str(value).lower() not in ("false", "no", "off", "0")


def _contained(path: Path, within: Path | None) -> Path:
    if within is not None and not inside(path, within):
        raise OmdError(f"{path}: a link to a file outside {within}")
    return path


def _files_below(folder: Path, within: Path | None) -> list[Path]:
    files, queue, seen = [], [folder], set()
    for path in queue:
        if _contained(path, within).is_file():
            files.append(path)
        elif path.is_dir() and path.resolve() not in seen:
            seen.add(path.resolve())
            queue += sorted(
                child
                for child in path.iterdir()
                if child.name not in NOT_CONTENT and child.suffix != ".omd-tmp"
            )
        if len(queue) > MAX_FILES:
            return queue
    return files


def skills_of(session: Session) -> dict[str, Skill]:
    """The skills that may load in this session, by name."""
    found = session.app.collect(omd_skills, session=session)
    ranked: dict[str, Skill] = {}
    for skill in sorted(found, key=lambda skill: skill.rank):
        ranked.setdefault(skill.name, skill)
    return ranked
