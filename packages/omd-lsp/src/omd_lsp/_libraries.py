"""The library classes that a Python project can meet, and which of them have a given member."""

import os
import re
import sys

from ._server import Server

MAX_LIBRARY_FILES = 3000
# Values of these types reach code that imports nothing.
_ALWAYS = ("builtins", "typing", "_io", "pathlib")
_IMPORT = re.compile(r"^[ \t]*(?:from +(\w[\w.]*) +import|import +(\w[\w.]*(?:, *[\w.]+)*))", re.M)


class Libraries:
    """``files`` maps each source or stub of a library to the files that import the library.

    ``missing`` maps a file to a library that it imports and that is not installed.
    """

    def __init__(self, server: Server, home: str) -> None:
        sources = server.sources
        importers = {name: set(sources.tree.files) for name in _ALWAYS}
        for path in sources.tree.containing("import", server.spec.suffixes):
            text = sources.readable(path)
            for one, several in _IMPORT.findall(text.content) if text else ():
                for name in re.split(", *", one or several):
                    importers.setdefault(name, set()).add(path)
        # Some libraries keep their classes in a twin, as csv does in _csv and pytest in _pytest.
        importers = {f"_{name}": set[str]() for name in importers if "." not in name} | importers
        content, offsets = f"{sources.text(home).content}\n\n", []
        for name in importers:
            content += f"import {name}\n"
            offsets.append(len(content) - 2)
        stubs = server.definitions_if(home, content, offsets, "declaration")
        modules = server.definitions_if(home, content, offsets)
        self.files: dict[str, set[str]] = {}
        self.missing: dict[str, str] = {}
        for (name, users), stub, module in zip(importers.items(), stubs, modules, strict=True):
            if not stub and name.partition(".")[0] not in sys.stdlib_module_names:
                self.missing |= dict.fromkeys(users, name)
            paths = [spot.path for spot in stub]
            for spot in module:
                if os.path.basename(spot.path).startswith("__init__."):
                    paths += [] if sources.is_own(spot.path) else _modules_beside(spot.path)
            for path in paths:
                if not sources.is_own(path):
                    self.files[path] = self.files[path] | users if path in self.files else users


def _modules_beside(path: str) -> list[str]:
    modules: list[str] = []
    for folder, subfolders, names in os.walk(os.path.dirname(path)):
        subfolders[:] = sorted(set(subfolders) - {"test", "tests", "__pycache__"})
        modules += [f"{folder}/{name}" for name in names if name.endswith((".py", ".pyi"))]
    return modules[:MAX_LIBRARY_FILES]
