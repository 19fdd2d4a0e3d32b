"""A session's kernels: one per language, started on first use under the current mode."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

from omd_core import Call, OmdError, Session, SessionEvent
from omd_node import find_node
from omd_sandbox import scrubbed_environment, session_policy
from omd_sandbox.interpreter import project_python

from ._kernel import Kernel

Language = Literal["python", "javascript"]

_WORKERS = Path(__file__).parent / "workers"
_MODE_CHANGED = "the permission mode changed"


class Slot:
    """Holds one language's kernel, and lets cells through one at a time."""

    def __init__(self, session: Session, language: Language) -> None:
        self._session, self._language = session, language
        self._turn, self._starting = threading.Lock(), threading.Lock()
        self._kernel: Kernel | None = None
        self._closed = False
        session.on_close(self.close)

    @contextmanager
    def turn(self, call: Call, seconds: float) -> Iterator[None]:
        deadline = time.monotonic() + seconds
        while not self._turn.acquire(timeout=0.1):
            if call.cancelled.is_set() or time.monotonic() > deadline:
                raise OmdError("The cell did not start: an earlier one is still running.")
        try:
            yield
        finally:
            self._turn.release()

    def ready(self) -> tuple[Kernel, str]:
        """A live kernel, and a line for the model if it replaces one that was lost."""
        self.follow_mode()
        with self._starting:
            if self._closed:
                raise OmdError("The session has ended.")
            earlier = self._kernel
            if earlier and earlier.alive:
                return earlier, ""
            self._kernel = self._start()
            lost = earlier and f"[A new kernel, without earlier variables: {earlier.stop()}.]"
            return self._kernel, lost or ""

    def follow_mode(self) -> None:
        with self._starting:
            if self._kernel and self._kernel.policy != session_policy(self._session):
                self._kernel.stop(_MODE_CHANGED)

    def reset(self) -> None:
        with self._starting:
            if self._kernel:
                self._kernel.stop("it was shut down", grace=0.5)
            self._kernel = None

    def close(self) -> None:
        self._closed = True
        self.reset()

    def _start(self) -> Kernel:
        session = self._session
        if self._language == "python":
            argv = [project_python(session), _WORKERS / "python_worker.py"]
        else:
            argv = [find_node(session.app), _WORKERS / "node_worker.cjs"]
        env = scrubbed_environment(session.app.environ)
        if (argv[0].parent.parent / "pyvenv.cfg").exists():
            env["PATH"] = os.pathsep.join([str(argv[0].parent), *os.get_exec_path(env)])
        # JavaScript cannot cancel an await: the rest of the cell would run on unseen.
        interruptible = self._language == "python"
        return Kernel(argv, session_policy(session), env, session.cwd, interruptible=interruptible)


def slots(session: Session) -> dict[Language, Slot]:
    """For ``session.shared``."""
    return {language: Slot(session, language) for language in get_args(Language)}


def follow_mode(session: Session, _event: SessionEvent) -> None:
    """Pass a change of permission mode to each kernel, so that none keeps the old rights."""
    for slot in session.shared(slots).values():
        slot.follow_mode()
