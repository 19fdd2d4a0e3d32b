"""Everything that decides how the agent behaves, frozen under one digest."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.evaluation import TRIALS, Asset, HarnessState
from omd_contracts.hooks import omd_assets
from omd_contracts.secrets import is_secret_file
from omd_core import MASK, App, OmdError, Session, canonical_json, digest, structure, unstructure

from ._instructions import KIND, TRIAL_HOME, file_named, instruction_files
from ._masking import masked, redacted
from ._rules import HOLDERS, RULE
from ._settings import settings
from ._store import Store
from ._trees import File, pack, unpack

# Stored only when set, so that an older snapshot keeps its digest.
_OPTIONAL = ("measured", "secrets", "masked")
_KINDS = "skill, rule, plugin, approved MCP server or instruction file"


@attrs.frozen
class FrozenAsset:
    """An asset whose files are the blob ``content``. It is the same whether saved or proposed.

    ``masked`` gives, for each file that was stored without its secrets, where the real one lies.
    """

    ref: str
    kind: str
    name: str
    digest: str
    installer: str
    scope: str
    tools: tuple[str, ...]
    context_bytes: int
    content: str
    secrets: str = ""
    masked: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, app: App, asset: Asset) -> "FrozenAsset":
        files = {name: _stored(asset, name, content) for name, content in asset.files.items()}
        content = app.ledger.put_blob(pack({name: File(v) for name, v in files.items()}))
        originals = tuple(
            (name, str(source / name if source.is_dir() else source))
            for source in asset.sources[:1]
            for name in sorted(files)
            if files[name] != asset.files[name]
        )
        shared = attrs.fields_dict(cls).keys() - {"content", "masked"}
        fields = {name: getattr(asset, name) for name in shared}
        return cls(**fields, content=content, masked=originals)

    def thaw(self, app: App) -> Asset:
        fields = attrs.asdict(self, recurse=False, filter=lambda field, _: field.name != "masked")
        tree = unpack(app.ledger.get_blob(fields.pop("content")))
        return Asset(**fields, files={name: file.content for name, file in tree.items()})

    def with_secrets(self, thawed: Asset) -> Asset:
        """The asset with this machine's secrets, in each file that is otherwise unchanged."""
        files = dict(thawed.files)
        for name, path in self.masked:
            with suppress(OSError):
                live = b"" if Path(path).is_symlink() else Path(path).read_bytes()
                if live and _stored(thawed, name, live) == files[name]:
                    files[name] = live
        return attrs.evolve(thawed, files=files)


def _stored(asset: Asset, name: str, content: bytes) -> bytes:
    if is_secret_file(name):
        return MASK.encode()
    return redacted(content) if asset.kind == KIND else content


@attrs.frozen
class Snapshot:
    """``files`` maps paths below a trial's ``$HOME`` to their text, with secrets masked.

    ``measured`` are project files that replace a task's own, or remove it if no asset holds them.
    """

    harness: str
    model: str
    environment: dict[str, str]
    files: dict[str, str] = attrs.field(repr=False)
    packages: dict[str, str]
    assets: tuple[FrozenAsset, ...]
    version: int = 1
    measured: tuple[str, ...] = ()

    def store(self, app: App) -> str:
        data = _without_defaults(unstructure(self))
        data["assets"] = [_without_defaults(asset) for asset in data["assets"]]
        key = app.ledger.put_blob(canonical_json(data))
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
            problem = f"{ref} is ambiguous" if found else f"There is no {_KINDS} {ref}"
            raise OmdError(f"{problem}. The snapshot has: {known}.")
        return found[0]

    def without(self, ref: str) -> "Snapshot":
        """The snapshot without an asset. An instruction file takes its copies and rules along."""
        texts = {asset.digest for asset in self.assets if asset.ref == ref and asset.kind == KIND}
        gone = [a for a in self.assets if a.ref == ref or (a.kind == KIND and a.digest in texts)]
        names = {asset.name for asset in gone if asset.kind == KIND}
        kept = self.without_rules(_scopes_held_in(names)).assets
        kept = tuple(asset for asset in kept if asset not in gone)
        return attrs.evolve(self.measuring(set(self.assets) - set(kept)), assets=kept)

    def without_rules(self, scopes: set[str]) -> "Snapshot":
        kept = (asset for asset in self.assets if asset.kind != RULE or asset.scope not in scopes)
        return attrs.evolve(self, assets=tuple(kept))

    def including(self, asset: FrozenAsset) -> "Snapshot":
        others = (other for other in self.assets if other.ref != asset.ref)
        return attrs.evolve(self, assets=tuple(sorted([*others, asset], key=lambda a: a.ref)))

    def measuring(self, assets: Iterable[FrozenAsset]) -> "Snapshot":
        own = (a for a in assets if a.kind in (KIND, RULE) and a.scope == "project")
        names = (asset.name if asset.kind == KIND else HOLDERS["project"] for asset in own)
        return attrs.evolve(self, measured=tuple(sorted({*self.measured, *names})))

    def summary(self) -> dict[str, Any]:
        assets = [{"ref": asset.ref, "digest": asset.digest} for asset in self.assets]
        return {
            "harness": self.harness,
            "model": self.model,
            "files": sorted(self.files),
            "packages": self.packages,
            "assets": assets,
        }


def _scopes_held_in(files: set[str]) -> set[str]:
    return {scope for scope, name in HOLDERS.items() if name in files}


def _spellings(asset: Asset | FrozenAsset) -> tuple[str, ...]:
    return asset.ref, asset.name, f"{asset.kind}:{asset.name}"


def _without_defaults(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value or key not in _OPTIONAL}


def live_state(app: App) -> Snapshot:
    """This installation as it is now: no assets, and secrets in the clear. Never store it."""
    harness = app.service(TRIALS).freeze()
    files = {f"{TRIAL_HOME}/{name}": text for name, text in harness.files.items()}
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
    for shared in (layer for layer in app.settings.layers if layer.file):
        packages[shared.name] = digest(Path(shared.file).read_bytes())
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
            unchanged = name in current and masked(name, current[name]) == text
            if not unchanged and MASK in text and not name.endswith(".md"):
                raise OmdError(f"{name} held a secret, and has changed since the snapshot.")
            restored[name] = current[name] if unchanged else text
        return restored

    files = restore(snapshot.files, live.files)
    environment = restore(snapshot.environment, live.environment)
    return attrs.evolve(snapshot, files=files, environment=environment)


class Snapshots:
    """Turns what a person or the agent typed into snapshots, reading the session once."""

    def __init__(self, session: Session) -> None:
        self._app, self._session = session.app, session
        self._instructions = instruction_files(session)
        self._assets = [*self._app.collect(omd_assets, session=session), *self._instructions]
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
        found = [key for key in Store(self._app).snapshots() if key.startswith(name.lower())]
        if len(found) != 1 or len(name) < 6:
            raise OmdError(
                f"{name!r} names no single snapshot. Use current, without:REF, a proposal's id, "
                "or at least six characters of a snapshot's digest."
            )
        return Snapshot.load(self._app, found[0])

    def holding(self, target: str, within: str = "current") -> tuple[Snapshot, FrozenAsset]:
        """A snapshot and one of its assets. One that is only proposed is added to it."""
        snapshot = self.named(within)
        asset = self._asset(snapshot, target)
        return snapshot.including(asset).measuring([asset]), asset

    def _asset(self, snapshot: Snapshot, target: str) -> FrozenAsset:
        held = [asset for asset in snapshot.assets if target in _spellings(asset)]
        is_name = any(asset.kind != KIND for asset in held)
        if not is_name and (file := file_named(self._session, target, self._instructions)):
            same = (asset for asset in snapshot.assets if asset.ref == file.ref)
            return next(same, None) or FrozenAsset.of(self._app, file)
        proposed = [asset for asset in self.proposed if asset.proposal == target]
        if target.startswith("proposal-") and not proposed:
            raise OmdError(f"{target} is not a waiting proposal of a skill, rule or plugin.")
        if not proposed and not held:
            proposed = [asset for asset in self.proposed if target in _spellings(asset)]
        if len({asset.digest for asset in proposed}) > 1:
            ids = ", ".join(asset.proposal for asset in proposed)
            raise OmdError(f"{target} is proposed more than once. Name one of {ids}.")
        return FrozenAsset.of(self._app, proposed[0]) if proposed else snapshot.asset(target)

    def with_model(self, snapshot: Snapshot, model: str) -> Snapshot:
        """``model`` is an id on the snapshot's provider, or ``provider/ID``."""
        home = f"{TRIAL_HOME}/"
        live = with_secrets(snapshot, live_state(self._app)).files
        files = {name.removeprefix(home): live[name] for name in live if name.startswith(home)}
        state = HarnessState(snapshot.harness, snapshot.model, files, snapshot.environment)
        state = self._app.service(TRIALS).with_model(state, model)
        changed = {home + n: text for n, text in state.files.items() if files.get(n) != text}
        return attrs.evolve(snapshot, model=state.model, files=snapshot.files | _masked(changed))


def sole_difference(baseline: Snapshot, candidate: Snapshot) -> FrozenAsset | None:
    """The candidate's asset, if adding or replacing it is all that sets the two apart."""
    added = [asset for asset in candidate.assets if asset not in baseline.assets]
    # An instruction file and the rules in it are one change, which counts as the file's.
    held = _scopes_held_in({asset.name for asset in added if asset.kind == KIND})
    if held:
        baseline, candidate = baseline.without_rules(held), candidate.without_rules(held)
        added = [asset for asset in added if asset in candidate.assets]
    # Instruction files with the same text change together, and count as the first of them.
    if not added or any((a.kind, a.digest) != (KIND, added[0].digest) for a in added[1:]):
        return None
    for asset in added:
        baseline = baseline.including(asset)
    return added[0] if attrs.evolve(baseline, measured=candidate.measured) == candidate else None


def _masked(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: masked(name, text) for name, text in texts.items()}
