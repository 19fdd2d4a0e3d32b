"""The public API of oh-my-dsh: everything a plugin may import.

``__init__.pyi`` lists the names. Each loads on first use, so that starting the
harness or printing help pays only for what it touches.
"""

import sys


def _exports() -> dict[str, str]:
    with open(__file__.removesuffix(".py") + ".pyi", encoding="utf-8") as stub:
        imports = [line.split() for line in stub if line.startswith("from .")]
    return {words[3]: __name__ + words[1] for words in imports}


_MODULE_OF = _exports()
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    __import__(_MODULE_OF[name])
    value = globals()[name] = getattr(sys.modules[_MODULE_OF[name]], name)
    return value
