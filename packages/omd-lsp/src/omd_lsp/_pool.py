"""Servers start on first use, stay warm, come back after a crash and stop when idle."""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from omd_core import App, OmdError, Session
from omd_sandbox import backend, base_policy, hidden_globs

from ._catalog import Spec
from ._connection import Connection, ServerGone
from ._launch import launch
from ._server import Server
from ._settings import LspSettings
from ._sources import Sources

T = TypeVar("T")


def source_path(session: Session, file_path: str) -> str:
    """The real path of a file that a tool's argument names."""
    if "\0" in file_path:
        raise OmdError("file_path holds a NUL character.")
    return os.path.realpath(session.cwd / file_path)


class _Slot:
    """The place of one server in one folder."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.server: Server | None = None
        self.last_used = 0.0

    def stop(self) -> None:
        server, self.server = self.server, None
        if server is not None:
            server.connection.stop()


class Pool:
    """Shared by the sessions of a process. Calls to one server take turns."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._settings = app.settings.get("lsp", LspSettings)
        hidden = (app.home.root, *base_policy(app).hide)
        self._hidden = frozenset(os.path.realpath(path) for path in hidden)
        self._slots: dict[tuple[Path, str], _Slot] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._stop_idle, name="omd-lsp-idle", daemon=True).start()
        app.on_close(self._close)

    def sources(self, folder: Path) -> Sources:
        return Sources(folder, self._hidden)

    def use(
        self,
        folder: Path,
        spec: Spec,
        work: Callable[[Server], T],
        session: Session | None,
        cancelled: threading.Event | None = None,
    ) -> T:
        """Run ``work``, which must change nothing: it runs again if the server crashes."""
        slot = self._slots.setdefault((folder, spec.name), _Slot())
        cancelled = cancelled or threading.Event()
        with slot.lock:
            try:
                try:
                    return work(self._ready(slot, folder, spec, session, cancelled))
                except ServerGone:
                    return work(self._ready(slot, folder, spec, session, cancelled))
            finally:
                slot.last_used = time.monotonic()
                if slot.server is not None:
                    slot.server.sources.forget()

    def _ready(
        self,
        slot: _Slot,
        folder: Path,
        spec: Spec,
        session: Session | None,
        cancelled: threading.Event,
    ) -> Server:
        server = slot.server
        denied = hidden_globs(session) if session else server.sources.denied if server else ()
        sources = Sources(folder, self._hidden, denied)
        # A server starts afresh to see newly installed libraries, or to forget a denied file.
        if (
            server is not None
            and not server.connection.ended
            and server.sources.denied == sources.denied
            and server.sources.tree.dependencies == sources.tree.dependencies
        ):
            server.connection.cancelled = cancelled
            server.follow(sources)
            return server
        slot.stop()
        full_access = session is not None and session.permission_mode == "danger-full-access"
        confined = not full_access or backend() is not None
        process = launch(self._app, spec, sources, confined=confined)
        connection = Connection(spec, process, folder, self._settings.timeout_seconds)
        connection.cancelled = cancelled
        try:
            slot.server = Server(spec, connection, sources)
        except BaseException:
            connection.stop()
            raise
        return slot.server

    def _stop_idle(self) -> None:
        idle = self._settings.idle_seconds
        while not self._closed.wait(max(idle / 4, 0.05)):
            for slot in list(self._slots.values()):
                with slot.lock:
                    if time.monotonic() - slot.last_used > idle:
                        slot.stop()

    def _close(self) -> None:
        self._closed.set()
        for slot in list(self._slots.values()):
            slot.stop()
