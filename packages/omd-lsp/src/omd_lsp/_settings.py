"""The ``lsp`` section of ``config.yml``."""

from typing import Any

import attrs

from omd_core import describe


@attrs.frozen
class ServerSettings:
    """A new server, or changes to a built-in one of the same name."""

    command: tuple[str, ...] = describe("The program and its arguments.", default=())
    extensions: dict[str, str] = describe("File extension to LSP language id.", factory=dict)
    initialization_options: dict[str, Any] = describe("Sent when it starts.", factory=dict)
    settings: dict[str, Any] = describe("Answers to its configuration requests.", factory=dict)
    env: dict[str, str] = describe("Extra environment variables.", factory=dict)
    network: bool = describe("Let it use the network.", default=False)
    enabled: bool = True


@attrs.frozen
class LspSettings:
    servers: dict[str, ServerSettings] = describe("Language servers by name.", factory=dict)
    idle_seconds: float = describe("A server unused for this long is stopped.", default=600.0)
    timeout_seconds: float = describe("How long an answer or indexing may take.", default=60.0)
