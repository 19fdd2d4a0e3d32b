"""Lines for the user about things that only they can fix."""

from omd_core import Session, SessionEvent

_NO_KEY = (
    "No API key is set. Export DEEPSEEK_API_KEY, or the variable your provider names, "
    "and run this again. In the web UI you can also enter it under Settings."
)


def _already_mentioned(_session: Session) -> set[str]:
    return set()


def remind(session: Session, event: SessionEvent) -> None:
    if session.host.name != "dsh" or session.parent:
        return
    if event.data.get("error") == "MISSING_CREDENTIAL":
        session.notify(_NO_KEY)
    mentioned = session.shared(_already_mentioned)
    changes = session.app.trust.waiting(session.workspace)
    waiting = {found.digest: found for change in changes if (found := change.new or change.old)}
    if waiting.keys() - mentioned:
        mentioned.update(waiting)
        first = next(iter(waiting.values()))
        others = f" and {len(waiting) - 1} more" if len(waiting) > 1 else ""
        session.notify(
            f"Waiting for your review in this project: the {first.kind} {first.name}{others}. "
            "Use /omd-trust or `omd trust add`."
        )
