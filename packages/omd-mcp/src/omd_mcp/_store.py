"""What is remembered about servers: their last tool list, and the definitions approved."""

import hmac
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import attrs

from omd_contracts.files import file_digest
from omd_contracts.mcp import McpServer
from omd_core import App, Workspace, canonical_json, digest, inside, unstructure

from ._launch import code_files, env_file
from ._schemas import PortableSchema

_TABLES = [
    [
        "CREATE TABLE mcp_key (key BLOB NOT NULL)",
        "INSERT INTO mcp_key VALUES (randomblob(32))",
        """CREATE TABLE mcp_listings (number INTEGER PRIMARY KEY AUTOINCREMENT,
           server TEXT UNIQUE NOT NULL, variables TEXT NOT NULL, seal TEXT NOT NULL,
           tools TEXT NOT NULL)""",
        """CREATE TABLE mcp_pins (server TEXT, tool TEXT, digest TEXT, definition TEXT NOT NULL,
           PRIMARY KEY (server, tool, digest))""",
    ],
    ["CREATE TABLE mcp_revocations (name TEXT PRIMARY KEY, times INTEGER NOT NULL)"],
]
_ONLY_DESCRIPTIVE = frozenset({"source", "summary", "rank", "problem", "expand"})
_SUMMARY_LENGTH = 1000


@attrs.frozen
class ToolDefinition:
    """Something that a server offers, already without secrets.

    A ``reader`` is the tool through which OMD reads the server's resources. ``hints`` are
    the fields of ``Tool`` that say what a call can do.
    """

    name: str
    description: str
    schema: dict[str, Any]
    digest: str
    kind: Literal["tool", "reader", "prompt", "instructions"] = "tool"
    hints: dict[str, bool] = attrs.field(factory=dict)

    @classmethod
    def of(cls, name: str, description: str, schema: dict[str, Any]) -> "ToolDefinition":
        return cls(name, description, schema, digest(canonical_json([name, description, schema])))

    @property
    def is_tool(self) -> bool:
        return self.kind in ("tool", "reader")

    @cached_property
    def portable(self) -> PortableSchema:
        return PortableSchema(self.schema)

    @property
    def summary(self) -> str:
        return " ".join(self.description[:_SUMMARY_LENGTH].split())


def _digest_if_inside(path: Path, workspace: Workspace) -> str:
    with suppress(OSError, ValueError):
        if (path.is_relative_to(workspace.root) or inside(path, workspace.root)) and path.is_file():
            status = path.stat()
            return _file_digest(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    return ""


@lru_cache(maxsize=256)
def _file_digest(path: Path, _stamp: tuple[int, int, int]) -> str:
    return file_digest(path)


class Store:
    """Stores tool lists and pins by a definition's fingerprint, so an edited one starts anew."""

    def __init__(self, app: App) -> None:
        self._ledger, self._environ = app.ledger, app.environ
        self._ledger.migrate("omd-mcp", _TABLES)

    @cached_property
    def _key(self) -> bytes:
        return bytes(self._ledger.query("SELECT key FROM mcp_key")[0][0])

    def _seal(self, value: object) -> str:
        # Keyed, so that a digest shown to the model cannot be used to guess a short password.
        text = json.dumps(value, sort_keys=True, default=unstructure)
        return hmac.new(self._key, text.encode(), "sha256").hexdigest()

    def fingerprint(self, server: McpServer, workspace: Workspace) -> str:
        """Covers the unexpanded definition and, for a project's, the repository."""
        fields = {
            field.name: value
            for field in attrs.fields(type(server))
            if field.name not in _ONLY_DESCRIPTIVE
            and (value := getattr(server, field.name)) != field.default
        }
        if server.env_file:
            # A variable such as NODE_OPTIONS runs code, and the agent can write the workspace.
            path = env_file(server, self._environ, workspace)
            if content := _digest_if_inside(path, workspace):
                fields["env_file_content"] = content
        if server.scope == "user":  # Trust pins the files of a project's definition.
            paths = code_files(server, self._environ, workspace)
            if code := [found for path in paths if (found := _digest_if_inside(path, workspace))]:
                fields["code"] = code
        return self._seal([fields, str(workspace.repository) if server.scope == "project" else ""])

    def remember(
        self, server: str, variables: Iterable[str], tools: Sequence[ToolDefinition]
    ) -> None:
        names = json.dumps(sorted(variables))
        row = (server, names, self._seal_values(names), json.dumps(unstructure(tools)))
        self._ledger.execute("REPLACE INTO mcp_listings VALUES (NULL, ?, ?, ?, ?)", row)

    def _seal_values(self, names: str) -> str:
        return self._seal([self._environ.get(name) for name in json.loads(names)])

    def listing(self, server: str, *, same_values: bool = False) -> list[ToolDefinition] | None:
        """The last tool list. With ``same_values``, none if a variable has changed since."""
        rows = self._ledger.query("SELECT * FROM mcp_listings WHERE server = ?", (server,))
        if not rows or (same_values and rows[0]["seal"] != self._seal_values(rows[0]["variables"])):
            return None
        return [ToolDefinition(**tool) for tool in json.loads(rows[0]["tools"])]

    def tools(self, server: str, *, same_values: bool = False) -> list[ToolDefinition]:
        return [t for t in self.listing(server, same_values=same_values) or () if t.is_tool]

    def revoke(self, name: str) -> None:
        """Tell every process that earlier approvals of servers with this name are void."""
        sql = """INSERT INTO mcp_revocations VALUES (?, 1)
                 ON CONFLICT (name) DO UPDATE SET times = times + 1"""
        self._ledger.execute(sql, (name,))

    def revocations(self, name: str) -> int:
        rows = self._ledger.query("SELECT times FROM mcp_revocations WHERE name = ?", (name,))
        return int(rows[0][0]) if rows else 0

    def version(self) -> tuple[object, ...]:
        """Changes whenever a listing or a pin does."""
        sql = "SELECT (SELECT max(number) FROM mcp_listings), (SELECT count(*) FROM mcp_pins)"
        return tuple(self._ledger.query(sql)[0])

    def changed(self, server: str, tools: Iterable[ToolDefinition]) -> list[ToolDefinition]:
        """The tools that were pinned, but never with this definition."""
        rows = self._ledger.query("SELECT tool, digest FROM mcp_pins WHERE server = ?", (server,))
        names, digests = {row[0] for row in rows}, {row[1] for row in rows}
        pinnable = (tool for tool in tools if tool.kind != "prompt")
        return [tool for tool in pinnable if tool.name in names and tool.digest not in digests]

    def is_pinned(self, server: str, tool: ToolDefinition) -> bool:
        sql = "SELECT 1 FROM mcp_pins WHERE server = ? AND tool = ? AND digest = ?"
        return bool(self._ledger.query(sql, (server, tool.name, tool.digest)))

    def last_pinned(self, server: str, name: str) -> ToolDefinition:
        sql = "SELECT definition FROM mcp_pins WHERE server = ? AND tool = ? ORDER BY rowid DESC"
        return ToolDefinition(**json.loads(self._ledger.query(sql, (server, name))[0][0]))

    def pin(self, server: str, tools: Iterable[ToolDefinition]) -> None:
        # Only the user runs a prompt, and sees its text in the chat.
        tools = [tool for tool in tools if tool.kind != "prompt"]
        rows = [(server, tool.name, tool.digest, json.dumps(unstructure(tool))) for tool in tools]
        with self._ledger.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO mcp_pins VALUES (?, ?, ?, ?)", rows)

    def unpin(self, server: str, tools: Iterable[ToolDefinition]) -> None:
        rows = [(server, tool.name, tool.digest) for tool in tools]
        with self._ledger.transaction() as db:
            db.executemany("DELETE FROM mcp_pins WHERE server=? AND tool=? AND digest=?", rows)
