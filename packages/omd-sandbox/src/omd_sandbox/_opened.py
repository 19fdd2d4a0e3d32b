"""The paths that the user opened for a project, in the settings or by approving a proposal."""

from __future__ import annotations

import json
import os
from pathlib import Path

import attrs

from omd_core import App, OmdError, Workspace, describe, file_lock, write_atomically

from ._policy import texts


def _check_paths(_settings: object, field: attrs.Attribute[object], value: object) -> None:
    assert isinstance(value, dict)
    for project, paths in value.items():
        for path in (project, *paths):
            if path != "*" and not path.startswith(("/", "~/", "@")):
                raise ValueError(f"{field.name}: {path!r} must start with / or ~/")


@attrs.frozen
class SandboxSettings:
    readable: dict[str, list[str]] = describe(
        "Credentials and sockets that the agent may use, by project folder (`'*'` for all).",
        factory=dict,
        validator=_check_paths,
    )
    writable: dict[str, list[str]] = describe(
        "More paths that the agent may write, by project folder (`'*'` for all).",
        factory=dict,
        validator=_check_paths,
    )


@attrs.frozen
class Opened:
    readable: tuple[str, ...] = attrs.field(default=(), converter=texts)
    writable: tuple[str, ...] = attrs.field(default=(), converter=texts)


def opened_paths(app: App, workspace: Workspace) -> Opened:
    """All that is open in a workspace, which the settings may name by any of its folders."""
    projects = [workspace.repository, workspace.root, workspace.folder]
    settings, approved = app.settings.get("sandbox", SandboxSettings), approvals(app, projects[0])

    def chosen(by_project: dict[str, list[str]]) -> list[str]:
        return [
            real_path(app, path)
            for project, paths in by_project.items()
            if project == "*" or Path(real_path(app, project)) in projects
            for path in paths
        ]

    def unmoved(paths: tuple[str, ...]) -> list[str]:
        # A link put there since would open something that nobody approved.
        return [path for path in paths if real_path(app, path) == path]

    return Opened(
        [*chosen(settings.readable), *unmoved(approved.readable)],
        [*chosen(settings.writable), *unmoved(approved.writable)],
    )


def real_path(app: App, path: str) -> str:
    """``path`` with ``~`` expanded and links followed. An abstract socket's ``@name`` stays."""
    if path.startswith("@"):
        return path
    in_home = path == "~" or path.startswith("~/")
    return os.path.realpath(f"{app.home.user}{path[1:]}" if in_home else path)


def approvals(app: App, repository: Path) -> Opened:
    """What proposals have opened. It is read afresh, since another process may approve one."""
    return Opened(**_stored(app).get(str(repository), {}))


def change_approvals(app: App, repository: Path, paths: Opened, *, opened: bool) -> None:
    """Open ``paths`` for a repository, or close them again."""
    with file_lock(app.home.locks / "sandbox"):
        stored = _stored(app)
        entry = stored.setdefault(str(repository), {})
        for name, changed in attrs.asdict(paths).items():
            others = [path for path in entry.get(name, []) if path not in changed]
            entry[name] = [*others, *changed] if opened else others
        write_atomically(_file(app), json.dumps(stored, indent=2) + "\n", mode=0o600)


def _stored(app: App) -> dict[str, dict[str, list[str]]]:
    try:
        return dict(json.loads(_file(app).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise OmdError(f"{_file(app)} is damaged ({error}). Correct or delete it.") from None


def _file(app: App) -> Path:
    return app.home.state / "sandbox.json"
