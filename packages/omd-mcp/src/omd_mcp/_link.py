"""One connection to a server, driven by the SDK on a background loop and used from threads."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, contextmanager
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from omd_core import OmdError, Session, ToolResult

from ._content import tool_definition, tool_result
from ._launch import Launch
from ._stdio import Stdio, call_result
from ._store import ToolDefinition

T = TypeVar("T")
MAX_TOOLS = 10_000
SIGN_IN_SECONDS = 300
# The handshake comes first: older servers hang or exit on the newer revision's probe.
_ATTEMPTS = {
    "stdio": [("stdio", "legacy"), ("stdio", "auto")],
    "http": [("http", "legacy"), ("http", "auto")],
    "sse": [("sse", "legacy")],
    "http-or-sse": [("http", "legacy"), ("http", "auto"), ("sse", "legacy")],
}


class Lost(OmdError):
    """The connection is gone."""


class Expired(Lost):
    """The server forgot the session, and so did not run the request."""


def event_loop(_: object) -> asyncio.AbstractEventLoop:
    """The one loop of an app, for its servers and for ``omd mcp serve``."""
    # The SDK's log lines can quote addresses and headers.
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    logging.getLogger("mcp").propagate = False
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="omd-mcp", daemon=True).start()
    return loop


class Link:
    """``changed`` and ``lost`` are called on threads of their own."""

    def __init__(
        self,
        session: Session,
        launch: Launch,
        changed: Callable[[], object] = lambda: None,
        lost: Callable[[], object] = lambda: None,
    ) -> None:
        self.launch, self.stale = launch, False
        self._session, self._changed, self._lost = session, changed, lost
        self._loop = session.app.shared(event_loop)
        self._stdio, self._direct = Stdio(launch, self._mark_stale, self._cancel), False
        self._client: Future[Client] = Future()
        self._ended: Future[None] = Future()
        self._scope: anyio.CancelScope | None = None
        self._closing, self._cause = False, "it closed the connection"
        self._life = asyncio.run_coroutine_threadsafe(self._live(), self._loop)

    @property
    def alive(self) -> bool:
        return not self._ended.done()

    def tools(self, cancelled: threading.Event | None = None) -> list[ToolDefinition]:
        """Wait until it is connected, and list every page."""
        self.stale = False
        try:
            client = self._wait(self._client, cancelled)
            with self._explained():
                listed = self._ask(self._list(client), self.launch.startup_seconds, cancelled)
        except OmdError:
            self.stale = True
            raise
        server = self.launch.server
        return [
            tool_definition(tool, self.launch.secrets)
            for name, tool in listed.items()
            if name not in server.exclude_tools
            and (server.include_tools is None or name in server.include_tools)
        ]

    def call(
        self, name: str, arguments: Mapping[str, Any], cancelled: threading.Event
    ) -> ToolResult:
        client, seconds = self._wait(self._client, cancelled), self.launch.call_seconds
        with self._explained():
            if self._direct:
                with self._stdio.call(name, arguments) as reply:
                    result = call_result(self._wait(reply, cancelled, seconds))
            else:
                result = self._ask(client.call_tool(name, dict(arguments)), seconds, cancelled)
        return tool_result(result, self.launch.secrets)

    def close(self) -> None:
        """Returns once the process tree has ended."""
        self._closing = True
        self._loop.call_soon_threadsafe(self._cancel)
        wait([self._life], timeout=15)

    def failure(self) -> Lost:
        wait([self._life], timeout=15)  # Its last words arrive as it is stopped.
        name, hide = self.launch.server.name, self.launch.secrets.hide
        if self._closing:
            return Lost(f"The MCP server {name} was stopped.")
        what = "stopped" if self._client.done() else "did not start"
        output = hide(self._stdio.output.decode(errors="replace")).strip()[-1000:]
        said = f" Its last output:\n{output}" if output else ""
        return Lost(f"The MCP server {name} {what}: {hide(self._cause)}.{said}")

    def _ask(
        self, request: Coroutine[Any, Any, T], seconds: float, cancelled: threading.Event | None
    ) -> T:
        future = asyncio.run_coroutine_threadsafe(request, self._loop)
        try:
            return self._wait(future, cancelled, seconds)
        finally:
            future.cancel()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self._loop.call_soon_threadsafe(self._cancel)
            expired = isinstance(error, SessionNotFoundError)
            raise (Expired if expired else Lost)(str(self.failure())) from None
        except OmdError:
            raise
        except Exception as error:
            text = self.launch.secrets.hide(_describe(error))
            raise OmdError(f"The MCP server {self.launch.server.name} failed: {text}") from None

    def _wait(
        self, future: Future[T], cancelled: threading.Event | None, seconds: float = math.inf
    ) -> T:
        deadline = time.monotonic() + seconds
        while True:
            try:
                return future.result(0.05)
            except TimeoutError:
                if future.done():
                    return future.result()
            if not self.alive:
                raise self.failure()
            if cancelled is not None and cancelled.is_set():
                raise OmdError("The call was cancelled.")
            if time.monotonic() > deadline:
                name = self.launch.server.name
                raise OmdError(f"The MCP server {name} did not answer in {seconds:g} s.")

    async def _list(self, client: Client) -> dict[str, types.Tool]:
        tools: dict[str, types.Tool] = {}
        if client.server_capabilities.tools is None:
            return tools
        cursor = None
        for _ in range(MAX_TOOLS):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools}
            if len(tools) > MAX_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return tools
        raise OmdError(f"{self.launch.server.name} lists more than {MAX_TOOLS:,} tools or pages.")

    def _cancel(self) -> None:
        if self._scope is not None:
            self._scope.cancel()

    async def _live(self) -> None:
        try:
            with anyio.move_on_after(self.launch.startup_seconds) as self._scope:
                if not self._closing:
                    await self._connect()
            if anyio.current_time() >= self._scope.deadline:
                self._cause = f"it did not answer in {self.launch.startup_seconds:g} s"
        except Exception as error:
            self._cause = _describe(error)
        finally:
            self._ended.set_result(None)
            if self._client.done() and not self._closing:
                threading.Thread(target=self._lost, daemon=True).start()

    async def _connect(self) -> None:
        *earlier, last = _ATTEMPTS[self.launch.server.transport]
        for attempt in earlier:
            try:
                return await self._hold(*attempt)
            except Exception as error:
                cause = _innermost(error)
                gone = isinstance(cause, ConnectionClosedError)
                if self._client.done() or gone or not isinstance(cause, MCPError):
                    raise
        return await self._hold(*last)

    async def _hold(self, transport: str, mode: str) -> None:
        client = Client(
            self._transport(transport),
            mode=mode,
            message_handler=self._on_message,
            client_info=types.Implementation(name="oh-my-dsh", version=version("omd-mcp")),
            validate_tool_results=False,
            cache=None,
        )
        async with client, AsyncExitStack() as stack:
            tools, changes = client.server_capabilities.tools, None
            if client.protocol_version in MODERN_PROTOCOL_VERSIONS and tools and tools.list_changed:
                changes = await stack.enter_async_context(client.listen(tools_list_changed=True))
            assert self._scope is not None
            self._scope.deadline = math.inf
            self._direct = (transport, mode) == ("stdio", "legacy")
            self._client.set_result(client)
            if changes is not None:
                async for _ in changes:
                    self._mark_stale()
            await anyio.sleep_forever()

    def _transport(self, kind: str) -> Any:
        if kind == "stdio":
            return self._stdio.connect()
        from ._http import http

        return http(self._session.app, self.launch, self._sign_in, sse=kind == "sse")

    def _sign_in(self, address: str) -> None:
        assert self._scope is not None
        self._scope.deadline += SIGN_IN_SECONDS
        self._session.notify(f"Sign in to {self.launch.server.name} in your browser: {address}")

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._mark_stale()

    def _mark_stale(self) -> None:
        if not self.stale:
            self.stale = True
            threading.Thread(target=self._changed, daemon=True).start()


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _describe(error: BaseException) -> str:
    cause = _innermost(error)
    plain = isinstance(cause, OmdError | MCPError)
    return str(cause) if plain else f"{type(cause).__name__}: {cause}"
