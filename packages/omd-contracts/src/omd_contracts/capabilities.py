"""What a search can find."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Literal

import attrs


@attrs.frozen
class Capability:
    """Something the agent could use, described without starting it.

    ``ref`` is ``kind:id`` and unique. ``next_call`` is ``{"tool", "arguments"}``, or
    ``{"command"}`` for what only the user can type. ``tool`` is the name whose successful
    call counts as a use. ``digest`` identifies the content, where there is some.
    ``schema`` is the JSON Schema of its arguments, whose names and descriptions are searched too.
    """

    ref: str
    kind: Literal["tool", "skill", "command", "mcp", "plugin"]
    name: str
    summary: str
    status: str
    source: str
    next_call: Mapping[str, Any] = attrs.field(factory=dict, hash=False)
    tool: str = ""
    digest: str = ""
    schema: Mapping[str, Any] | None = attrs.field(default=None, hash=False)


@attrs.frozen
class CapabilitySource:
    """A group of capabilities. While ``stamp`` stays equal, ``list`` need not run again."""

    name: str
    list: Callable[[], Iterable[Capability]]
    stamp: Hashable | None = None
