"""MCP definitions, and the ``mcp`` service that starts them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal, Protocol

import attrs

from .._records import ServiceKey

if TYPE_CHECKING:
    from .._session import Session

Lookup = Callable[[str, str | None], str]
"""``lookup(variable, default)`` gives a variable's value; with no default it must be set."""


def literal(text: str, lookup: Lookup) -> str:
    """The dialect with no variables."""
    return text


@attrs.frozen
class McpServer:
    """An inert definition. Strings are as their source wrote them, and may hold secrets.

    ``expand(text, lookup)`` applies the source's variable dialect at activation; with a
    recording ``lookup`` it tells which variables would be read. ``dialect`` names it for the
    digest. ``pass_env`` names variables handed on unchanged; ``env_headers`` maps a header to
    a variable. ``pinned`` is a digest of the workspace files the definition names. Of two
    with one name, the lower ``rank`` wins. ``problem`` says why it cannot be started.
    """

    name: str
    source: str
    transport: Literal["stdio", "http", "sse", "http-or-sse"] = "stdio"
    command: str = ""
    args: tuple[str, ...] = attrs.field(default=(), repr=False)
    cwd: str = ""
    env: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    pass_env: tuple[str, ...] = ()
    env_file: str = ""
    url: str = attrs.field(default="", repr=False)
    headers: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    env_headers: Mapping[str, str] = attrs.field(factory=dict)
    bearer_token_env: str = ""
    oauth: Mapping[str, object] | None = attrs.field(default=None, repr=False)
    include_tools: tuple[str, ...] | None = None
    exclude_tools: tuple[str, ...] = ()
    startup_seconds: float | None = None
    call_seconds: float | None = None
    summary: str = ""
    scope: Literal["user", "project"] = "user"
    rank: int = 400
    pinned: str = ""
    problem: str = ""
    dialect: str = "literal"
    expand: Callable[[str, Lookup], str] = attrs.field(default=literal, eq=False, repr=False)


class McpService(Protocol):
    def allow_always(self, session: Session, server: McpServer) -> list[str]:
        """Start the server once, pin its tools and grant it. Returns the tools' names.

        Only for a command that the user typed to connect this very server.
        """

    def forget(self, session: Session, server: McpServer) -> None:
        """Withdraw that grant."""

    def probe(self, session: Session, server: McpServer) -> list[str]:
        """Start a granted server, return its tools' names and stop it."""


MCP = ServiceKey[McpService]("mcp", "omd-mcp")
