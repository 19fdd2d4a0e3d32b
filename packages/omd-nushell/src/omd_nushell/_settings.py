"""The ``shell`` section of ``config.yml``."""

from typing import Literal

import attrs

from omd_core import App, describe


@attrs.frozen
class ShellSettings:
    use: Literal["bash", "nu"] = describe("The shell behind the bash tool.", default="bash")
    presets: tuple[str, ...] = describe("The web presets that get Nushell.", default=("standard",))


def settings(app: App) -> ShellSettings:
    return app.settings.get("shell", ShellSettings)
