"""The ``lessons`` section of ``config.yml``."""

import attrs

from omd_core import App, describe


@attrs.frozen
class LessonSettings:
    enabled: bool = describe(
        "Whether friction is noticed and the agent is told to propose lessons.", default=True
    )


def is_learning(app: App) -> bool:
    """False in an eval's trial too, where a cue would change what is being measured."""
    return (
        app.settings.get("lessons", LessonSettings).enabled
        and any(p.name == "skillforge" and p.status == "loaded" for p in app.plugins)
        and not app.decisions.granted("trial", "edits")
    )
