"""An approved server in one session: started when needed, restarted within a bound."""

from __future__ import annotations

import shlex
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from omd_contracts.mcp import McpServer
from omd_core import Call, OmdError, Session, Tool, ToolResult

from ._catalog import tool_name
from ._launch import resolve
from ._settings import settings
from ._store import Store, ToolDefinition

if TYPE_CHECKING:
    from ._link import Link

T = TypeVar("T")
WATCH_SECONDS = 0.5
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
        self.listed: list[ToolDefinition] = []
        self.instructions: ToolDefinition | None = None
        self.tools: dict[str, ToolDefinition] = {}
        self.usable: list[str] = []
        self._session, self._current = session, current
        self._store = session.app.shared(Store)
        self._link: Link | None = None
        self._starts: list[float] = []
        self._added: set[str] = set()
        self._stopped = threading.Event()
        self._lock = threading.RLock()

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    @property
    def status(self) -> str:
        return "allowed" if self._link is None else "active" if self._link.alive else "crashed"

    def tool(self, name: str, known: ToolDefinition | None) -> Tool:
        """With no definition yet, the server checks the name and arguments once it has started."""
        self._added.add(name)
        summary, load = f"From the MCP server {self.name}.", lambda: partial(self._call, name)
        if known is None:
            return Tool(
                name,
                summary,
                load,
                schema={"type": "object", "properties": {}},
                origin=(self.name,),
            )
        portable = known.portable
        description = "\n\n".join(filter(None, [known.description, portable.note]))
        fields: dict[str, Any] = {**known.hints, "origin": (self.name, known.name)}
        return Tool(name, summary, load, schema=portable.schema, description=description, **fields)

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
                self._adopt(self._link, self._link.offerings(cancelled))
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
        link = Link(self._session, launch, self._relist, self._report_loss)
        threading.Thread(target=self._watch, args=(link,), daemon=True).start()
        return link

    def _watch(self, link: Link) -> None:
        """Another process can withdraw the approval, and sends no message when it does."""
        while not self._stopped.wait(WATCH_SECONDS) and link.alive:
            with suppress(OmdError):  # The ledger is busy. Each call checks too.
                if not self.allowed():
                    self._session.notify(f"The MCP server {self.name} was revoked and is stopped.")
                    self._session.tell(f"The user withdrew their approval of {self.name}.")
                    self.withdraw()

    def _relist(self) -> None:
        with self._lock, suppress(OmdError):  # It stays stale, and the next call says why.
            if self.status == "active":
                self.start()

    def _report_loss(self) -> None:
        self._session.notify(f"The MCP server {self.name} stopped unexpectedly.")

    def _adopt(self, link: Link, listed: list[ToolDefinition]) -> None:
        store, before, first = self._store, self.tools, not self.listed
        store.remember(self.fingerprint, link.launch.server.variables(), listed)
        changed = {tool.name for tool in store.changed(self.fingerprint, listed)}
        store.pin(self.fingerprint, [tool for tool in listed if tool.name not in changed])
        self.listed = listed
        self.tools = {tool_name(self.name, tool.name): tool for tool in listed if tool.is_tool}
        self.publish()
        fresh = [name for name, tool in self.tools.items() if before.get(name) != tool]
        withheld = [name for name in fresh if name not in self.usable]
        if first:
            withheld += [t.name for t in listed if t.kind == "instructions" and t.name in changed]
        if withheld:
            self._session.notify(
                f"{self.name} changed tools after you approved it, so they are withheld: "
                f"{', '.join(withheld)}. To see how, run: omd mcp allow {shlex.quote(self.name)}"
            )
        if any(tool.name in before for tool in self._session.tools.offered()):
            self.offer([name for name in fresh if name not in before])

    def offer(self, names: list[str]) -> bool:
        """Offer these tools to the model unless the server has too many. Returns whether it did."""
        small = len(self.usable) <= settings(self._session.app).offer_up_to
        if small:
            self._session.tools.offer(*names)
        return small

    def publish(self) -> None:
        """Make the session's tools those that are listed and pinned."""
        with self._lock:
            changed = {t.name for t in self._store.changed(self.fingerprint, self.listed)}
            told = (t for t in self.listed if t.kind == "instructions" and t.name not in changed)
            self.instructions = next(told, None)
            self.usable = [name for name, tool in self.tools.items() if tool.name not in changed]
            if gone := self._added.difference(self.usable):
                self._added -= gone
                self._session.tools.remove(*gone)
            self._session.tools.add(*(self.tool(name, self.tools[name]) for name in self.usable))

    def use(self, request: Callable[[Link], T], call: Call) -> T:
        """Make a request of the server, starting it if need be, while its approval stands."""
        if not self.allowed():
            self.withdraw()
            raise OmdError(f"The user withdrew their approval of the MCP server {self.name}.")
        from ._link import Expired

        try:
            return request(self.start(call.cancelled))
        except Expired:
            return request(self.start(call.cancelled))

    def _call(self, name: str, arguments: Mapping[str, Any], call: Call) -> ToolResult:
        return self.use(partial(self._call_once, name, arguments, call), call)

    def _call_once(
        self, name: str, arguments: Mapping[str, Any], call: Call, link: Link
    ) -> ToolResult:
        from ._requests import call_tool

        if (tool := self.tools.get(name)) is None:
            raise OmdError(f"{self.name} has no tool {name}. It has: {', '.join(self.usable[:40])}")
        if not self._store.is_pinned(self.fingerprint, tool):
            raise OmdError(
                f"{name} has changed since the user approved it, so it is withheld. To show them "
                f"the change, use mcp_control with prepare_activate for {self.name}."
            )
        result, has_links = call_tool(link, tool, arguments, call)
        if has_links:
            readers = [name for name in self.usable if self.tools[name].kind == "reader"]
            for reader in self._session.tools.offer(*readers):
                result = attrs.evolve(result, text=f"{result.text}\nRead a link with {reader}.")
        self._relist()  # So that the next step has any tools that this call brought.
        return result

    def stop(self) -> None:
        self._stopped.set()
        if self._link is not None:
            self._link.close()

    def withdraw(self) -> None:
        """Stop it and take its tools away."""
        self.stop()
        with self._lock:
            added, self._added = self._added, set()
            self._session.tools.remove(*added)
