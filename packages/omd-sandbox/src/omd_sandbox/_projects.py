"""The policies of commands that work in a project."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import attrs

from omd_core import App, Session, Workspace

from . import _caches, hooks
from ._confine import backend, unprotectable
from ._credentials import user_credentials
from ._defaults import own_policy
from ._git_files import git_folder
from ._narrowing import frozen_by_plugins, shared_globs, split_glob
from ._opened import opened_paths
from ._places import git_settings
from ._policy import Policy
from ._programs import remember_writable
from ._runner.git_rebase import IN_SANDBOX
from ._runner.rules import under


def session_policy(session: Session) -> Policy | None:
    """What the session's permission mode allows; ``None`` under full access."""
    mode = session.permission_mode
    if mode == "danger-full-access":
        return None
    return workspace_policy(session, writing=mode == "workspace-write")


def hook_policy(session: Session) -> Policy | None:
    """For the user's hooks, in any mode. ``None`` under full access where no sandbox works."""
    mode = session.permission_mode
    if mode == "danger-full-access" and not backend(session.app.environ):
        return None
    return workspace_policy(session, writing=mode != "read-only", for_hooks=True)


def workspace_policy(session: Session, *, writing: bool, for_hooks: bool = False) -> Policy:
    """``project_policy`` for a session's workspace, as plugins narrow it for that session."""
    hidden = session.app.collect(hooks.omd_hidden_paths, session=session)
    policy = project_policy(
        session.app, session.workspace, writing=writing, for_hooks=for_hooks, hidden=hidden
    )
    if writing and (frozen := frozen_by_plugins(session)):
        return attrs.evolve(policy, freeze_globs=[*policy.freeze_globs, *frozen])
    return policy


def project_policy(
    app: App,
    workspace: Workspace,
    *,
    writing: bool = True,
    for_hooks: bool = False,
    hidden: Iterable[str] = (),
    cache: Path | None = None,
) -> Policy:
    """What the agent's shell gets in ``workspace``. ``cache`` replaces the project's own.

    A workspace that cannot be made writable safely stays read-only.
    """
    own = app.shared(own_policy)
    opened = opened_paths(app, workspace)
    write: list[Path] = []
    if writing and not unprotectable(attrs.evolve(own, write=[workspace.folder])):
        more = [Path(path) for path in opened.writable if os.path.isabs(path)]
        # Git writes outside a subfolder, a linked worktree and a submodule.
        if (git := git_folder(workspace)) and not git.is_relative_to(workspace.folder):
            more.append(git)
        more = [path for path in more if not unprotectable(attrs.evolve(own, write=[path]))]
        write = [workspace.folder, *more]
        remember_writable(app, more)
    env: dict[str, str] = {}
    if write or for_hooks:
        cache = cache or _caches.project_cache(app.environ, workspace.repository, hooks=for_hooks)
        with suppress(OSError):  # A home that is full or read-only must not stop the shell.
            _caches.create_cache(app.environ, cache, workspace.folder)
            remember_writable(app, [cache])
            write, env = [*write, cache], _caches.cache_variables(cache)
    secrets = [
        real
        for real in map(os.path.realpath, user_credentials(app.environ))
        if not under(real, list(opened.readable)) and Path(real) not in write
    ]
    if env and not under(os.path.realpath(_caches.npmrc(app.environ)), list(opened.readable)):
        with suppress(OSError):
            env |= _caches.npm_settings_without_secrets(app.environ)
    # Inside a writable folder, only a glob keeps hiding a file that is saved anew.
    protected = list(map(str, own.protect))
    chosen = [path for path in map(str, own.hide) if not under(path, protected)]
    paths, globs = _paths_and_globs([*map(glob.escape, [*secrets, *chosen]), *hidden], write)
    # Named apart, since a store of credentials or a private /tmp would cover them.
    shut = [*(path for path in paths if path not in secrets), *map(str, own.hide)]
    shown = [p for p in opened.readable if p[0] == "/" and p != "/tmp" and not under(p, shut)]
    if workspace.root != workspace.folder:
        shown.append(str(workspace.root))
    return attrs.evolve(
        own,
        read=["/", *shown] if shown else None,
        write=write,
        hide=[*own.hide, *paths],
        hide_globs=globs,
        freeze_globs=shared_globs(app, write, opened.writable) if write else (),
        temp=writing or for_hooks,
        guard_git=git_settings(app.environ) if write else None,
        sockets=opened.readable,
        env={**env, IN_SANDBOX: "1"},
    )


def _paths_and_globs(patterns: list[str], write: list[Path]) -> tuple[list[str], list[str]]:
    """Split into what the kernel can hide alone, and what needs a look at every open."""
    paths, globs, writable = [], [], list(map(str, write))
    for pattern in patterns:
        start, rest = split_glob(pattern)
        if rest or under(start, writable):
            globs.append(os.path.join(glob.escape(start), *rest))
        else:
            paths.append(start)
    return paths, globs
