"""Queues session events without delay. A thread of its own redacts them and stores them."""

import json
import queue
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from omd_contracts.session_events import ApprovalAsked
from omd_core import App, OmdError, Session, SessionEnded, SessionEvent, ToolFinished

from ._courier import Courier
from ._endpoint import Endpoint, variable
from ._observations import Translator
from ._rows import rows_of
from ._spool import Letter, Spool

# Redacting holds the interpreter, so it waits until the next model request is on its way.
_SETTLE_SECONDS = 0.1
_RETRY_SECONDS = 1.0


class Capture:
    def __init__(self, app: App) -> None:
        self._app, self.endpoint = app, Endpoint(app)
        self._translator = Translator(app.environ, self.endpoint.secret)
        self._spool = Spool(app.ledger, self.endpoint.id)
        self._courier = Courier(app, self.endpoint, self._spool)
        self._events: queue.SimpleQueue[tuple[Session, SessionEvent, float]] = queue.SimpleQueue()
        self._arrived, self._closing = threading.Event(), threading.Event()
        self._started: set[str] = set()
        self._thread = threading.Thread(target=self._work, name="omd-memory-spool", daemon=True)
        self._thread.start()
        app.on_close(self._close)

    def take(self, session: Session, event: SessionEvent) -> None:
        self._events.put((session, event, time.time()))
        self._arrived.set()

    def _close(self) -> None:
        self._closing.set()
        self._arrived.set()
        self._thread.join()
        self._courier.close()

    def _work(self) -> None:
        letters: list[Letter] = []
        last = False
        while not last:
            self._arrived.wait(_RETRY_SECONDS if letters else None)
            self._closing.wait(_SETTLE_SECONDS)
            self._arrived.clear()
            last = self._closing.is_set()
            for _ in range(self._events.qsize()):
                try:
                    letters += self._letters(*self._events.get())
                except Exception as error:
                    self._app.report("capturing an event for AgentMemory", error)
            try:
                self._spool.add(letters)
                letters.clear()
            except OmdError as error:
                self._app.report("spooling for AgentMemory", error)
            self._courier.wake()

    def _letters(self, session: Session, event: SessionEvent, at: float) -> Iterator[Letter]:
        about = identity(session)
        if isinstance(event, SessionEnded):
            if session.id in self._started:
                self._started.remove(session.id)
                yield Letter(session.id, "session/end", json.dumps(about))
        elif observation := self._translator.translate(event):
            if session.id not in self._started:
                self._started.add(session.id)
                yield Letter(session.id, "session/start", json.dumps(about))
            timestamp = datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
            body = {"hookType": observation[0], "timestamp": timestamp, "data": observation[1]}
            yield Letter(session.id, "observe", json.dumps(about | body))


def identity(session: Session) -> dict[str, str]:
    """The session's identifying fields, with the project named as AgentMemory's clients do."""
    named = variable(session.app.environ, "AGENTMEMORY_PROJECT_NAME")
    project = named or session.workspace.root.name or "/"
    folder = str(session.workspace.folder)
    return {"sessionId": session.id, "project": project, "cwd": folder, "agentId": "dsh"}


def capture_for(session: Session) -> Capture | None:
    """The capture for a harness session, unless AgentMemory's own plugin already captures it."""
    try:
        if session.host.name == "dsh" and not rows_of(session).plugin:
            return session.app.shared(Capture)
    except OmdError as error:
        session.notify(f"AgentMemory capture is off. {error}")
    return None


def observe(session: Session, event: SessionEvent) -> None:
    """Capture an event under the root session. A subagent's prompts are left out."""
    wanted = session.parent is None or isinstance(event, ToolFinished | ApprovalAsked)
    if wanted and (capture := session.root.shared(capture_for)):
        capture.take(session.root, event)


def start(app: App, _params: object, _cancelled: object) -> None:
    app.shared(Capture)
