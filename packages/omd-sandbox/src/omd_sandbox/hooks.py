"""The hooks through which a plugin narrows what the agent can read and write."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from omd_core import hookspec, strict

if TYPE_CHECKING:
    from omd_core import App, Session

# mypy: disable-error-code="empty-body"


@strict
@hookspec
def omd_hidden_paths(app: App, session: Session) -> Iterable[str]:
    """Yield absolute paths or globs to hide from the session's shell, hooks and file tools.

    ``*``, ``?`` and ``[...]`` match within one name and ``**`` matches any number of folders.
    Everything below a match is hidden too. Called before every command, so keep it cheap.
    If this raises, the command is refused.
    """


@strict
@hookspec
def omd_frozen_paths(app: App, session: Session) -> Iterable[str]:
    """Yield absolute paths or globs that no program of the session may change.

    They are written as for ``omd_hidden_paths``, and no setting opens them. Called before every
    command that can write. If this raises, the command is refused.
    """


@strict
@hookspec
def omd_shared_definitions(app: App, session: Session) -> Iterable[str]:
    """Yield the paths in the workspace that other projects load as the user's own, unreviewed.

    They are read-only until the user opens them. Links from the agents' settings folders are
    found without this. If it raises, the command is refused.
    """
