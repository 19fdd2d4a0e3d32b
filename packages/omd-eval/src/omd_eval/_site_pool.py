"""Works through tasks or commits side by side, each thread in a workspace of its own."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from omd_contracts.experiments import Progress, Watch
from omd_core import App
from omd_sandbox.background import Stopped

from ._scratch import scratch_folder
from ._site import Recipe, Site

T = TypeVar("T")
# Each holds a copy of the project's dependencies.
_MAX_SITES = 4


class _PooledSite(Site):
    is_stopped = False

    def prepare(self, recipe: Recipe) -> Path:
        if self.is_stopped:
            raise Stopped
        return super().prepare(recipe)


def on_sites(
    app: App,
    names: Sequence[str],
    hide: Sequence[Path],
    work: Callable[[str, Site], T],
    keep: Callable[[str, T], None],
    unit: str,
    watch: Watch | None,
) -> None:
    """``work`` runs in threads. ``keep`` gets each outcome, in the caller's thread."""
    if not names:
        return
    sites: dict[int, _PooledSite] = {}

    def attempt(name: str) -> T:
        if (thread := threading.get_ident()) not in sites:
            sites[thread] = _PooledSite(app, scratch / os.urandom(4).hex(), hide)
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
