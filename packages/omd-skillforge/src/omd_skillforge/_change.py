"""The payload of a skill proposal: one file goes from one state to another."""

from pathlib import Path
from typing import Any, Self

import attrs

from omd_contracts.skills import Skill
from omd_core import App, Job, OmdError, Stale, Workspace, digest, structure

from ._folders import Folder, folder_of


@attrs.frozen
class Revision:
    """``file`` is the digest of the one file and ``digest`` that of the whole skill.

    ``pin`` is the trust record under which a project's skill loads, if it does.
    """

    file: str = ""
    digest: str = ""
    context_bytes: int = 0
    pin: dict[str, Any] | None = None

    @classmethod
    def of(cls, skill: Skill, pinned_in: Path | None) -> Self:
        pin = skill.definition(pinned_in).record if pinned_in else None
        return cls(digest(skill.files[skill.path.name]), skill.digest, context_bytes(skill), pin)


@attrs.frozen
class Change:
    """``entry`` is relative to the folder that ``source`` names. No ``text`` means removal."""

    name: str
    source: str
    entry: str
    old: Revision
    new: Revision = Revision()
    text: str | None = None
    verified_by: str = ""
    proof: str = ""
    evidence: str = ""


@attrs.frozen
class Site:
    """The skill folder and the file that a change applies to."""

    folder: Folder
    path: Path

    @classmethod
    def of(cls, app: App, workspace: Workspace, change: Change) -> Self:
        folder = folder_of(app, workspace, change.source)
        return cls(folder, folder.path / change.entry)

    def content(self) -> bytes | None:
        for path in (self.path, *self.path.parents):
            if path == self.folder.base:
                break
            if path.is_symlink():
                raise Stale(f"{path} is a link, and skills are not changed through links.")
            if path.exists() and not (path.is_file() if path == self.path else path.is_dir()):
                raise Stale(f"{path} is in the way of {self.path.name}.")
        try:
            return self.path.read_bytes() if self.path.exists() else None
        except OSError as error:
            raise OmdError(f"{self.path}: {error.strerror}") from None

    def holds(self, revision: Revision) -> bool:
        content = self.content()
        return revision.file == ("" if content is None else digest(content))


def unpack(job: Job) -> tuple[Change, Site]:
    change = structure(job.payload, Change)
    return change, Site.of(job.app, job.workspace, change)


def context_bytes(skill: Skill) -> int:
    """What the skill's line in the catalogue adds to every request."""
    return len(f"{skill.name}{skill.description}".encode()) if skill.model_invocable else 0
