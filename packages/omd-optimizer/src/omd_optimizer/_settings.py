"""The ``optimizer`` section of ``config.yml``."""

import attrs

from omd_core import App, describe


@attrs.frozen
class OptimizerSettings:
    notify: bool = describe("Show a new suggestion at a turn's end, once a session.", default=True)
    record_commands: bool = describe("Note commands that may be worth a skill.", default=True)


def settings(app: App) -> OptimizerSettings:
    # Checking a section loads cattrs, which a turn's end should not wait for without cause.
    if not any("optimizer" in layer.values for layer in app.settings.layers):
        return OptimizerSettings()
    return app.settings.get("optimizer", OptimizerSettings)
