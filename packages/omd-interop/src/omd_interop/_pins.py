"""What trust pins for each kind of project definition."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.mcp import masked_entry
from omd_core import Definition, canonical_json, digest, redact, redact_data

from ._dialect import Hook
from ._scan import Scan
from ._scripts import Use, named_paths, read_scripts
from ._servers import Server

_SHELL_SYNTAX = re.compile(r"[$`;|&<>()\s]")


def named_scripts(scan: Scan, commands: Iterable[Use]) -> dict[str, bytes]:
    paths = named_paths(commands, scan.workspace.root)
    return read_scripts([path for path in paths if scan.watch(path)], scan.workspace.root)


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str) + "\n"


def server_definition(scan: Scan, found: Server, in_project: bool) -> Definition | None:
    """None for a server of the user's own that runs no file of the project."""
    server = found.server

    def unexpanded(text: str) -> str:
        return server.expand(text, lambda name, _: f"${{{name}}}")

    command = shlex.join(unexpanded(word) for word in (server.command, *server.args))
    files = named_scripts(scan, [(command, scan.locate(unexpanded(server.cwd), scan.project))])
    if not (in_project or files):
        return None
    shown = masked_entry(found.entry)
    words = [shown.get(key) for key in ("command", "url", "httpUrl")] + list(
        shown.get("args") or ()
    )
    return Definition(
        "MCP server",
        f"{server.name} in {scan.relative(found.path)}",
        _json(shown),
        files,
        digest(_json(found.entry)),
        summary=" ".join(str(word) for word in words if word),
        any_text=True,
    )


def hooks_definition(scan: Scan, agent: str, hooks: Sequence[Hook]) -> Definition:
    """The definition that pins a file's hooks. It can still run them after the file changes."""
    root, records = scan.workspace.root, [_record(hook) for hook in hooks]
    shown = [redact_data(record) | {"command": _masked(record["command"])} for record in records]
    return Definition(
        "hook",
        scan.relative(hooks[0].path),
        _json({"version": 1, "agent": agent, "hooks": shown}),
        named_scripts(scan, [(h.command, root / h.cwd, h.env) for h in hooks if not h.handler]),
        " ".join(digest(canonical_json(record)) for record in records),
        sticky=True,
        summary="; ".join(f"{record['event']}: {record['command']}" for record in shown),
    )


def approved_hooks(
    definition: Definition, root: Path, present: Iterable[Hook]
) -> tuple[str, list[tuple[Hook, bool]]]:
    """The agent and each hook of a definition, with whether it is whole.

    A secret is never stored, so a hook that held one is whole only while it is still in its file.
    """
    stored = json.loads(definition.text)
    known = {digest(canonical_json(_record(hook))): hook for hook in present}
    hooks = []
    for record, key in zip(stored["hooks"], definition.fingerprint.split(), strict=True):
        whole = key in known or digest(canonical_json(record)) == key
        hooks.append((known.get(key) or Hook(root / definition.name, **record), whole))
    return stored["agent"], hooks


def _record(hook: Hook) -> dict[str, Any]:
    return {key: value for key, value in attrs.asdict(hook).items() if value and key != "path"}


def _masked(command: str) -> str:
    """The command with secrets masked, unless masking would hide shell syntax."""
    masked = redact(command)
    return masked if _SHELL_SYNTAX.findall(masked) == _SHELL_SYNTAX.findall(command) else command
