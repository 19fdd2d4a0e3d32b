"""The policies that every package starts from."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from ._confine import unprotectable
from ._policy import Policy

if TYPE_CHECKING:
    from omd_core import App, Session

# Definitions in these run without review, because they are the user's own.
_AGENT_CONFIG = (".agents", ".claude", ".claude.json", ".codex", ".copilot", ".cursor", ".gemini")
_CONFIG_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "DSH_AGENTS_HOME")
_SECRET_NAME = "KEY|TOKEN|SECRET|PASSW|CREDENTIAL"


def base_policy(app: App) -> Policy:
    """Nothing is writable; OMD's state and the credentials are out of reach of any extension."""
    return app.shared(_base_policy)


def session_policy(session: Session) -> Policy | None:
    """What the session's permission mode allows; ``None`` under full access."""
    mode = session.permission_mode
    if mode == "danger-full-access":
        return None
    base = base_policy(session.app)
    if mode == "read-only":
        return base
    writing = attrs.evolve(base, write=[session.workspace.folder], temp=True)
    return attrs.evolve(writing, write=()) if unprotectable(writing) else writing


def scrubbed_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """``environ`` without the names that usually hold secrets."""
    return {
        name: value for name, value in environ.items() if not re.search(_SECRET_NAME, name, re.I)
    }


def python_paths() -> list[Path]:
    """What a child needs to read to start this Python and import what is installed in it."""
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    return [*(prefix / part for prefix in sorted(prefixes) for part in parts), *_import_roots()]


def _import_roots() -> list[Path]:
    # Without -P, the first entry is only where Python happened to be started.
    entries = sys.path if sys.flags.safe_path else sys.path[1:]
    return [Path(entry) for entry in entries if os.path.isabs(entry) and os.path.exists(entry)]


def _base_policy(app: App) -> Policy:
    environ, home = app.environ, app.home
    user = Path(environ.get("HOME") or Path.home())
    cache = Path(environ.get("XDG_CACHE_HOME") or user / ".cache") / "oh-my-dsh"
    # As the user spells it: a link on the way to the home must stay in place too.
    named_home = Path(environ.get("DSH_HOME", "").strip() or user / ".dsh").expanduser()
    return Policy(
        hide=[home.root / ".credentials.yaml", home.root / ".env", home.state],
        protect=[
            home.root,
            named_home,
            cache,
            sys.prefix,
            sys.base_prefix,
            *_import_roots(),
            *(user / name for name in _AGENT_CONFIG),
            *(environ[name] for name in _CONFIG_VARIABLES if environ.get(name)),
        ],
        backend=environ.get("OMD_SANDBOX") or None,
    )
