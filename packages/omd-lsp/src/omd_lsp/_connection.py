"""JSON-RPC with one language server, and what the server says unasked."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from omd_core import OmdError, redact
from omd_sandbox import Process
from omd_sandbox.framing import Channel

from ._catalog import Spec

_ASK_AGAIN = (-32801, -32802)  # The content changed, or the server cancelled the request.
_ACKNOWLEDGED = (
    "client/registerCapability",
    "client/unregisterCapability",
    "window/showMessageRequest",
    "window/workDoneProgress/create",
)


class ServerGone(OmdError):
    """The server's process ended."""


class Declined(OmdError):
    """The server answered with an error."""


class Connection:
    """Used by one call at a time, which sets ``cancelled``."""

    def __init__(self, spec: Spec, process: Process, folder: Path, timeout: float) -> None:
        self._spec, self._process, self._folder, self._timeout = spec, process, folder, timeout
        self.cancelled = threading.Event()
        self.ended = ""
        self.published: dict[str, list[Any]] = {}
        self._working: set[object] = set()
        self._last_progress = time.monotonic()
        self._answers: dict[object, Mapping[str, Any]] = {}
        self._ids = itertools.count(1)
        self._changed = threading.Condition()
        self._errors: deque[bytes] = deque(maxlen=8)
        assert process.stdin and process.stdout and process.stderr
        self._drain = threading.Thread(
            target=self._keep_errors, args=(process.stderr,), daemon=True
        )
        self._drain.start()
        with self._changed:
            self._channel = Channel(process.stdout, process.stdin, self._receive, self._end)

    def notify(self, method: str, params: object) -> None:
        self._channel.send({"jsonrpc": "2.0", "method": method, "params": params})

    def request(self, method: str, params: object) -> Any:
        answer = self._exchange(method, [params])[0]
        if error := answer.get("error"):
            message = redact(str(error.get("message")))[:500]
            raise Declined(f"The {self._spec.name} server declined: {message}")
        return answer.get("result")

    def request_each(self, method: str, batch: Sequence[object]) -> list[Any]:
        """Ask many times without waiting in between. A declined request gives ``None``."""
        return [answer.get("result") for answer in self._exchange(method, batch)]

    def _exchange(self, method: str, batch: Sequence[object]) -> list[Mapping[str, Any]]:
        ids = [self._send(method, params) for params in batch]
        answers = []
        for id, params in zip(ids, batch, strict=True):
            answer, deadline = self._answer(id, method), time.monotonic() + self._timeout
            while (answer.get("error") or {}).get("code") in _ASK_AGAIN:
                if self.cancelled.wait(0.05) or time.monotonic() > deadline:
                    raise OmdError(f"The {self._spec.name} server is still busy. Try again.")
                answer = self._answer(self._send(method, params), method)
            answers.append(answer)
        return answers

    def _send(self, method: str, params: object) -> int:
        id = next(self._ids)
        self._channel.send({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        return id

    def _answer(self, id: int, method: str) -> Mapping[str, Any]:
        if not self.wait_for(lambda: id in self._answers, self._timeout):
            self.stop()
            raise OmdError(
                f"The {self._spec.name} server did not answer {method} in {self._timeout:g} "
                "seconds (lsp.timeout_seconds), and was stopped."
            )
        return self._answers.pop(id)

    def wait_until_indexed(self, quiet: float) -> None:
        """Wait until the server has reported no work in progress for ``quiet`` seconds."""

        def idle() -> bool:
            return not self._working and time.monotonic() - self._last_progress >= quiet

        if not self.wait_for(idle, self._timeout):
            raise OmdError(
                f"The {self._spec.name} server is still indexing after {self._timeout:g} seconds, "
                "so its answer could be incomplete. Try again later."
            )

    def expect_work(self) -> None:
        """Give the server time to announce the indexing that a change sets off."""
        self._last_progress = time.monotonic()

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with self._changed:
            while not condition():
                if self.ended:
                    raise ServerGone(self.ended)
                if self.cancelled.is_set():
                    raise OmdError("The call was cancelled.")
                if time.monotonic() > deadline:
                    return False
                self._changed.wait(0.05)
        return True

    def stop(self) -> None:
        self.ended = self.ended or f"The {self._spec.name} server was stopped."
        self._channel.close()
        self._process.stop()

    def _receive(self, message: dict[str, Any]) -> None:
        method, params = message.get("method"), message.get("params") or {}
        with self._changed:
            if method is None:
                self._answers[message.get("id")] = message
            elif "id" in message:
                self._channel.send({"jsonrpc": "2.0", "id": message["id"], **self._reply(message)})
            elif method == "textDocument/publishDiagnostics":
                self.published[params["uri"]] = params["diagnostics"]
            elif method == "$/progress":
                self._progress(params["token"], params["value"].get("kind") == "end")
            elif method == "experimental/serverStatus":
                self._progress(method, params["quiescent"])
            self._changed.notify_all()

    def _progress(self, token: object, done: bool) -> None:
        (self._working.discard if done else self._working.add)(token)
        self.expect_work()

    def _reply(self, request: Mapping[str, Any]) -> dict[str, Any]:
        method = request["method"]
        if method == "workspace/applyEdit":
            reason = "Files change only through a proposal that the user approves."
            return {"result": {"applied": False, "failureReason": reason}}
        if method == "workspace/configuration":
            items = request["params"]["items"]
            return {"result": [self._setting(item.get("section") or "") for item in items]}
        if method == "workspace/workspaceFolders":
            return {"result": [{"uri": self._folder.as_uri(), "name": self._folder.name}]}
        if method in _ACKNOWLEDGED or method.endswith("/refresh"):
            return {"result": None}
        return {"error": {"code": -32601, "message": f"{method} is not supported"}}

    def _setting(self, section: str) -> Any:
        value: Any = self._spec.settings
        for key in filter(None, section.split(".")):
            value = value.get(key, {}) if isinstance(value, Mapping) else {}
        return value

    def _keep_errors(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(2000):
                self._errors.append(line)

    def _end(self, error: Exception | None) -> None:
        self._drain.join(0.5)
        said = str(error or b"".join(self._errors.copy()).decode(errors="replace"))
        with self._changed:
            self.ended = f"The {self._spec.name} server ended. {redact(said)[-800:]}".strip()
            self._changed.notify_all()
