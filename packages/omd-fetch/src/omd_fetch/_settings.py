"""The ``fetch`` section of ``config.yml``."""

import attrs

from omd_core import App, OmdError, describe


@attrs.frozen
class FetchSettings:
    allow: tuple[str, ...] = describe(
        "Hosts (with or without a port) and address ranges that need not be public.", default=()
    )
    proxy_resolves: bool = describe(
        "Hand host names to the proxy, trusting it not to reach private addresses.", default=False
    )
    max_bytes: int = describe("The most to download, after decompression.", default=16 << 20)
    timeout: float = describe("Seconds for a download, and again for converting it.", default=20.0)
    page_characters: int = describe("The most text that one call returns.", default=24_000)


def settings_of(app: App) -> FetchSettings:
    settings = app.settings.get("fetch", FetchSettings)
    for name in ("max_bytes", "timeout", "page_characters"):
        if not 0 < getattr(settings, name) < 1 << 31:
            raise OmdError(f"{app.home.config}: fetch.{name} must be above 0 and below 2^31.")
    return settings
