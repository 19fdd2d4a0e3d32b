"""The SDK's stream pair over a process whose whole tree ends with the connection."""

import os
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from omd_core import OmdError
from omd_sandbox import Process, spawn

from ._launch import Launch
from ._lines import Lines, read_some

_GRACE_SECONDS = 1
_KEPT_OUTPUT = 16 << 10


class _Messages:
    """Both halves of the pair. The SDK's own would start the process itself."""

    def __init__(self, lines: Lines, output: bytearray, ended: Callable[[], None]) -> None:
        self._lines, self._output, self._ended = lines, output, ended

    async def send(self, item: SessionMessage) -> None:
        text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
        await self._lines.write(text + "\n")
        try:
            await self._lines.flush()
        except OSError as error:
            raise anyio.BrokenResourceError from error

    async def __anext__(self) -> SessionMessage:
        try:
            async for line in self._lines:
                try:
                    message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                except ValueError:  # Many servers print a banner.
                    _keep(self._output, f"{line}\n".encode())
                else:
                    return SessionMessage(message)
        except OmdError as error:
            _keep(self._output, str(error).encode())
        self._ended()
        raise StopAsyncIteration

    def __aiter__(self) -> Self:
        return self

    async def aclose(self) -> None:
        """The pipes close with the process."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


@asynccontextmanager
async def stdio(
    launch: Launch, output: bytearray, ended: Callable[[], None]
) -> AsyncIterator[tuple[Any, Any]]:
    """``output`` receives the end of what the server printed; ``ended`` is told when it goes."""
    pipe = subprocess.PIPE
    process = spawn(
        launch.argv, None, env=launch.env, cwd=launch.cwd, stdin=pipe, stdout=pipe, stderr=pipe
    )
    assert process.stdin and process.stdout and process.stderr
    lines = Lines(process.stdout.fileno(), process.stdin.fileno())
    messages = _Messages(lines, output, ended)
    with process.stdout, process.stderr:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_collect, process.stderr.fileno(), output)
                yield messages, messages
                tasks.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                process.stdin.close()
                await anyio.to_thread.run_sync(_stop, process)
                with anyio.move_on_after(0.1):
                    await _collect(process.stderr.fileno(), output)


def _stop(process: Process) -> None:
    # A closed input is the protocol's request to exit, and all that reaches `docker run`'s child.
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    process.stop()


async def _collect(fd: int, output: bytearray) -> None:
    os.set_blocking(fd, False)
    while chunk := await read_some(fd):
        _keep(output, chunk)


def _keep(output: bytearray, chunk: bytes) -> None:
    output += chunk
    del output[:-_KEPT_OUTPUT]
