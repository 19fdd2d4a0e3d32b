"""Throwaway folders, and a pool of workspaces in them for working side by side."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from omd_contracts.experiments import Progress, Watch
from omd_core import App, OmdError, file_lock

from ._site import Site
from ._trees import remove

T = TypeVar("T")
# Each holds a copy of the project's dependencies.
_MAX_SITES = 4


@contextmanager
def scratch_folder(app: App) -> Iterator[Path]:
    """A temporary folder in OMD's state, where no agent can read or change a trial.

    If this process is killed, the next one removes it.
    """
    root = app.home.state / "eval" / "scratch"
    app.home.create()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    for abandoned in (path for path in root.iterdir() if not path.suffix):
        with suppress(OmdError, OSError), file_lock(abandoned.with_suffix(".lock"), wait=0):
            _discard(abandoned)
    folder = root / os.urandom(4).hex()
    with file_lock(folder.with_suffix(".lock")):
        folder.mkdir()
        try:
            yield folder
        finally:
            _discard(folder)


def _discard(folder: Path) -> None:
    remove(folder)
    folder.with_suffix(".lock").unlink(missing_ok=True)


def on_sites(
    app: App,
    names: Sequence[str],
    hide: Sequence[Path],
    work: Callable[[str, Site], T],
    keep: Callable[[str, T], None],
    unit: str,
    watch: Watch | None,
) -> None:
    """Run ``work`` for each name in threads. ``keep`` gets each outcome, in the caller's."""
    if not names:
        return
    sites: dict[int, Site] = {}

    def attempt(name: str) -> T:
        if (thread := threading.get_ident()) not in sites:
            sites[thread] = Site(app, scratch / os.urandom(4).hex(), hide)
        return work(name, sites[thread])

    with scratch_folder(app) as scratch:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_SITES))
        try:
            waiting = {pool.submit(attempt, name): name for name in names}
            while waiting:
                for done in wait(waiting, timeout=1, return_when=FIRST_COMPLETED).done:
                    keep(waiting.pop(done), done.result())
                if watch:
                    watch(Progress(unit, len(names) - len(waiting), len(names)))
        finally:
            for site in list(sites.values()):
                site.is_stopped = True
            pool.shutdown(cancel_futures=True)
