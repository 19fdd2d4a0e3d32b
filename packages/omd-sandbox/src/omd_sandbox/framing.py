"""JSON behind a ``Content-Length`` header, as language servers and debug adapters speak it."""

import json
import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, Any

from omd_core import OmdError

MAX_MESSAGE_BYTES = 128 << 20
_MAX_HEADER_BYTES = 8192


class FramingError(OmdError):
    """The peer sent something that is not a framed JSON object."""


def encode_message(message: Mapping[str, Any]) -> bytes:
    body = json.dumps(message, separators=(",", ":")).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def read_message(stream: IO[bytes], limit: int = MAX_MESSAGE_BYTES) -> dict[str, Any] | None:
    """The next message of a buffered stream, or ``None`` once the stream has ended."""
    length, room = None, _MAX_HEADER_BYTES
    while (line := stream.readline(room)).strip() or length is None:
        if not (room := room - len(line)):
            raise FramingError(f"No Content-Length header ended within {_MAX_HEADER_BYTES} bytes.")
        if not line.endswith(b"\n"):
            return None
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length":
            digits = value.strip()
            if not digits.isdigit() or len(digits) > 12 or int(digits) > limit:
                raise FramingError(f"Content-Length is not a size up to {limit} bytes.")
            length = int(digits)
    if len(body := stream.read(length)) < length:
        return None
    try:
        message = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise FramingError(f"A message is not JSON: {error}") from None
    if not isinstance(message, dict):
        raise FramingError("A message is not a JSON object.")
    return message


class Channel:
    """Messages both ways over two buffered streams, which it closes. ``send`` never blocks.

    ``received`` gets each message in order on the channel's thread. ``ended`` is called once,
    with the error that stopped the reading, or ``None`` when the peer closed its side. A message
    of more than ``limit`` bytes is such an error.
    """

    def __init__(
        self,
        reader: IO[bytes],
        writer: IO[bytes],
        received: Callable[[dict[str, Any]], None],
        ended: Callable[[Exception | None], None],
        limit: int = MAX_MESSAGE_BYTES,
    ) -> None:
        self._limit = limit
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._write, args=(writer,), daemon=True).start()
        threading.Thread(target=self._read, args=(reader, received, ended), daemon=True).start()

    def send(self, message: Mapping[str, Any]) -> None:
        self._outbox.put(encode_message(message))

    def close(self) -> None:
        """Close the sending side once what is queued has gone."""
        self._outbox.put(None)

    def _write(self, writer: IO[bytes]) -> None:
        # A peer that has gone shows on the reading side.
        with suppress(OSError, ValueError), writer:
            while data := self._outbox.get():
                writer.write(data)
                writer.flush()

    def _read(
        self,
        reader: IO[bytes],
        received: Callable[[dict[str, Any]], None],
        ended: Callable[[Exception | None], None],
    ) -> None:
        failure = None
        try:
            with reader:
                while (message := read_message(reader, self._limit)) is not None:
                    received(message)
        except Exception as error:
            failure = error
        self.close()
        ended(failure)
