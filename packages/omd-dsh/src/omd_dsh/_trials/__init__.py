"""The ``trials`` service: runs an eval's trials in confined, long-lived harnesses."""

from functools import partial

from omd_core import App

from .runtime import Runtime
from .state import freeze, with_model


class Runner:
    """Implements ``TrialRunner``."""

    def __init__(self, app: App) -> None:
        self.freeze, self.start = partial(freeze, app), partial(Runtime, app)
        self.with_model = with_model
