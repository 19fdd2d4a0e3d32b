"""Starts a language server confined: it reads the project and writes only a cache of its own."""

import os
import subprocess
from pathlib import Path

import attrs

from omd_core import App, digest
from omd_sandbox import Process, base_policy, scrubbed_environment, spawn

from ._catalog import Spec, command_of
from ._sources import Sources
from ._tree import Tree

_PYTHON_PROJECT_FILES = ("/pyproject.toml", "/setup.py")
_WRITTEN_TO = ("XDG_CACHE_HOME", "TMPDIR", "GOCACHE", "CARGO_TARGET_DIR")


def launch(app: App, spec: Spec, sources: Sources, *, confined: bool = True) -> Process:
    argv, folder = command_of(app, spec), sources.folder
    # Beside OMD's own cache, which holds programs and is never writable from a sandbox.
    caches = app.home.user_cache / "oh-my-dsh-lsp"
    cache = caches / digest(f"{spec.name}\0{folder}")[:16]
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    env = dict(scrubbed_environment(app.environ)) | dict.fromkeys(_WRITTEN_TO, str(cache))
    if spec.language_of(".py"):
        env |= _python_environment(app, sources.tree, folder)
    base = base_policy(app)
    hidden = (*base.hide_globs, *sources.denied)
    policy = attrs.evolve(base, write=(cache,), network=spec.network, hide_globs=hidden)
    pipe = subprocess.PIPE
    return spawn(
        argv,
        policy if confined else None,
        env=env | dict(spec.env),
        cwd=folder,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
    )


def _python_environment(app: App, tree: Tree, folder: Path) -> dict[str, str]:
    """The project's own environment, and the sources of each project nested in the folder."""
    env = {n: app.environ[n] for n in ("VIRTUAL_ENV", "CONDA_PREFIX") if n in app.environ}
    own = [path for path in tree.dependencies if not path.endswith("/node_modules")]
    if own and env.get("VIRTUAL_ENV") not in own:
        nearest = min(own, key=lambda path: (path.count("/"), not path.endswith("/.venv"), path))
        env["VIRTUAL_ENV"] = nearest
    projects = {Path(path).parent for path in tree.files if path.endswith(_PYTHON_PROJECT_FILES)}
    nested = [p / "src" if (p / "src").is_dir() else p for p in sorted(projects - {folder})]
    # The folder's own sources come first, or an example project could shadow them.
    sources = [path for path in (folder / "src", folder, *nested) if nested and path.is_dir()]
    return env | {"PYTHONPATH": os.pathsep.join(map(str, sources))}
