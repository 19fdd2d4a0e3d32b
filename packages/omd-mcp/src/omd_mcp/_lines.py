"""Lines over a pair of file descriptors, with no thread in between."""

import os
from typing import Self

import anyio

from omd_core import OmdError

MAX_MESSAGE_BYTES = 64 << 20


async def read_some(fd: int) -> bytes:
    """Nothing means the end. ``fd`` must be non-blocking."""
    try:
        chunk = os.read(fd, 1 << 16)
    except BlockingIOError:
        await anyio.wait_readable(fd)
        return os.read(fd, 1 << 16)
    await anyio.lowlevel.checkpoint()  # A peer that never pauses must not starve the others.
    return chunk


class Lines:
    """The part of an asynchronous text file that the SDK's stdio transport uses."""

    def __init__(self, reading: int, writing: int) -> None:
        self._reading, self._writing = reading, writing
        self._incoming, self._outgoing = bytearray(), bytearray()
        self._writer = anyio.Lock(fast_acquire=True)
        os.set_blocking(reading, False)
        os.set_blocking(writing, False)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        searched = 0
        while (end := self._incoming.find(b"\n", searched)) < 0:
            if (searched := len(self._incoming)) > MAX_MESSAGE_BYTES:
                raise OmdError(f"A message is longer than {MAX_MESSAGE_BYTES >> 20} MiB.")
            if not (chunk := await read_some(self._reading)):
                raise StopAsyncIteration
            self._incoming += chunk
        line = self._incoming[:end].decode(errors="replace")
        del self._incoming[: end + 1]
        return line

    async def write(self, text: str) -> None:
        self._outgoing += text.encode()

    async def flush(self) -> None:
        """What a cancelled flush leaves goes out with the next, so no line is ever cut."""
        async with self._writer:
            while self._outgoing:
                try:
                    del self._outgoing[: os.write(self._writing, self._outgoing)]
                except BlockingIOError:
                    await anyio.wait_writable(self._writing)
