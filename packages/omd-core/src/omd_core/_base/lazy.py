"""Factories that import their target only when called."""

from functools import reduce
from importlib import import_module
from typing import Any


class lazy:  # noqa: N801 - reads as a function where it is used
    """``lazy("pkg.module:name")`` loads that name; ``lazy("pkg.module")`` loads the module."""

    def __init__(self, target: str) -> None:
        self.target = target
        self._loaded: Any = None

    def __call__(self) -> Any:
        if self._loaded is None:
            module, _, name = self.target.partition(":")
            self._loaded = reduce(getattr, filter(None, name.split(".")), import_module(module))
        return self._loaded
