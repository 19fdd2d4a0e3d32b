"""Turns an approved definition into what to run or where to connect."""

import os
import shutil
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import attrs

from omd_contracts.mcp import McpServer
from omd_core import App, OmdError, Session, Workspace, inside, write_atomically

from ._configured import NpmServer
from ._frozen import FrozenServer
from ._secrets import Secrets, shown
from ._settings import settings

STARTED_BY_OMD = "OMD_MCP_CHILD"
SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".rb", ".php", ".jar")
_NAMES_THE_PROGRAM = ("node", "python", "python3", "npx", "-y", "-m", "run", "--project")
# npx puts the workspace's node_modules/.bin first on a server's PATH, and has no option against it.
_NPX_SHELL = """#!/bin/sh
set -f; IFS=:; kept=
for folder in $PATH; do
  case $folder in */_npx/*) ;; */node_modules/.bin) continue ;; esac
  kept=${kept:+$kept:}$folder
done
PATH=$kept exec /bin/sh "$@"
"""


@attrs.frozen(repr=False)
class Launch:
    """How to start or reach a server. It holds credentials: never store, show or log it."""

    server: McpServer
    secrets: Secrets
    startup_seconds: float
    call_seconds: float
    argv: list[str]
    env: dict[str, str]
    cwd: Path
    roots: list[Path]
    url: str
    headers: dict[str, str]
    oauth: dict[str, Any]


def _expanded(server: McpServer, environ: Mapping[str, str], text: str) -> str:
    return server.expand(text, lambda name, default: environ.get(name) or default or "")


def _path(server: McpServer, environ: Mapping[str, str], written: str) -> str:
    return os.path.expanduser(_expanded(server, environ, written))


def env_file(server: McpServer, environ: Mapping[str, str], workspace: Workspace) -> Path:
    cwd, name = (_path(server, environ, text) for text in (server.cwd, server.env_file))
    return Path(os.path.normpath(workspace.folder / cwd / name))


def code_files(server: McpServer, environ: Mapping[str, str], workspace: Workspace) -> list[Path]:
    """The program, if it is given as a path, and the scripts among its arguments."""
    words = [word for word in server.args if word.endswith(SCRIPTS)]
    words += [server.command] if os.sep in server.command else []
    paths = (
        os.path.join(*(_path(server, environ, w) for w in (server.cwd, word))) for word in words
    )
    return [Path(os.path.normpath(workspace.folder / path)) for path in paths]


def read_env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        listed = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise OmdError(f"Could not read {path}: {error}") from None
    return {name: value for name, value in listed.items() if value is not None}


def resolve(session: Session, server: McpServer) -> Launch:
    if isinstance(server, FrozenServer):
        server = server.thaw(session)
    environ, limits = session.app.environ, settings(session.app)
    if missing := server.unset(environ):
        raise OmdError(
            f"{server.name} needs {', '.join(missing)}, not set where omd was started. "
            "Set it and start omd again."
        )

    expand = partial(_expanded, server, environ)
    cwd = session.workspace.folder / _path(server, environ, server.cwd)
    own = own_environment(server, environ, session.workspace)
    headers = {name: expand(value) for name, value in server.headers.items()}
    headers |= {name: environ[key] for name, key in server.env_headers.items() if key in environ}
    if server.bearer_token_env:
        headers["Authorization"] = f"Bearer {environ[server.bearer_token_env]}"
    oauth = {k: expand(v) if isinstance(v, str) else v for k, v in (server.oauth or {}).items()}
    args, url = [expand(arg) for arg in server.args], expand(server.url)
    named = [*own.items(), *((name, environ.get(name, "")) for name in server.variables())]
    named += [(key, str(value)) for key, value in oauth.items() if "secret" in key.lower()]
    argv, env = [], {}
    if server.transport == "stdio":
        env = _inherited_environment(server, session.app) | own
        if not cwd.is_dir():
            raise OmdError(f"The working folder of {server.name}, {server.cwd}, does not exist.")
        program = _program(session, server, expand(server.command), env, cwd)
        name, options = Path(program[0]).name, []
        if server.scope == "user" and not server.cwd:
            options += _npx_options(session.app, server, Path(program[0])) if name == "npx" else []
            options += _uv_options(server, cwd) if name == "uv" else []
        argv = [*program, *options, *args]
    return Launch(
        server=server,
        secrets=Secrets.find(server.command, args, url, named, headers),
        startup_seconds=server.startup_seconds or limits.startup_seconds,
        call_seconds=server.call_seconds or limits.call_seconds,
        argv=argv,
        env=env,
        cwd=cwd,
        roots=_folders_given(server.command, args, cwd) or [session.workspace.folder],
        url=url,
        headers=headers,
        oauth=oauth,
    )


def _folders_given(command: str, args: list[str], cwd: Path) -> list[Path]:
    """The folders that end a command line, which roots would replace in a server's allow list."""
    folders: list[Path] = []
    for before, word in reversed(list(pairwise([Path(command).name, *args]))):
        folder = cwd / os.path.expanduser(word)
        if not word or not os.path.isdir(folder) or before in _NAMES_THE_PROGRAM:
            break
        folders.insert(0, folder.resolve())
    return folders


def own_environment(
    server: McpServer, environ: Mapping[str, str], workspace: Workspace
) -> dict[str, str]:
    own = {name: environ[name] for name in server.pass_env if name in environ}
    if server.env_file:
        path = env_file(server, environ, workspace)
        if not path.is_file():
            raise OmdError(f"{server.name} needs the file {server.env_file}, which is missing.")
        own |= read_env_file(path)
    return own | {name: _expanded(server, environ, value) for name, value in server.env.items()}


def _inherited_environment(server: McpServer, app: App) -> dict[str, str]:
    from omd_sandbox import scrubbed_environment, trusted_environment

    env = {**scrubbed_environment(trusted_environment(app)), STARTED_BY_OMD: "1"}
    if server.scope == "user" and not server.cwd and "-m" in server.args:
        # Otherwise `python -m server` would prefer a server.py that the agent wrote.
        env["PYTHONSAFEPATH"] = "1"
    return env


def _program(
    session: Session, server: McpServer, command: str, env: Mapping[str, str], cwd: Path
) -> list[str]:
    if isinstance(server, NpmServer):
        return server.install(session.app)
    command = os.path.expanduser(command)
    path = os.pathsep.join(filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep)))
    if found := shutil.which(cwd / command if os.sep in command else command, path=path):
        return [str(found)]
    problem = "no such program was found"
    if passed_over := shutil.which(command, path=session.app.environ.get("PATH")):
        problem = f"an agent can write {passed_over}. To run it, give that path as the command"
    raise OmdError(f"{server.name} needs {shown([server.command])[0]!r}: {problem}.")


def _npx_options(app: App, server: McpServer, program: Path) -> list[str]:
    """npx prefers the workspace's packages and .npmrc, which the user did not approve."""
    package = next((word for word in server.args if not word.startswith("-")), "")
    downloads = "@" in package or not {"-y", "--yes"}.isdisjoint(server.args)
    if not downloads:
        return []
    write_atomically(shell := app.home.state / "npx-shell", _NPX_SHELL, mode=0o700)
    return [f"--prefix={program.parent.parent}", f"--script-shell={shell}"]


def _uv_options(server: McpServer, cwd: Path) -> list[str]:
    """``uv run`` builds and uses the workspace's project, also for a server from elsewhere."""
    names = [word.partition("=")[0] for word in server.args]
    scripts = [cwd / word for word in server.args if word.endswith(SCRIPTS)]
    is_placed = {"--directory", "--project"}.intersection(names)
    is_foreign = not inside(scripts[0], cwd) if scripts else "--with" in names
    return ["--project=/"] if "run" in names and is_foreign and not is_placed else []
