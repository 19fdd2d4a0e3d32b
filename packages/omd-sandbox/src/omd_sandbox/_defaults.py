"""The policy that every package starts from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs

from omd_core import is_secret_name

from . import _places
from ._credentials import user_credentials
from ._policy import Policy

if TYPE_CHECKING:
    from omd_core import App


def base_policy(app: App) -> Policy:
    """Nothing is writable, credentials are hidden, and no path added later reaches OMD's state."""
    own = app.shared(own_policy)
    return attrs.evolve(own, hide=[*own.hide, *user_credentials(app.environ)])


def own_policy(app: App) -> Policy:
    """The part of ``base_policy`` that no setting opens."""
    return Policy(
        hide=_places.hidden(app.home, app.environ),
        protect=_places.protected(app.home, app.environ),
        sockets=(),
        veil=True,
        backend=app.environ.get("OMD_SANDBOX") or None,
    )


def scrubbed_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """``environ`` without the names that usually hold secrets."""
    return {name: value for name, value in environ.items() if not is_secret_name(name)}
