"""Forged plugins on disk, and whether what lies there is what was approved."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.evidence import AssetId, project_of
from omd_core import App, Definition, Job, OmdError, Workspace, digest, inside, write_atomically

from ._authority import names_in, revisions
from ._effects import can_confine
from ._forged import MANIFEST, Forged, Scope, parse_manifest, plain_source

NAME = r"[a-z0-9][a-z0-9-]{0,40}"
MAX_FILE_BYTES = 1 << 20


@attrs.frozen
class Slot:
    """The folder for one name in one scope. A project's worktrees share one ``place``."""

    app: App
    scope: Scope
    name: str
    workspace: Workspace

    @classmethod
    def of(cls, job: Job) -> "Slot":
        """The slot that one of the forge's proposals is about."""
        name = job.payload.get("plugin", job.payload)["name"]
        return cls(job.app, job.payload["scope"], name, job.workspace)

    @property
    def ref(self) -> str:
        return f"plugin:forged/{self.scope}/{self.name}"

    @property
    def place(self) -> str:
        return "user" if self.scope == "user" else str(self.workspace.repository)

    def asset(self, plugin_digest: str) -> AssetId:
        return AssetId.of(project_of(self.workspace, self.scope), self.ref, plugin_digest)

    @property
    def base(self) -> Path:
        """The folder below which writes follow no link."""
        return (
            _root(self.app, self.workspace, "user") if self.scope == "user" else self.workspace.root
        )

    @property
    def folder(self) -> Path:
        return _root(self.app, self.workspace, self.scope) / self.name

    @property
    def history(self) -> dict[str, dict[str, Any]]:
        return revisions(self.app, self.place, self.name)

    def key(self, plugin_digest: str) -> str:
        """The key of an approval. It covers the place, the digest and whether a sandbox works."""
        return digest(f"{self.place}\0{plugin_digest}\0{can_confine(self.app)}")

    def content(self, name: str) -> bytes | None:
        path = self.folder / name
        if not inside(path, self.base):
            raise OmdError(f"{path} is a link that leaves {self.base}")
        try:
            if not path.is_file():
                return None
            with open(path, "rb") as file:
                return file.read(MAX_FILE_BYTES)
        except OSError as error:
            raise OmdError(f"{path}: {error.strerror}") from None

    def read(self) -> Forged | None:
        """What lies there, approved or not."""
        manifest = self.content(MANIFEST)
        if manifest is None:
            return None
        file = str(parse_manifest(manifest).get("source"))
        source = self.content(file) if re.fullmatch(r"source\.\w{12}\.py", file) else None
        if source is None:
            raise OmdError(f"the source file that {MANIFEST} names is missing")
        plugin = assemble(manifest, source)
        if plugin.name != self.name:
            raise OmdError(f"{MANIFEST} is that of another plugin")
        return plugin

    def write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            write_atomically(self.folder / name, content, below=self.base)

    def definition(self, plugin: Forged) -> Definition:
        folder = self.folder.relative_to(self.workspace.root)
        files = {f"{folder}/{name}": content for name, content in plugin.files().items()}
        return Definition("forged plugin", str(folder), files=files)

    def is_approved(self, plugin: Forged) -> bool:
        if self.scope == "user":
            return plugin.digest in self.history
        return self.app.trust.approved(self.workspace, self.definition(plugin))

    def approved(self) -> Forged:
        """The plugin that may load from here, or an error that says why none may."""
        try:
            plugin = self.read()
        except OmdError as error:
            raise OmdError(f"{self.folder} does not load: {error}.") from None
        if plugin is None:
            raise OmdError(f"There is no forged plugin in {self.folder}.")
        if not self.is_approved(plugin):
            why = "has changed on disk since it was approved" if self.history else "is not reviewed"
            remedy = "Forge it again, or restore a revision with prepare_load and its digest."
            review = " Or the user can review it with /omd-trust." * (self.scope == "project")
            raise OmdError(f"{self.folder} {why}. {remedy}{review}")
        return plugin


@lru_cache(maxsize=256)
def assemble(manifest: bytes, source: bytes) -> Forged:
    try:
        return Forged.of(parse_manifest(manifest) | {"source": plain_source(source.decode())})
    except UnicodeDecodeError:
        raise OmdError("its source is not UTF-8") from None


def _root(app: App, workspace: Workspace, scope: Scope) -> Path:
    return (app.home.root if scope == "user" else workspace.root / ".dsh") / "forged-plugins"


def scopes(app: App, workspace: Workspace) -> tuple[Scope, ...]:
    """Where plugins can be kept. In the home folder the two scopes coincide, so only the user's."""
    return ("user",) if workspace.root / ".dsh" == app.home.root else ("project", "user")


def slots(app: App, workspace: Workspace) -> Iterator[Slot]:
    for scope in scopes(app, workspace):
        try:
            names = sorted(os.listdir(_root(app, workspace, scope)))
        except OSError:
            continue
        yield from (Slot(app, scope, name, workspace) for name in names if re.fullmatch(NAME, name))


def approved_plugins(app: App, workspace: Workspace) -> Iterator[tuple[Slot, Forged]]:
    for slot in slots(app, workspace):
        try:
            yield slot, slot.approved()
        except OmdError:
            continue  # `omd forged` and `omd doctor` say why.


def tools_beside(slot: Slot) -> set[str]:
    """The tool names of the approved plugins that have other names."""
    return {
        tool["name"]
        for other, plugin in approved_plugins(slot.app, slot.workspace)
        if other.name != slot.name
        for tool in other.history.get(plugin.digest, {}).get("tools", ())
    }


def kept_slots(app: App, workspace: Workspace) -> Iterator[Slot]:
    """The slots with revisions in the ledger, even if their folder has been deleted."""
    for scope in scopes(app, workspace):
        place = Slot(app, scope, "", workspace).place
        yield from (Slot(app, scope, name, workspace) for name in names_in(app, place))


def definitions(app: App, workspace: Workspace) -> Iterator[Definition]:
    for slot in slots(app, workspace):
        try:
            if slot.scope == "project" and (plugin := slot.read()):
                yield slot.definition(plugin)
        except OmdError as error:
            app.report(f"the forged plugin {slot.folder}", error)
