"""Everything that decides how the agent behaves, frozen under one digest."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from omd_core import App, OmdError, Session, canonical_json, digest, redact, structure, unstructure
from omd_core.contracts.evaluation import TRIALS, Asset

from ._settings import settings
from ._store import Store
from ._trees import File, pack, unpack

# Folders of $HOME with the user's own instructions, each with the variable that can move it.
INSTRUCTION_FOLDERS = {
    ".agents": "DSH_AGENTS_HOME",
    ".claude": "CLAUDE_CONFIG_DIR",
    ".codex": "CODEX_HOME",
    ".copilot": "COPILOT_HOME",
    ".gemini": "",
}
_INSTRUCTIONS = ("*.md", "rules/**/*.md", "instructions/**/*.md")
TRIAL_HOME = ".dsh"


@attrs.frozen
class FrozenAsset:
    """An asset whose files are the blob ``content``. Being only proposed is no part of it."""

    ref: str
    kind: str
    name: str
    digest: str
    installer: str
    scope: str
    tools: tuple[str, ...]
    context_bytes: int
    content: str

    @classmethod
    def of(cls, app: App, asset: Asset) -> "FrozenAsset":
        content = app.ledger.put_blob(pack({name: File(v) for name, v in asset.files.items()}))
        shared = (name for name in attrs.fields_dict(cls) if name != "content")
        return cls(**{name: getattr(asset, name) for name in shared}, content=content)

    def thaw(self, app: App) -> Asset:
        fields = attrs.asdict(self, recurse=False)
        tree = unpack(app.ledger.get_blob(fields.pop("content")))
        return Asset(**fields, files={name: file.content for name, file in tree.items()})


@attrs.frozen
class Snapshot:
    """``files`` maps paths below a trial's ``$HOME`` to their text, with secrets masked."""

    harness: str
    model: str
    environment: dict[str, str]
    files: dict[str, str] = attrs.field(repr=False)
    packages: dict[str, str]
    assets: tuple[FrozenAsset, ...]
    version: int = 1

    def store(self, app: App) -> str:
        key = app.ledger.put_blob(canonical_json(unstructure(self)))
        Store(app).add_snapshot(key)
        return key

    @classmethod
    def load(cls, app: App, key: str) -> "Snapshot":
        data = json.loads(app.ledger.get_blob(key))
        if data["version"] != 1:
            raise OmdError(f"The snapshot {key[:12]} comes from a newer omd-eval. Upgrade it.")
        return structure(data, cls)

    def asset(self, ref: str) -> FrozenAsset:
        """By ref, or by name where that is unique."""
        found = [asset for asset in self.assets if ref in _spellings(asset)]
        if len(found) != 1:
            known = ", ".join(asset.ref for asset in (found or self.assets)[:40]) or "none"
            problem = f"{ref} is ambiguous" if found else f"There is no skill or plugin {ref}"
            raise OmdError(f"{problem}. The snapshot has: {known}.")
        return found[0]

    def without(self, ref: str) -> "Snapshot":
        return attrs.evolve(self, assets=tuple(a for a in self.assets if a.ref != ref))

    def including(self, asset: FrozenAsset) -> "Snapshot":
        assets = sorted([*self.without(asset.ref).assets, asset], key=lambda a: a.ref)
        return attrs.evolve(self, assets=tuple(assets))

    def summary(self) -> dict[str, Any]:
        assets = [{"ref": asset.ref, "digest": asset.digest} for asset in self.assets]
        return {
            "harness": self.harness,
            "model": self.model,
            "files": sorted(self.files),
            "packages": self.packages,
            "assets": assets,
        }


def _spellings(asset: Asset | FrozenAsset) -> tuple[str, ...]:
    return asset.ref, asset.name, f"{asset.kind}:{asset.name}"


def user_home(app: App) -> Path:
    return Path(app.environ.get("HOME") or Path.home())


def live_state(app: App) -> Snapshot:
    """This installation as it is now: no assets, and secrets in the clear. Never store it."""
    harness = app.service(TRIALS).freeze()
    files = {f"{TRIAL_HOME}/{name}": text for name, text in harness.files.items()}
    for name, variable in INSTRUCTION_FOLDERS.items():
        folder = Path(app.environ.get(variable) or user_home(app) / name)
        for path in (
            path for glob in _INSTRUCTIONS for path in folder.glob(glob) if path.is_file()
        ):
            files[f"{name}/{path.relative_to(folder)}"] = path.read_text("utf-8", "replace")
    off = dict.fromkeys(("eval", *settings(app).disabled_plugins), False)
    chosen, written = ({**layer.values} for layer in app.settings.layers[-2:])
    written["plugins"] = {**(written.get("plugins") or {}), **off}
    for path, layer in ((app.home.choices, chosen), (app.home.config, written)):
        kept = {section: values for section, values in layer.items() if section not in off}
        text = json.dumps(kept, indent=1, sort_keys=True, default=str, ensure_ascii=False)
        files[f"{TRIAL_HOME}/{path.relative_to(app.home.root)}"] = text
    packages = {
        plugin.distribution: plugin.version
        for plugin in app.plugins
        if plugin.status == "loaded" and (plugin.name == "eval" or plugin.name not in off)
    }
    for bundle in app.settings.bundles:
        packages[f"the bundle {bundle.name}"] = digest(bundle.path.read_bytes())
    return Snapshot(harness.version, harness.model, {**harness.environment}, files, packages, ())


def with_secrets(snapshot: Snapshot, live: Snapshot) -> Snapshot:
    """The snapshot ready to run here. Masked text comes back only where nothing else changed."""
    then, now = ({"the harness": s.harness, **s.packages} for s in (snapshot, live))
    if changed := sorted({name for name, _ in then.items() ^ now.items()}):
        raise OmdError(
            f"The snapshot was made with another version of {', '.join(changed)}, so this "
            "installation cannot run it. Take a new one."
        )

    def restore(frozen: Mapping[str, str], current: Mapping[str, str]) -> dict[str, str]:
        restored = {}
        for name, text in frozen.items():
            unchanged = name in current and redact(current[name]) == text
            if not unchanged and "[redacted]" in text and not name.endswith(".md"):
                raise OmdError(f"{name} held a secret, and has changed since the snapshot.")
            restored[name] = current[name] if unchanged else text
        return restored

    files = restore(snapshot.files, live.files)
    environment = restore(snapshot.environment, live.environment)
    return attrs.evolve(snapshot, files=files, environment=environment)


class Snapshots:
    """Turns what a person or the agent typed into snapshots, reading the session once."""

    def __init__(self, session: Session) -> None:
        self._app = session.app
        self._assets = session.app.collect("omd_assets", Asset, strict=True, session=session)
        self.proposed = [asset for asset in self._assets if asset.proposal]

    def current(self) -> Snapshot:
        live = live_state(self._app)
        saved = {asset.ref: asset for asset in reversed(self._assets) if not asset.proposal}
        return attrs.evolve(
            live,
            files=_masked(live.files),
            environment=_masked(live.environment),
            assets=tuple(FrozenAsset.of(self._app, saved[ref]) for ref in sorted(saved)),
        )

    def named(self, name: str) -> Snapshot:
        """``current``, a proposal's id, ``without:REF`` or the start of a digest."""
        if name == "current":
            return self.current()
        if name.startswith("without:"):
            snapshot, asset = self.holding(name.removeprefix("without:"))
            return snapshot.without(asset.ref)
        if name.startswith("proposal-"):
            return self.holding(name)[0]
        return Snapshot.load(self._app, _only_match(name, Store(self._app).snapshots()))

    def holding(self, target: str, within: str = "current") -> tuple[Snapshot, FrozenAsset]:
        """A snapshot and one of its assets. One that is only proposed is added to it."""
        snapshot = self.named(within)
        proposed = [asset for asset in self.proposed if asset.proposal == target]
        if target.startswith("proposal-") and not proposed:
            raise OmdError(f"{target} is not a waiting proposal of a skill or plugin.")
        if not proposed and not any(target in _spellings(asset) for asset in snapshot.assets):
            proposed = [asset for asset in self.proposed if target in _spellings(asset)]
        if not proposed:
            return snapshot, snapshot.asset(target)
        if len({asset.digest for asset in proposed}) > 1:
            ids = ", ".join(asset.proposal for asset in proposed)
            raise OmdError(f"{target} is proposed more than once. Name one of {ids}.")
        asset = FrozenAsset.of(self._app, proposed[0])
        return snapshot.including(asset), asset


def sole_difference(baseline: Snapshot, candidate: Snapshot) -> FrozenAsset | None:
    """The candidate's asset, if adding or replacing it is all that sets the two apart."""
    added = (asset for asset in candidate.assets if asset not in baseline.assets)
    asset = next(added, None)
    return asset if asset and baseline.including(asset) == candidate else None


def _masked(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: redact(text) for name, text in texts.items()}


def _only_match(prefix: str, digests: Iterable[str]) -> str:
    found: Sequence[str] = [key for key in digests if key.startswith(prefix.lower())]
    if len(found) != 1 or len(prefix) < 6:
        raise OmdError(
            f"{prefix!r} names no single snapshot. Use current, without:REF, a proposal's id, "
            "or at least six characters of a snapshot's digest."
        )
    return found[0]
