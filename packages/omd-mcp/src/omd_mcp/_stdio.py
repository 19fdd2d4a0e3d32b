"""A server process whose whole tree ends with the connection."""

import itertools
import os
import subprocess
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import IO, Any

import anyio
from mcp import MCPError, types

from omd_sandbox import Process, spawn

from ._channel import BUFFER_BYTES, MAX_MESSAGE_BYTES, Channel
from ._launch import Launch

_GRACE_SECONDS = 1
_KEPT_OUTPUT = 16 << 10


class Stdio:
    """``output`` is the end of what the server printed outside the protocol."""

    def __init__(self, launch: Launch, changed: Callable[[], None], ended: Callable[[], None]):
        self.output = bytearray()
        self._launch, self._changed, self._ended = launch, changed, ended
        self._numbers = itertools.count()
        self._calls: dict[str, Future[dict[str, Any]]] = {}

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[tuple[Channel, Channel]]:
        launch, pipe = self._launch, subprocess.PIPE
        process = spawn(
            launch.argv,
            None,
            env=launch.env,
            cwd=launch.cwd,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=BUFFER_BYTES,
        )
        assert process.stdin and process.stdout
        collector = threading.Thread(target=self._collect, args=(process.stderr,), daemon=True)
        collector.start()
        self._channel = Channel(
            process.stdout, process.stdin, lambda _, line: self._keep(line), self._take, self._ended
        )
        try:
            yield self._channel, self._channel
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self._stop, process, collector)

    @contextmanager
    def call(self, name: str, arguments: Mapping[str, Any]) -> Iterator[Future[dict[str, Any]]]:
        """``tools/call`` after a handshake. The event loop would cost more than all the rest."""
        key = f"omd-{next(self._numbers)}"
        reply = self._calls[key] = Future()
        params = {"name": name, "arguments": dict(arguments)}
        self._channel.post(id=key, method="tools/call", params=params)
        try:
            yield reply
        finally:
            if self._calls.pop(key, None):
                self._channel.post(method="notifications/cancelled", params={"requestId": key})

    def _take(self, _: Channel, message: dict[str, Any]) -> bool:
        if message.get("method") == "notifications/tools/list_changed":
            self._changed()  # Here, so that it is known before the reply that follows it.
            return True
        if "method" in message or not (reply := self._calls.pop(str(message.get("id")), None)):
            return False
        reply.set_result(message)
        return True

    def _stop(self, process: Process, collector: threading.Thread) -> None:
        # A closed input is the protocol's request to exit, and all that reaches a container.
        self._channel.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        process.stop()
        collector.join(_GRACE_SECONDS)
        if self._channel.too_long:
            self._keep(f"\nIt sent a message of more than {MAX_MESSAGE_BYTES >> 20} MiB.".encode())

    def _collect(self, file: IO[bytes]) -> None:
        with file:
            while chunk := os.read(file.fileno(), _KEPT_OUTPUT):
                self._keep(chunk)

    def _keep(self, chunk: bytes) -> None:
        self.output += chunk
        del self.output[:-_KEPT_OUTPUT]


def call_result(reply: Mapping[str, Any]) -> types.CallToolResult:
    if reply.get("error"):
        raise MCPError.from_error_data(types.ErrorData.model_validate(reply["error"]))
    return types.CallToolResult.model_validate(reply.get("result"), by_name=False)
