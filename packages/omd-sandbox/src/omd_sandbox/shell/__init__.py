"""Reads a Bash command without running it.

``parse`` gives its structure and ``invocations`` every program it would start. Neither raises:
what cannot be read is reported, so that a guard can ask instead of guessing.
"""

from ._parse import MAX_CHARACTERS, MAX_DEPTH, parse
from ._records import (
    Assignment,
    Block,
    Command,
    Invocation,
    Pipeline,
    Redirect,
    Scope,
    Script,
    Word,
)
from ._status import unmasked, without_viewers
from ._wrappers import invocations

__all__ = [
    "MAX_CHARACTERS",
    "MAX_DEPTH",
    "Assignment",
    "Block",
    "Command",
    "Invocation",
    "Pipeline",
    "Redirect",
    "Scope",
    "Script",
    "Word",
    "invocations",
    "parse",
    "unmasked",
    "without_viewers",
]
