"""The ``lessons`` section of ``config.yml``."""

import attrs

from omd_contracts.rules import RULES
from omd_core import App, describe
from omd_core.hooks import omd_services


@attrs.frozen
class LessonSettings:
    enabled: bool = describe(
        "Whether friction is noticed and the agent is told to propose lessons.", default=True
    )


def is_learning(app: App) -> bool:
    """False in an eval's trial too, where a cue would change what is being measured."""
    return (
        app.settings.get("lessons", LessonSettings).enabled
        and RULES.name in app.named(omd_services)
        and not app.decisions.granted("trial", "edits")
    )
