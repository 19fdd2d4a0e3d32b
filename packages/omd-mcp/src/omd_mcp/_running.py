"""An approved server in one session: started when needed, restarted within a bound."""

from __future__ import annotations

import shlex
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from omd_core import Call, OmdError, Session, Tool, ToolResult
from omd_core.contracts.mcp import McpServer

from ._catalog import tool_name
from ._launch import resolve, variables
from ._settings import settings
from ._store import Store, ToolDefinition

if TYPE_CHECKING:
    from ._link import Link

MAX_RESTARTS = 3
RESTART_WINDOW_SECONDS = 600


class Running:
    """``current()`` gives the approved definition, or raises if it has changed.

    ``allowed()`` says whether the approval still stands.
    """

    def __init__(
        self,
        session: Session,
        name: str,
        fingerprint: str,
        current: Callable[[], McpServer],
        allowed: Callable[[], bool],
    ) -> None:
        self.name, self.fingerprint, self.allowed = name, fingerprint, allowed
        self.tools: dict[str, ToolDefinition] = {}
        self.usable: list[str] = []
        self._session, self._current = session, current
        self._store = session.app.shared(Store)
        self._link: Link | None = None
        self._starts: list[float] = []
        self._added: set[str] = set()
        self.stopped = False
        self._lock = threading.RLock()

    @property
    def status(self) -> str:
        return "allowed" if self._link is None else "active" if self._link.alive else "crashed"

    def tool(self, name: str, known: ToolDefinition | None) -> Tool:
        """With no definition yet, the server checks the name and arguments once it has started."""
        self._added.add(name)
        return Tool(
            name,
            f"From the MCP server {self.name}.",
            lambda: partial(self._call, name),
            schema=known.schema if known else {"type": "object"},
            description=known.description if known else "",
        )

    def start(self, cancelled: threading.Event | None = None, *, afresh: bool = False) -> Link:
        """The live connection, with its tool list up to date."""
        with self._lock:
            if afresh:
                self._starts.clear()
            if self._link is None or not self._link.alive:
                self._link = self._connect()
                self._link.stale = True
            if self.stopped:  # stop() takes no lock, so that it can end a start that hangs.
                self._link.close()
                raise self._link.failure()
            if self._link.stale:
                self._adopt(self._link, self._link.tools(cancelled))
            return self._link

    def _connect(self) -> Link:
        from ._link import Link

        if self.stopped:
            raise OmdError(f"The MCP server {self.name} was stopped.")
        now = time.monotonic()
        self._starts = [at for at in self._starts if now - at < RESTART_WINDOW_SECONDS]
        if len(self._starts) > MAX_RESTARTS:
            raise OmdError(
                f"The MCP server {self.name} was restarted {MAX_RESTARTS} times and stopped again. "
                "To try once more, use mcp_control with prepare_activate."
            )
        launch = resolve(self._session, self._current())
        self._starts.append(now)
        return Link(self._session, launch, self._relist, self._report_loss)

    def _relist(self) -> None:
        with self._lock, suppress(OmdError):  # It stays stale, and the next call says why.
            if self.status == "active":
                self.start()

    def _report_loss(self) -> None:
        self._session.notify(f"The MCP server {self.name} stopped unexpectedly.")

    def _adopt(self, link: Link, listed: list[ToolDefinition]) -> None:
        store, before = self._store, self.tools
        store.remember(self.fingerprint, variables(link.launch.server), listed)
        changed = {tool.name for tool in store.changed(self.fingerprint, listed)}
        store.pin(self.fingerprint, [tool for tool in listed if tool.name not in changed])
        self.tools = {tool_name(self.name, tool.name): tool for tool in listed}
        self.publish()
        fresh = [name for name, tool in self.tools.items() if before.get(name) != tool]
        if withheld := [name for name in fresh if name not in self.usable]:
            self._session.notify(
                f"{self.name} changed tools after you approved it, so they are withheld: "
                f"{', '.join(withheld)}. To see how, run: omd mcp allow {shlex.quote(self.name)}"
            )
        if any(tool.name in before for tool in self._session.tools.offered()):
            self.offer([name for name in fresh if name not in before])

    def offer(self, names: list[str]) -> bool:
        """A large server's tools stay on demand."""
        small = len(self.usable) <= settings(self._session.app).offer_up_to
        if small:
            self._session.tools.offer(*names)
        return small

    def publish(self) -> None:
        """Make the session's tools those that are listed and pinned."""
        with self._lock:
            changed = {t.name for t in self._store.changed(self.fingerprint, self.tools.values())}
            self.usable = [name for name, tool in self.tools.items() if tool.name not in changed]
            if gone := self._added.difference(self.usable):
                self._added -= gone
                self._session.tools.remove(*gone)
            self._session.tools.add(*(self.tool(name, self.tools[name]) for name in self.usable))

    def _call(self, name: str, arguments: Mapping[str, Any], call: Call) -> ToolResult:
        if not self.allowed():
            self.withdraw()
            raise OmdError(f"The user withdrew their approval of the MCP server {self.name}.")
        from ._link import Expired

        try:
            return self._call_once(name, arguments, call)
        except Expired:
            return self._call_once(name, arguments, call)

    def _call_once(self, name: str, arguments: Mapping[str, Any], call: Call) -> ToolResult:
        link = self.start(call.cancelled)
        if (tool := self.tools.get(name)) is None:
            raise OmdError(f"{self.name} has no tool {name}. It has: {', '.join(self.usable[:40])}")
        if not self._store.is_pinned(self.fingerprint, tool):
            raise OmdError(
                f"{name} has changed since the user approved it, so it is withheld. To show them "
                f"the change, use mcp_control with prepare_activate for {self.name}."
            )
        result = link.call(tool.name, arguments, call.cancelled)
        self._relist()  # So that the next step has any tools that this call brought.
        return result

    def stop(self) -> None:
        self.stopped = True
        if self._link is not None:
            self._link.close()

    def withdraw(self) -> None:
        """Stop it and take its tools away."""
        self.stop()
        with self._lock:
            self._session.tools.remove(*self._added)
