"""One program under one adapter: starting it, following its state and ending it."""

import codecs
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import IO, Literal, cast

from omd_core import OmdError, Session
from omd_sandbox import Process, backend, scrubbed_environment, session_policy, spawn

from ._client import Body, Client
from ._plan import Breakpoint, Plan
from ._sources import Sources

LAUNCH_SECONDS = 30.0
STOP_SECONDS = 8.0
MAX_OUTPUT_CHARACTERS = 32_000
# On Python 3.12 and later, debugpy's sys.monitoring mode cannot pause a one-line loop.
_DEBUGPY_ENVIRONMENT = {"PYDEVD_DISABLE_FILE_VALIDATION": "1", "PYDEVD_USE_SYS_MONITORING": "0"}


class Debuggee:
    """``stop`` is the last ``stopped`` event; ``seen`` says whether the agent has been told."""

    def __init__(self, id: str, session: Session, plan: Plan) -> None:
        self.id, self.plan, self.policy = id, plan, session_policy(session)
        self.sources = Sources(session)
        self.status: Literal["running", "stopped", "ended"] = "running"
        self.stop: Body = {}
        self.seen = True
        self.ending: Body = {}
        self.breakpoints: dict[str, list[Body]] = {}
        self.output, self.printed, self._reported = "", 0, 0
        self._initialized = self._conditions = False
        self._changed = threading.Condition()
        self._process: Process | None = None
        self._socket: socket.socket | None = None
        self.client = Client(*self._connect(session), self._on_event, self._on_end)

    def begin(self) -> None:
        """Initialise the adapter, then launch or attach, setting breakpoints before it replies."""
        plan, client = self.plan, self.client
        deadline = time.monotonic() + LAUNCH_SECONDS
        capabilities = client.request(
            "initialize",
            LAUNCH_SECONDS,
            clientID="oh-my-dsh",
            adapterID=plan.adapter,
            pathFormat="path",
            linesStartAt1=True,
            columnsStartAt1=True,
            supportsVariableType=True,
        )
        self._conditions = bool(capabilities.get("supportsConditionalBreakpoints"))
        started = client.send(plan.request, plan.arguments | self._without_terminal())
        self._until(
            lambda: self._initialized or (started.done() and started.exception() is not None),
            deadline - time.monotonic(),
        )
        if self._initialized and not (started.done() and started.exception()):
            self.set_breakpoints(plan.breakpoints)
            if offered := capabilities.get("exceptionBreakpointFilters"):
                filters = [option["filter"] for option in offered if option.get("default")]
                client.request("setExceptionBreakpoints", filters=filters)
            if capabilities.get("supportsConfigurationDoneRequest"):
                client.request("configurationDone")
        if not wait([started], max(0, deadline - time.monotonic())).done or not (
            started.exception() or self._initialized
        ):
            raise OmdError(f"The program did not start in {LAUNCH_SECONDS:g} s.")
        started.result()

    def set_breakpoints(self, points: list[Breakpoint]) -> None:
        """Replace the breakpoints of each file that ``points`` names."""
        if not self._conditions and any(point.condition for point in points):
            raise OmdError(f"{self.plan.adapter} has no conditional breakpoints.")
        for file in dict.fromkeys(point.file for point in points):
            wanted: list[Body] = [
                {"line": point.line} | ({"condition": point.condition} if point.condition else {})
                for point in points
                if point.file == file and point.line
            ]
            reply = self.client.request("setBreakpoints", source={"path": file}, breakpoints=wanted)
            placed = zip(wanted, reply.get("breakpoints", ()), strict=False)
            self.breakpoints[file] = [asked | answer for asked, answer in placed]

    def resume(self, command: str, thread: int) -> None:
        # Before the request: the next stop may come ahead of the response.
        with self._changed:
            if self.status != "stopped":
                return
            self.status = "running"
        try:
            self.client.request(command, threadId=thread)
        except OmdError:
            with self._changed:
                if "reason" not in self.ending:
                    self.status = "stopped"
                    raise

    def wait(self, cancelled: threading.Event | None = None) -> None:
        """Wait until the program stops or ends, for at most ``STOP_SECONDS``."""
        self._until(
            lambda: self.status != "running" or bool(cancelled and cancelled.is_set()), STOP_SECONDS
        )

    def new_output(self, limit: int) -> str:
        """The end of what was printed since the last call."""
        with self._changed:
            fresh, self._reported = self.printed - self._reported, self.printed
            shown = self.output[len(self.output) - min(fresh, limit) :]
        return f"[{fresh - limit:,} earlier characters]\n{shown}" if fresh > limit else shown

    def end(self, why: str) -> None:
        """End a launched program; let an attached one run on."""
        self._mark_ended(why)
        if self.plan.request == "attach":
            with suppress(OmdError):
                self.client.request("disconnect", 3, terminateDebuggee=False)
        self._release()

    def _without_terminal(self) -> Body:
        """LLDB opens a terminal for reading only, which Landlock denies; use stderr instead."""
        if not (self.plan.dialect == "lldb" and self.policy and self._process):
            return {}
        if (self.policy.backend or backend()) != "landlock":
            return {}
        adapter = str(self._process.pid)
        # The sandbox's own processes stand above the adapter, which has no child yet.
        while children := Path(f"/proc/{adapter}/task/{adapter}/children").read_text().split():
            adapter = children[0]
        stderr = f"/proc/{adapter}/fd/2"
        paths = {"input": "/dev/null", "output": stderr, "error": stderr}
        commands = [f"settings set target.{name}-path {path}" for name, path in paths.items()]
        return {"initCommands": [*commands, *self.plan.arguments.get("initCommands", ())]}

    def _release(self) -> None:
        if self._process:
            self._process.stop(grace=0)
        if self._socket:
            with self._socket, suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _connect(self, session: Session) -> tuple[IO[bytes], IO[bytes]]:
        if address := self.plan.address:
            try:
                self._socket = socket.create_connection((address.host, address.port), 5)
            except OSError as error:
                raise OmdError(f"Cannot connect to {self.plan.subject}: {error}") from None
            self._socket.settimeout(None)
            return self._socket.makefile("rb"), self._socket.makefile("wb")
        env = scrubbed_environment(session.app.environ) | _DEBUGPY_ENVIRONMENT
        pipe, cwd = subprocess.PIPE, self.plan.arguments["cwd"]
        process = self._process = spawn(
            self.plan.command, self.policy, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe
        )
        assert process.stdin and process.stdout
        self._errors = threading.Thread(target=self._collect, args=(process.stderr,), daemon=True)
        self._errors.start()
        return process.stdout, process.stdin

    def _collect(self, stream: IO[bytes]) -> None:
        with stream:
            chunks = iter(cast("BufferedReader", stream).read1, b"")
            for text in codecs.iterdecode(chunks, "utf-8", "replace"):
                self._on_event("output", {"output": text})

    def _until(self, condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with self._changed:
            while not condition() and time.monotonic() < deadline:
                self._changed.wait(0.05)

    def _on_event(self, name: str, body: Body) -> None:
        with self._changed:
            if name == "output" and body.get("category") != "telemetry":
                self.output = (self.output + body["output"])[-MAX_OUTPUT_CHARACTERS:]
                self.printed += len(body["output"])
                return
            if name == "initialized":
                self._initialized = True
            elif name == "stopped" and self.status != "ended":
                self.status, self.stop, self.seen = "stopped", body, False
            elif name == "exited":
                self.ending["exit_code"] = body.get("exitCode")
            elif name == "breakpoint":
                for point in (p for points in self.breakpoints.values() for p in points):
                    if point.get("id", -1) == body["breakpoint"].get("id"):
                        point.update(body["breakpoint"])
            self._changed.notify_all()
        if name == "terminated":
            self._mark_ended("The program has ended.")
            # Later, because a quick program can end before the opening requests are answered.
            cleanup = threading.Timer(1, self._release)
            cleanup.daemon = True
            cleanup.start()

    def _on_end(self, why: str) -> None:
        self._release()
        if self._process:
            self._errors.join(1)
        self._mark_ended(why)

    def _mark_ended(self, why: str) -> None:
        with self._changed:
            self.status = "ended"
            self.ending.setdefault("reason", why)
            self._changed.notify_all()
