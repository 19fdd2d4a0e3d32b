"""Forged plugins as evals and the optimizer see them. Listing a proposed one runs none of it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import attrs

from omd_contracts.evaluation import Asset
from omd_contracts.evidence import Intent
from omd_core import App, Job, OmdError, Proposal, Session, Workspace

from ._authority import EVERYONE, KIND, add_revision, give
from ._effects import can_confine
from ._forge import context_bytes, is_unloaded
from ._forged import MANIFEST, Effects, Forged, parse_manifest
from ._shelf import Slot, approved_plugins, assemble
from ._static import inspect_source

_TOOLS = "tools.json"


def assets(session: Session) -> Iterator[Asset]:
    for slot, plugin in approved_plugins(session.app, session.workspace):
        revision = slot.history.get(plugin.digest)
        if revision and not is_unloaded(slot, plugin.digest):
            yield attrs.evolve(
                _asset(slot, plugin, [tool["name"] for tool in revision["tools"]]),
                files=plugin.files() | {_TOOLS: json.dumps(revision["tools"]).encode()},
                context_bytes=context_bytes(revision),
            )
    proposals = session.app.proposals
    for proposal in proposals.having("pending"):
        if proposal.kind == KIND and proposals.visible_to(session, proposal):
            plugin = Forged.of(proposal.payload["plugin"])
            slot = Slot(session.app, proposal.payload["scope"], plugin.name, session.workspace)
            yield _asset(slot, plugin, inspect_source(plugin.source).tools, proposal.id)


def _asset(slot: Slot, plugin: Forged, tools: Iterable[str], proposal: str = "") -> Asset:
    return Asset(
        ref=slot.ref,
        kind="plugin",
        name=slot.name,
        digest=plugin.digest,
        files=plugin.files(),
        installer=f"{__name__}:install",
        scope=slot.scope,
        tools=tuple(tools),
        proposal=proposal,
    )


def intents(app: App, proposal: Proposal) -> Iterator[Intent]:
    payload = proposal.payload
    job = Job(app, app.trust.workspace(Path(proposal.folder)), payload)
    if proposal.kind == KIND and payload["gap"]:
        asset = Slot.of(job).asset(Forged.of(payload["plugin"]).digest)
        yield Intent("forge", asset, payload["gap"])
    elif proposal.kind in ("forged-unload", "plugin-promote"):
        asset = Slot.of(job).asset(payload["digest"])
        yield Intent("unload" if proposal.kind == "forged-unload" else "promote", asset)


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
    tools = json.loads(asset.files[_TOOLS]) if _TOOLS in asset.files else _describe(app, plugin)
    add_revision(app, slot.place, slot.name, plugin.digest, tools)
    give(app, EVERYONE, slot.key(plugin.digest))


def _describe(app: App, plugin: Forged) -> object:
    """A proposed plugin's tools. Outside the trial it gets none of the access that it asks for."""
    from ._worker import Worker

    powerless = attrs.evolve(plugin, effects=Effects())
    with closing(Worker(app, Workspace.at(app.home.root), powerless)) as worker:
        return worker.describe(read_only=True)
