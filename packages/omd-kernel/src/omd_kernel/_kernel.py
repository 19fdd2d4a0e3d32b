"""One kernel process.

A cell can write anything to the channel, so no message is trusted. All that one can do is end
the cell, or ask for a guarded tool call while the cell runs.
"""

import os
import queue
import signal
import socket
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from omd_core import Call, OmdError, ToolResult
from omd_sandbox import Policy, spawn
from omd_sandbox.framing import Channel

from ._output import Output

MAX_WAITING_CALLS = 10_000
_INTERRUPTS, _INTERRUPT_SECONDS = 2, 1.0
_NEEDS = "It needs Python 3.8 or Node 20, or newer."
_NO_CELL = ToolResult("Tools can be called only while a cell runs.", is_error=True)

Message = dict[str, Any]


class Kernel:
    def __init__(
        self,
        argv: Sequence[Path],
        policy: Policy | None,
        env: Mapping[str, str],
        cwd: Path,
        *,
        interruptible: bool,
    ) -> None:
        self.policy, self._program, self._interruptible = policy, argv[0], interruptible
        self._why_ended = ""
        self._cell = 0
        self._running = self._started = False
        self._inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        # A socket pair has no address, and unlike a pipe it cannot be reopened through /proc.
        ours, theirs = socket.socketpair()
        reading, writing = os.pipe()
        self._output = Output(reading)
        with ours, theirs, open(writing, "wb") as printed:
            self._process = spawn(
                [*argv, str(theirs.fileno())],
                policy,
                env=env,
                cwd=cwd,
                stdout=printed,
                stderr=printed,
                pass_fds=[theirs.fileno()],
            )
            streams = ours.makefile("rb"), ours.makefile("wb")
        self._channel = Channel(*streams, self._received, self._ended)

    @property
    def alive(self) -> bool:
        return not self._why_ended and self._process.poll() is None

    def stop(self, why: str = "", grace: float = 0) -> str:
        """End the whole tree, and say why the kernel ended. ``grace`` lets it flush its files."""
        self._why_ended = self._why_ended or why
        self._channel.send({"msg_type": "shutdown_request", "content": {}})
        deadline = time.monotonic() + grace
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.002)
        code = self._process.stop(grace=0)
        self._why_ended = self._why_ended or f"it exited with status {code}"
        return self._why_ended

    def execute(self, code: str, call: Call, seconds: float) -> ToolResult:
        self._cell += 1
        self._running, note = True, ""
        try:
            self._send("execute_request", self._cell, code=code)
            reply = self._serve(call, seconds)
            if reply is None and self.alive:
                note = "Cancelled" if call.cancelled.is_set() else f"Timed out after {seconds:g} s"
                reply = self._interrupt()
        finally:
            self._running = False
        if reply is None and not self._started and not note:
            ending = f"{self._program} did not start the kernel: {self.stop()}. {_NEEDS}"
        elif reply is None:
            ending = f"The kernel and its variables are gone: {self.stop()}."
        else:
            ending = note and "The variables are kept."
        shown = self._output.take()
        shown.add_line(str(reply.get("text", "")) if reply else "")
        shown.add_line(ending and f"[{note and note + '. '}{ending}]")
        # A lone surrogate cannot be encoded for the model.
        text = str(shown).encode(errors="backslashreplace").decode().rstrip("\n")
        return ToolResult(text, is_error=bool(note) or not reply or reply.get("status") != "ok")

    def _serve(self, call: Call | None, seconds: float) -> Message | None:
        """The cell's reply, unless time runs out, the user cancels or the kernel ends."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and not (call and call.cancelled.is_set()):
            try:
                message = self._inbox.get(timeout=min(left, 0.05))
            except queue.Empty:
                continue
            if message is None:
                self.stop(grace=1)
                break
            if message["msg_type"] == "tool_request":
                allowed = call if self.alive else None
                self._answer(message, _call_tool(allowed, message) if allowed else _NO_CELL)
            elif message.get("msg_id") == self._cell:
                return dict(message["content"])
        return None

    def _interrupt(self) -> Message | None:
        if not self._interruptible:
            self.stop("nothing else stops a cell in this language")
            return None
        # Before the worker has started, the signal would end it.
        for _ in range(_INTERRUPTS):
            if self._started:
                self._process.send_signal(signal.SIGINT)
            if (reply := self._serve(None, _INTERRUPT_SECONDS)) is not None or not self.alive:
                return reply
        self.stop("it did not answer the interrupt")
        return None

    def _received(self, message: Message) -> None:
        kind = message.get("msg_type")
        if kind not in ("status", "execute_reply", "tool_request") or not isinstance(
            message.get("content"), dict
        ):
            raise OmdError("a message of an unknown form")
        if self._inbox.qsize() >= MAX_WAITING_CALLS:
            raise OmdError(f"more than {MAX_WAITING_CALLS:,} tool calls at once")
        if kind == "status":
            self._started = True
        elif self._running:
            self._inbox.put(message)
        elif kind == "tool_request":
            self._answer(message, _NO_CELL)

    def _ended(self, error: Exception | None) -> None:
        if isinstance(error, OmdError):
            self.stop(f"its channel failed ({error})")
        self._inbox.put(None)

    def _answer(self, request: Message, result: ToolResult) -> None:
        value = result.text if result.is_error or result.data is None else result.data
        status = "error" if result.is_error else "ok"
        self._send("tool_reply", request.get("msg_id"), status=status, value=value)

    def _send(self, kind: str, id: object, **content: object) -> None:
        self._channel.send({"msg_type": kind, "msg_id": id, "content": content})


def _call_tool(call: Call, request: Message) -> ToolResult:
    name, arguments = request["content"].get("name"), request["content"].get("arguments")
    try:
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise OmdError("tool() takes a tool's name and an object of arguments.")
        if name == "kernel":
            raise OmdError("A cell cannot call the kernel tool: it would wait for itself.")
        return call.session.host.call_tool(call, name, arguments)
    except OmdError as error:
        return ToolResult(str(error), is_error=True)
