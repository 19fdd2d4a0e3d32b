"""Loading and unloading a curated plugin in one session."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import attrs

from omd_contracts.hosts import agent_host
from omd_core import (
    Job,
    OmdError,
    Proposal,
    ProposalHandler,
    Review,
    Session,
    Stale,
    Tool,
    canonical_json,
    digest,
    unstructure,
)

from .._authority import revoke_always
from .._settings import Entry
from .catalog import check_pins, entries, entry_named


def loaded(_: Session) -> dict[str, Entry]:
    """For ``session.shared``: the curated plugins that the session has loaded, by id."""
    return {}


def _key(entry: Entry) -> str:
    return digest(canonical_json(unstructure(entry)))


def is_granted(session: Session, entry: Entry) -> bool:
    return bool(session.app.decisions.granted("plugin-load", _key(entry)))


def _mount(session: Session, plugin_id: str, entry: Entry) -> None:
    module = check_pins(session, plugin_id, entry)
    if entry.kind == "harness":
        host = agent_host(session)
        host.mount(session, plugin_id, module, entry.config)
        if entry.skills:
            key = f"{plugin_id} skills"
            host.mount(session, key, "./pluginforge-skills.mjs", unstructure(entry))
    else:
        hook = import_module(module).omd_tools
        tools = list(hook(session.app) if inspect.signature(hook).parameters else hook())
        if sorted(tool.name for tool in tools) != sorted(entry.tools):
            names = ", ".join(tool.name for tool in tools)
            raise OmdError(f"The entry of {plugin_id} must list exactly its tools: {names}.")
        session.tools.add(*(attrs.evolve(tool, offered=True) for tool in tools))
    session.shared(loaded)[plugin_id] = entry


def granted_tool(session: Session, name: str) -> Iterator[Tool]:
    """Load, when one of its tools is asked for, a plugin that the user approved "always"."""
    for plugin_id, entry in entries(session.app).items():
        wanted = entry.kind == "python" and name in entry.tools
        if wanted and is_granted(session, entry):
            _mount(session.root, plugin_id, entry)
            yield from (tool for tool in session.tools.all() if tool.name == name)


class Load(ProposalHandler):
    def review(self, job: Job) -> Review:
        entry = entry_named(job.app, job.payload["id"])
        effects = [
            entry.summary,
            f"Loads {entry.module} {entry.version} ({entry.integrity}) for this session.",
            f"Adds the tools: {', '.join(entry.tools)}" if entry.tools else "",
            f"Risk: {entry.risk}" if entry.risk else "",
            f"Source: {entry.source}" if entry.source else "",
        ]
        warning = "It runs in-process, outside the sandbox, and can do whatever you can."
        title = f"Load the curated plugin {job.payload['id']}"
        return Review(title, tuple(filter(None, effects)), (warning,))

    def target(self, job: Job) -> str:
        return f"plugin:{job.payload['id']}"

    def grant(self, job: Job) -> str:
        return str(job.payload["entry"])

    def check(self, job: Job) -> None:
        entry = entries(job.app).get(job.payload["id"])
        if entry is None or _key(entry) != job.payload["entry"]:
            raise Stale("Its catalog entry has changed since the review.")

    def commit(self, job: Job) -> dict[str, Any]:
        assert job.session is not None
        plugin_id = job.payload["id"]
        entry = entry_named(job.app, plugin_id)
        if plugin_id not in job.session.shared(loaded):
            _mount(job.session, plugin_id, entry)
        return {"ref": self.target(job), "tools": entry.tools}


class Unload(ProposalHandler):
    def review(self, job: Job) -> Review:
        effects = ('Removes it from this session, and withdraws an "always" for it.',)
        return Review(f"Unload the curated plugin {job.payload['id']}", effects)

    def target(self, job: Job) -> str:
        return f"plugin:{job.payload['id']}"

    def check(self, job: Job) -> None:
        """Unloading is always possible, so there is nothing to check."""

    def commit(self, job: Job) -> dict[str, Any]:
        assert job.session is not None
        plugin_id = job.payload["id"]
        revoke_always(job.app, "plugin-load", [job.payload["entry"]])
        entry = job.session.shared(loaded).pop(plugin_id, None)
        if entry and entry.kind == "harness":
            for key in (plugin_id, f"{plugin_id} skills"):
                agent_host(job.session).unmount(job.session, key)
        elif entry:
            job.session.tools.remove(*entry.tools)
        return {"ref": self.target(job)}


def prepare(session: Session, plugin_id: str, *, load: bool) -> Proposal:
    app, entry = session.app, entry_named(session.app, plugin_id)
    if load:
        check_pins(session, plugin_id, entry)
    elif not is_granted(session, entry) and plugin_id not in session.root.shared(loaded):
        raise OmdError(f"{plugin_id} is not loaded.")
    payload = {"id": plugin_id, "entry": _key(entry)}
    return app.proposals.prepare(session, "plugin-load" if load else "plugin-unload", payload)
