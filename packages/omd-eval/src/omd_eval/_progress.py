"""The progress bar on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from omd_contracts.experiments import Watch


@contextmanager
def progress_bar() -> Iterator[Watch]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.fields[unit]}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        row = bar.add_task("", total=None, unit="")
        yield lambda now: bar.update(
            row, completed=now.done, total=now.total, description=now.detail, unit=now.unit
        )
