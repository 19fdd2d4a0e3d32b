"""A workspace's package caches: that of set-up, and copies for the checks and for each agent."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

import omd_sandbox
from omd_core import App, Workspace, inside

from ._mirror import Copy, Mirror, Source
from ._trees import LINK, File

_DOWNLOADS = ("cargo/registry/index", "cargo/registry/cache", "go/pkg/mod/cache/download")
# What set-up compiled may be a later commit's code, so no copy gets it.
_COMPILED = "go-build"
# Tests a package that imports all that the module does, but none of the project's own code.
_COMPILE_GO_DEPENDENCIES = """
each() { printf '{{range .%s}}{{println .}}{{end}}' "$@"; }
imports=$(go list -e -f "$(each Imports TestImports XTestImports)" ./... | sort -u)
own='{{with .Module}}{{if or .Main .Replace}}// {{end}}{{end}}'
line="{{if not .Error}}${own}import _ \\"{{.ImportPath}}\\"{{end}}"
file=$(mktemp -d)/dependencies_test.go
(echo package dependencies; go list -e -f "$line" testing $imports) >"$file" && go test "$file"
"""


def session_cache(app: App, origin: Path) -> Path:
    return omd_sandbox.project_cache(app.environ, Workspace.at(origin).repository)


def create(app: App, cache: Path, workspace: Path, origin: Path | None) -> None:
    """Make a cache from what the user and the project's sessions downloaded, for offline use."""
    omd_sandbox.create_cache(app.environ, cache, workspace)
    if origin is None:
        return
    theirs = session_cache(app, origin)
    for top in (top for top in _DOWNLOADS if inside(theirs / top, theirs)):
        for name, source in _files(theirs, top):
            if isinstance(source, Copy) and not os.path.lexists(cache / name):
                (cache / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source.path, cache / name, follow_symlinks=False)


class CacheCopy:
    """The cache of an agent or of the checks. It can be rid of all that they left in it."""

    def __init__(self, root: Path, store: Path) -> None:
        self.root, self._store, self._mirror = root, store, Mirror(root, store)
        self._kept: dict[str, Source] = {}

    def refresh(self, cache: Path) -> None:
        """Hold what ``cache`` does and what was kept, and nothing else."""
        self._mirror.discard(self._mirror.differences())
        tops = (top for top in os.listdir(cache) if top != _COMPILED)
        files = {name: source for top in tops for name, source in _files(cache, top)}
        self._mirror.lay(self._kept | files, lambda _: None)

    def keep_changes(self) -> None:
        changes = self._mirror.adopt(self._store / os.urandom(4).hex())
        self._kept |= {path: source for path, source in changes.items() if source}


def go_warm_up(files: Iterable[str]) -> str:
    """A command that compiles the Go modules' dependencies, which would take a trial a minute."""
    modules = (Path(path) for path in files if f"/{path}".endswith("/go.mod"))
    folders = [str(m.parent) for m in modules if {"testdata", "vendor"}.isdisjoint(m.parts)]
    return "".join(f"(cd ./{shlex.quote(f)}{_COMPILE_GO_DEPENDENCIES})\n" for f in folders)


def _files(folder: Path, top: str) -> Iterator[tuple[str, Source]]:
    """Yield the files below ``top``, following no link: the agent's code may have made it."""
    queue = [top] if os.path.lexists(folder / top) else []
    for name in queue:
        mode = (status := os.lstat(path := f"{folder}/{name}")).st_mode
        if stat.S_ISDIR(mode):
            queue += [f"{name}/{entry}" for entry in os.listdir(path)]
        elif stat.S_ISLNK(mode):
            yield name, File(os.fsencode(os.readlink(path)), LINK)
        elif stat.S_ISREG(mode):
            yield name, Copy(path, status.st_ctime_ns)
