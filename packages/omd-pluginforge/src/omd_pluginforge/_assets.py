"""Forged plugins as things that an eval can freeze. A proposed one is left out: it must not run."""

import json
from collections.abc import Iterator

from omd_core import App, OmdError, Session, Workspace
from omd_core.contracts.evaluation import Asset

from ._authority import EVERYONE, add_revision, give
from ._effects import can_confine
from ._forge import context_bytes, is_unloaded
from ._forged import MANIFEST, parse_manifest
from ._shelf import Slot, approved_plugins, assemble

_TOOLS = "tools.json"


def assets(session: Session) -> Iterator[Asset]:
    for slot, plugin in approved_plugins(session.app, session.workspace):
        revision = slot.history.get(plugin.digest)
        if revision and not is_unloaded(slot, plugin.digest):
            yield Asset(
                ref=slot.ref,
                kind="plugin",
                name=slot.name,
                digest=plugin.digest,
                files=plugin.files() | {_TOOLS: json.dumps(revision["tools"]).encode()},
                installer=f"{__name__}:install",
                scope=slot.scope,
                tools=tuple(tool["name"] for tool in revision["tools"]),
                context_bytes=context_bytes(revision),
            )


def install(app: App, asset: Asset) -> None:
    """Make the plugin active in every session of a trial's home."""
    manifest = asset.files[MANIFEST]
    plugin = assemble(manifest, asset.files[parse_manifest(manifest)["source"]])
    if plugin.digest != asset.digest:
        raise OmdError(f"The files of {asset.ref} do not match its digest.")
    if not can_confine(app):
        raise OmdError(f"No sandbox works here, so {asset.ref} cannot run in a trial.")
    slot = Slot(app, "user", plugin.name, Workspace.at(app.home.root))
    app.ledger.put_blob(plugin.record)
    slot.write(plugin.files())
    add_revision(app, slot.place, slot.name, plugin.digest, json.loads(asset.files[_TOOLS]))
    give(app, EVERYONE, slot.key(plugin.digest))
