"""Test runners: how to recognise each one in a command, and how to get its per-test results."""

from ._calls import Call
from ._compiled import Cargo, Go
from ._javascript import Jest, Vitest
from ._python import Pytest, Unittest
from ._runner import Runner

RUNNERS: tuple[Runner, ...] = (Pytest(), Unittest(), Vitest(), Jest(), Go(), Cargo())


def find_runner(started: list[Call]) -> tuple[Runner, Call] | None:
    """The last call that starts a known runner."""
    pairs = ((r, call) for call in reversed(started) for r in RUNNERS if r.is_started_by(call))
    return next(pairs, None)
