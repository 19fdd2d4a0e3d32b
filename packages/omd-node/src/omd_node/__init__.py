"""Find Node and install pinned, integrity-checked npm packages."""

from importlib import import_module

# The entry point imports this package in every session, so names load on first use.
_MODULES = {
    "NpmPackage": "._install",
    "find_node": "._runtime",
    "install": "._install",
    "installed": "._install",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(_MODULES[name], __name__), name)
