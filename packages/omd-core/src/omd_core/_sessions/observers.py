"""Delivers session events in order, off the path of the tool call."""

from __future__ import annotations

from functools import cached_property
from queue import SimpleQueue
from threading import Event, Lock, Thread, current_thread
from typing import TYPE_CHECKING

from .._base.awaiting import awaited
from ..hooks import omd_observers
from .events import Observer, SessionEvent, event_class

if TYPE_CHECKING:
    from .._app import App
    from .session import Session


class Observers:
    def __init__(self, app: App) -> None:
        self._app = app
        self._queue: SimpleQueue[tuple[Session, SessionEvent, Event] | None] = SimpleQueue()
        self._emitting = Lock()
        self._latest_seen: Event | None = None
        self._thread = Thread(target=self._work, name="omd-observers", daemon=True)

    @cached_property
    def _by_type(self) -> dict[str, list[Observer]]:
        table: dict[str, list[Observer]] = {}
        for observer in self._app.named(omd_observers).values():
            for kind in observer.events:
                table.setdefault(event_class(kind).type, []).append(observer)
        return table

    def emit(self, session: Session, event: SessionEvent) -> None:
        """Queue an event and return at once."""
        if event.type in self._by_type:
            with self._emitting:
                if not self._latest_seen:
                    self._thread.start()
                self._latest_seen = Event()
                self._queue.put((session, event, self._latest_seen))

    def deliver(self, session: Session, event: SessionEvent) -> None:
        """Run the observers of an event on this thread."""
        for observer in self._by_type.get(event.type, ()):
            try:
                awaited(observer.load()(session, event))
            except (Exception, SystemExit) as error:
                self._app.report(f"the observer {observer.name}", error)

    def drain(self, wait: float = 2.0) -> None:
        """Wait until what is queued now has been seen, but never long for a stuck observer."""
        if self._latest_seen and current_thread() is not self._thread:
            self._latest_seen.wait(wait)

    def close(self) -> None:
        self.drain(wait=10)
        self._queue.put(None)

    def _work(self) -> None:
        for session, event, seen in iter(self._queue.get, None):
            self.deliver(session, event)
            seen.set()
