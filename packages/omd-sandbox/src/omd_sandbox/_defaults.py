"""The policies that every package starts from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

from . import _places
from ._confine import unprotectable
from ._policy import Policy

if TYPE_CHECKING:
    from omd_core import App, Session

_SECRET_NAME = "KEY|TOKEN|SECRET|PASSW|CREDENTIAL"


def base_policy(app: App) -> Policy:
    """Nothing is writable, and no path added later reaches OMD's state or the credentials."""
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


def _base_policy(app: App) -> Policy:
    return Policy(
        hide=_places.hidden(app.home, app.environ),
        protect=_places.protected(app.home, app.environ),
        backend=app.environ.get("OMD_SANDBOX") or None,
    )
