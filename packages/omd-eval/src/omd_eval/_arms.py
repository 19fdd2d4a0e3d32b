"""One side of a comparison: the home that its trials get, and what it does to a task's files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

from omd_console.terminal import TerminalHost
from omd_contracts.evaluation import Asset
from omd_contracts.hooks import omd_assets
from omd_core import App, OmdError, Session, lazy, write_atomically

from ._hiding import AGENT_FOLDERS
from ._instructions import KIND, TRIAL_HOME, is_instructions
from ._recipes import Recipe
from ._repository import blob_id
from ._rules import RULE, with_rules
from ._snapshots import Snapshot, live_state, with_secrets
from ._trees import File, relative_path
from ._worktree import belongs_in_a_task

# Shorter files are alike by chance.
_SHORTEST_COPY = 32
# These folders of $HOME, each with the variable that can move it, are made of links in turn.
_MIXED = {".cache": "XDG_CACHE_HOME", ".config": "XDG_CONFIG_HOME"}
_NOT_LINKED = (TRIAL_HOME, *AGENT_FOLDERS, *_MIXED)
# OMD's tools write in these, so a trial has its own.
_OWN_CACHES = "oh-my-dsh-"


@attrs.frozen
class Arm:
    snapshot: Snapshot
    assets: Sequence[Asset]


def contested(arms: Sequence[Arm]) -> list[Asset]:
    """The assets that some arm has and another lacks."""
    held = [{(asset.ref, asset.digest) for asset in arm.assets} for arm in arms]
    shared = set.intersection(*held)
    return [a for arm in arms for a in arm.assets if (a.ref, a.digest) not in shared]


class Copies:
    """Recognises copies of assets among a task's files, which every arm does without."""

    def __init__(self, assets: Sequence[Asset]) -> None:
        texts = (
            content
            for asset in assets
            for name, content in asset.files.items()
            if len(content) >= _SHORTEST_COPY and (asset.kind == KIND or name.endswith(".md"))
        )
        self._texts = set(texts)
        self._ids = {blob_id(text, kind) for text in self._texts for kind in ("sha1", "sha256")}
        self._paths = {asset.name for asset in assets if asset.kind == KIND}
        self._folders = [f"/skills/{asset.name}/" for asset in assets if asset.kind == "skill"]

    def keeps(self, path: str, blob: str) -> bool:
        """Whether a commit's file belongs in a trial. Instructions and copies of assets do not."""
        if blob in self._ids or path in self._paths or is_instructions(path):
            return False
        return belongs_in_a_task(path) and not self._in_a_copy(path)

    def is_copy(self, path: str, file: File) -> bool:
        return file.content in self._texts or self._in_a_copy(path)

    def _in_a_copy(self, path: str) -> bool:
        return "skills/" in path and any(folder in f"/{path}" for folder in self._folders)


def with_instructions(
    recipe: Recipe, assets: Sequence[Asset], measured: Sequence[str], copies: Copies, own: bool
) -> Recipe:
    """The recipe under today's instruction files. ``own``: the task comes from this project.

    A task from elsewhere keeps the instructions that it was written with, unless they are measured.
    """
    files = {
        path: file
        for path, file in recipe.files.items()
        if not (path in measured or copies.is_copy(path, file) or (own and is_instructions(path)))
    }
    for asset in (asset for asset in assets if (asset.kind, asset.scope) == (KIND, "project")):
        at_the_top = "/" not in asset.name or asset.name[0] == "."
        if own or asset.name in measured or (at_the_top and asset.name not in files):
            [content] = asset.files.values()
            files[relative_path(asset.name)] = File(content)
    return attrs.evolve(recipe, files=files, deletes=[*recipe.deletes, *measured])


@attrs.frozen
class TrialHome:
    """``absent`` are the places of the bundled assets that were turned off."""

    environ: Mapping[str, str]
    assets: Sequence[Asset]
    absent: Sequence[Path]


def make_home(
    app: App, arm: Arm, user: Path, environ: Mapping[str, str], hide: Sequence[Path]
) -> TrialHome:
    """A ``$HOME`` in ``user``: the snapshot's configuration, and links to the rest of the real one.

    The links keep toolchains and their settings where programs look for them, read-only.
    """
    live = live_state(app)
    snapshot = with_secrets(arm.snapshot, live)
    frozen = {asset.ref: asset for asset in snapshot.assets}
    assets = with_rules([frozen[asset.ref].with_secrets(asset) for asset in arm.assets])
    dropped = (*_MIXED.values(), *AGENT_FOLDERS.values(), *live.environment)
    environ = {name: value for name, value in environ.items() if name not in dropped}
    environ |= snapshot.environment | {"HOME": str(user), "DSH_HOME": str(user / TRIAL_HOME)}
    environ["OMD_OFFLINE"] = "1"
    for asset in (asset for asset in assets if asset.secrets):
        environ |= lazy(asset.secrets)()(app, asset)
    hidden = set(map(os.path.realpath, hide))
    for name, real in linked_folders(app).items():
        _link_entries(real, user / name, hidden, () if name else _NOT_LINKED)
    for name, text in snapshot.files.items():
        write_atomically(user / relative_path(name), text, mode=0o600, sync=False)
    with App(environ) as home:
        _allow_edits(home)
        return TrialHome(environ, assets, _install(home, assets, user.parent))


def linked_folders(app: App) -> dict[str, Path]:
    """The user's folders whose entries a trial's home links to, by their path in that home."""
    home = app.home.user
    mixed = {name: Path(app.environ.get(moved) or home / name) for name, moved in _MIXED.items()}
    return {"": home, **mixed}


def _link_entries(real: Path, folder: Path, hidden: set[str], but: Iterable[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError, NotADirectoryError):
        for name in set(os.listdir(real)).difference(but):
            if not name.startswith(_OWN_CACHES) and os.path.realpath(real / name) not in hidden:
                (folder / name).symlink_to(real / name)


def _allow_edits(home: App) -> None:
    """Let a trial apply edits such as renames unasked: the files are throwaway copies."""
    if not home.decisions.granted("trial", "edits"):
        row = ("trial", "edits", "", "Edit the trial's workspace", 0)
        home.ledger.execute("INSERT INTO grants VALUES (?, ?, ?, ?, ?)", row)


def _install(home: App, assets: Sequence[Asset], folder: Path) -> list[Path]:
    """Install these assets in a trial's home, and turn off every other one."""
    for asset in assets:
        lazy(asset.installer)()(home, asset)
    session = Session(home, TerminalHost(), "set-up", folder, None)
    wanted = {(asset.kind, asset.name) for asset in assets}
    absent: list[Path] = []
    for found in home.collect(omd_assets, session=session):
        # The rules are already the snapshot's, though a proposed revision has another name.
        if (found.kind, found.name) in wanted or found.kind == RULE:
            continue
        if not found.remover:
            raise OmdError(f"{found.ref} comes with an installed package, and cannot be left out.")
        lazy(found.remover)()(home, found)
        absent += found.sources
    return absent
