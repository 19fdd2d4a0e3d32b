"""The entries, and the check that what is installed is what an entry pins."""

import json
from collections.abc import Mapping
from importlib.machinery import PathFinder
from pathlib import Path

from omd_contracts.hosts import AgentHost
from omd_core import App, OmdError, Session, digest, structure

from .._settings import Entry, settings_of


def entries(app: App) -> dict[str, Entry]:
    settings = settings_of(app)
    return (app.shared(_builtin) if settings.builtin_catalog else {}) | settings.catalog


def _builtin(_: App) -> dict[str, Entry]:
    data = json.loads(Path(__file__).with_name("catalog.json").read_bytes())
    return structure(data, dict[str, Entry])


def entry_named(app: App, plugin_id: str) -> Entry:
    known = entries(app)
    if plugin_id not in known:
        raise OmdError(
            f"The catalog has no {plugin_id!r}. It has: {', '.join(known) or 'nothing'}."
        )
    return known[plugin_id]


def integrity_of(files: Mapping[str, bytes]) -> str:
    return _integrity({name: digest(content) for name, content in files.items()})


def _integrity(digests: Mapping[str, str]) -> str:
    """The digest of what ``sha256sum`` prints for the files, in order of name."""
    return "sha256:" + digest("".join(f"{digests[name]}  {name}\n" for name in sorted(digests)))


def check_pins(session: Session, plugin_id: str, entry: Entry) -> str:
    """Compare version and integrity, importing nothing. Returns what to import."""
    if entry.kind == "python":
        module, version, integrity = entry.module, *_installed(entry)
    elif not isinstance(session.host, AgentHost):
        raise OmdError(f"{plugin_id} is a plugin of the harness, so it loads only there.")
    else:
        found = session.host.request(session, "pluginforge.inspect", module=entry.module)
        module, version, integrity = found["entry"], found["version"], _integrity(found["files"])
    for what, pinned, actual in (
        ("version", entry.version, version),
        ("integrity", entry.integrity, integrity),
    ):
        if pinned != actual:
            raise OmdError(f"{plugin_id} pins {what} {pinned}, but {actual} is installed.")
    return module


def _installed(entry: Entry) -> tuple[str, str]:
    from importlib import metadata

    name = entry.distribution or entry.module
    try:
        # A tool of our own keeps its version, and so the user's "always", until its file changes.
        version = entry.version if name == "omd-pluginforge" else metadata.version(name)
    except metadata.PackageNotFoundError:
        raise OmdError(f"{name} is not installed, and nothing is installed at run time.") from None
    # importlib.util.find_spec would run the packages above the module.
    search, origin = None, None
    for part in entry.module.split("."):
        spec = PathFinder.find_spec(part, search)
        if spec is None or spec.origin is None:
            raise OmdError(f"{name} has no module {entry.module}.")
        search, origin = list(spec.submodule_search_locations or ()), Path(spec.origin)
    assert origin is not None
    paths = origin.parent.rglob("*") if search else [origin]
    files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    content = {path.relative_to(origin.parent).as_posix(): path.read_bytes() for path in files}
    return version, integrity_of(content)
