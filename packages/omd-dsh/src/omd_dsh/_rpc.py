"""JSON-RPC in both directions, one message a line."""

import itertools
import json
import socket
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from omd_core import OmdError, redact

Params = Mapping[str, Any]
_GONE = "The harness has stopped."


class Peer:
    """Requests run on worker threads. Notifications run on the reader, so their order holds."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._ids = itertools.count(1)
        self._waiting: dict[int, Future[Any]] = {}
        self._running: dict[int, threading.Event] = {}
        self._workers = ThreadPoolExecutor(max_workers=512, thread_name_prefix="omd")
        self._closed = False

    def call(self, method: str, params: Params) -> Any:
        key = next(self._ids)
        reply = self._waiting[key] = Future()
        try:
            if self._closed:
                raise OmdError(_GONE)
            self._send({"id": key, "method": method, "params": params})
            return reply.result()
        finally:
            del self._waiting[key]

    def notify(self, method: str, params: Params) -> None:
        self._send({"method": method, "params": params})

    def run(
        self,
        answer: Callable[[str, Params, threading.Event], object],
        notice: Callable[[str, Params], None],
    ) -> None:
        """Serve until the other side closes."""
        with suppress(ConnectionError), self._connection.makefile("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._receive(json.loads(line), answer, notice)
        self._closed = True
        for cancelled in list(self._running.values()):
            cancelled.set()
        for reply in list(self._waiting.values()):
            if not reply.done():
                reply.set_exception(OmdError(_GONE))

    def _receive(
        self,
        message: Params,
        answer: Callable[[str, Params, threading.Event], object],
        notice: Callable[[str, Params], None],
    ) -> None:
        method = message.get("method")
        if method is None:
            if reply := self._waiting.get(message.get("id", 0)):
                if "error" in message:
                    reply.set_exception(OmdError(message["error"]["message"]))
                else:
                    reply.set_result(message["result"])
        elif method == "cancel":
            if cancelled := self._running.get(message["params"]["id"]):
                cancelled.set()
        elif "id" in message:
            self._running[message["id"]] = threading.Event()
            self._workers.submit(self._answer, message, answer)
        else:
            notice(method, message["params"])

    def _answer(
        self, message: Params, answer: Callable[[str, Params, threading.Event], object]
    ) -> None:
        key = message["id"]
        try:
            result = answer(message["method"], message.get("params") or {}, self._running[key])
            self._send({"id": key, "result": result})
        except BaseException as error:
            self._send({"id": key, "error": {"code": -32000, "message": redact(str(error))}})
        finally:
            del self._running[key]

    def _send(self, message: Params) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False) + "\n"
        with self._sending, suppress(OSError):
            self._connection.sendall(line.encode())
