"""The ``memory`` section of the settings, which ``omd memory connect`` fills."""

import attrs

from omd_core import App, describe


@attrs.frozen
class MemorySettings:
    command: tuple[str, ...] = describe("What starts AgentMemory's MCP server.", default=())
    capture: bool = describe("Send sessions to the server, and ask it for context.", default=False)


def settings(app: App) -> MemorySettings:
    return app.settings.get("memory", MemorySettings)
