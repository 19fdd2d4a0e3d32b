"""Requests to a plugin's process, one at a time. It may hang, flood or die."""

import time
from contextlib import suppress
from threading import Event

from omd_core import OmdError
from omd_sandbox import Process
from omd_sandbox.framing import Channel
from omd_sandbox.replies import Message, Replies, Tail

NOT_A_RESULT = "It sent something that is not a result, or is over pluginforge.output_kb."
_KEPT_OF_STDERR = 1000


class Broken(OmdError):
    """The process can no longer be used."""


class Pipe:
    def __init__(self, process: Process, limit: int) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.process, self._errors, self._replies = process, Tail(process.stderr), Replies()
        self._awaited: list[int] = []
        self._channel = Channel(process.stdout, process.stdin, self._received, self._ended, limit)

    def exchange(self, message: Message, deadline: float, cancelled: Event) -> Message:
        """Send one message and return the next, or raise ``TimeoutError`` or ``Broken``."""
        number, reply = self._replies.expect()
        self._awaited.append(number)
        self._channel.send(message)
        while (left := deadline - time.monotonic()) > 0:
            if cancelled.is_set():
                raise Broken("The call was cancelled.")
            with suppress(TimeoutError):
                return reply.result(min(left, 0.1))
        raise TimeoutError

    def _received(self, message: Message) -> None:
        # A message that nobody asked for raises here, which ends the channel.
        self._replies.deliver(self._awaited.pop(), message)

    def _ended(self, error: Exception | None) -> None:
        if error:
            self.process.kill()
            self._replies.end(Broken(NOT_A_RESULT))
        else:
            said, code = self._errors.text()[-_KEPT_OF_STDERR:], self.process.stop()
            self._replies.end(Broken(f"It crashed (exit code {code}). {said}".strip()))
