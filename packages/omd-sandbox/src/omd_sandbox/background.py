"""Long runs of ``omd``, which other processes can start, follow and stop."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import omd_sandbox
from omd_core import App, OmdError, Session, file_lock

ACTIVE = ("starting", "running", "stopping")
_START_SECONDS = 60


class Stopped(Exception):
    """Someone asked the run to stop."""


class RunTable:
    """The statuses in a package's table ``NAME_runs``, which has the columns id and status."""

    def __init__(self, app: App, name: str) -> None:
        self._app, self._ledger, self._name = app, app.ledger, name

    def lock(self, run: str) -> Path:
        return self._app.home.locks / f"{self._name}-{run}"

    @contextmanager
    def claim(self, run: str) -> Iterator[None]:
        """Hold the run's lock, as the one process that carries it out."""
        with ExitStack() as held:
            try:
                held.enter_context(file_lock(self.lock(run), wait=1))
            except OmdError:
                raise OmdError(f"The run {run} is already running.") from None
            yield

    def live_status(self, run: str, stored: str, at: float) -> str:
        """A run that is stored as going on, but holds no lock, was interrupted."""
        if stored not in ACTIVE:
            return stored
        try:
            with file_lock(self.lock(run), wait=0):
                booting = stored == "starting" and time.time() - at < _START_SECONDS
                return "starting" if booting else "interrupted"
        except OmdError:
            return "stopping" if stored == "stopping" else "running"

    def move(self, run: str, old: str, new: str) -> None:
        """Change the status if it is still ``old``."""
        sql = f"UPDATE {self._name}_runs SET status = ? WHERE id = ? AND status = ?"
        self._ledger.execute(sql, (new, run, old))

    def ask_to_stop(self, run: str) -> None:
        for status in ("starting", "running"):
            self.move(run, status, "stopping")

    def raise_if_stopped(self, run: str) -> None:
        sql = f"SELECT 1 FROM {self._name}_runs WHERE id = ? AND status = 'stopping'"
        if self._ledger.query(sql, (run,)):
            raise Stopped

    def launch(
        self, run: str, words: Sequence[str], session: Session | None, ending: Callable[[], str]
    ) -> dict[str, object]:
        """Run ``omd WORDS`` in a process that outlives this one, and return a proposal's result.

        When the process ends, the session is told ``ending()`` if it is still open.
        """
        app, argv = self._app, [sys.executable, "-P", "-m", "omd_core", *words]
        env = omd_sandbox.own_environment(app)
        process = omd_sandbox.detach(argv, omd_sandbox.Unconfined.OMD, env=env, cwd=app.home.root)

        def report() -> None:
            process.wait()
            if session is not None and session.id in app.sessions:
                session.tell(line := ending())
                session.notify(line)

        threading.Thread(target=report, daemon=True).start()
        advice = "It runs in the background, and you are told when it ends. Do not poll it."
        return {"run": run, "next": advice}
