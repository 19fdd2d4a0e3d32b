"""``plugin_control`` and ``/omd-plugins``."""

from collections.abc import Iterator
from typing import Any, Literal

import attrs

from omd_console.tables import table
from omd_contracts.capabilities import Capability
from omd_core import Call, OmdError, Session, one_line

from .catalog import entries, entry_named
from .mounts import loaded, prepare


@attrs.frozen
class Arguments:
    action: Literal["list", "show", "prepare_load", "prepare_unload"]
    plugin_id: str = ""


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """List, show, load or unload reviewed plugins for this session. Apply each prepare_*
    result with proposal_control."""
    session, plugin_id = call.session, arguments.plugin_id.removeprefix("plugin:")
    if arguments.action == "list":
        return {"plugins": _rows(session)}
    if arguments.action == "show":
        return {"plugin": _details(session, plugin_id)}
    proposal = prepare(session, plugin_id, load=arguments.action == "prepare_load")
    return {"proposal": proposal.summary()}


def command(session: Session, text: str) -> str:
    match text.split():
        case [] | ["list"]:
            rows = _rows(session)
            return table(rows, list(rows[0])) if rows else "The catalog is empty."
        case ["load" | "unload" as action, plugin_id]:
            proposal = prepare(session, plugin_id, load=action == "load")
            return session.app.proposals.apply(Call(session), proposal.id).outcome()
        case ["show", plugin_id] | [plugin_id]:
            details = _details(session, plugin_id).items()
            return "\n".join(one_line(f"{key}: {value}") for key, value in details if value)
    raise OmdError("Usage: /omd-plugins [show|load|unload ID]")


def _status(session: Session, plugin_id: str) -> str:
    return "active" if plugin_id in session.root.shared(loaded) else "inactive"


def _rows(session: Session) -> list[dict[str, str]]:
    return [
        {"id": name, "version": e.version, "status": _status(session, name), "summary": e.summary}
        for name, e in entries(session.app).items()
    ]


def _details(session: Session, plugin_id: str) -> dict[str, Any]:
    entry = attrs.asdict(entry_named(session.app, plugin_id))
    # A bundle's configuration may hold secrets.
    entry["config"] = sorted(entry["config"])
    return {"id": plugin_id, "status": _status(session, plugin_id), **entry}


def capabilities(session: Session) -> Iterator[Capability]:
    for plugin_id, entry in entries(session.app).items():
        status, tool = _status(session, plugin_id), next(iter(entry.tools), "")
        action = "show" if status == "active" else "prepare_load"
        call = {"tool": "plugin_control", "arguments": {"action": action, "plugin_id": plugin_id}}
        if status == "active" and tool:
            call = {"tool": tool, "arguments": {}}
        ref = f"plugin:{plugin_id}"
        yield Capability(ref, "plugin", plugin_id, entry.summary, status, "curated", call, tool)
