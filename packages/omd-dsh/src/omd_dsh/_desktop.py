"""The desktop: its browser, and notifications of a question or the end of a long turn."""

import sys
import threading
import time
from collections.abc import Mapping
from typing import Any

import attrs

from omd_contracts.session_events import ApprovalAsked, QuestionAsked, TurnEnded, TurnStarted
from omd_core import App, OmdError, Session, describe, one_line, redact
from omd_sandbox import Unconfined, detach, find_program, trusted_environment

_APPLESCRIPT = "on run argv\ndisplay notification item 2 of argv with title item 1 of argv\nend run"


@attrs.frozen
class NotificationSettings:
    enabled: bool = describe("Show desktop notifications.", default=True)
    long_turn_seconds: float = describe("Notify at the end of a turn this long.", default=15.0)


def _turn_starts(_session: Session) -> list[float]:
    return []


def observe(
    session: Session, event: TurnStarted | TurnEnded | ApprovalAsked | QuestionAsked
) -> None:
    settings = session.app.settings.get("notifications", NotificationSettings)
    if not settings.enabled or session.host.name != "dsh":
        return
    starts = session.shared(_turn_starts)
    if isinstance(event, ApprovalAsked):
        _show(session, f"Waiting for your approval: {event.reason or event.tool}")
    elif isinstance(event, QuestionAsked):
        _show(session, "The agent has a question for you.")
    elif isinstance(event, TurnStarted):
        starts[:] = [time.monotonic()]
    elif starts and not session.parent and event.reason != "aborted":
        seconds = time.monotonic() - starts.pop()
        if seconds >= settings.long_turn_seconds:
            _show(session, f"The turn ended after {seconds:.0f} s ({event.reason}).")


def _show(session: Session, text: str) -> None:
    title = one_line(f"oh-my-dsh: {session.workspace.root.name}")
    text = one_line(redact(text))[:200]
    if sys.platform == "darwin":
        name, arguments = "osascript", ["-e", _APPLESCRIPT, title, text]
    else:
        import html

        # notify-send reads backslash escapes, and the desktop reads markup.
        body = html.escape(text, quote=False).replace("\\", "\\\\")
        name, arguments = "notify-send", ["--app-name=oh-my-dsh", "--", title, body]
    _start(session.app, name, arguments)


def open_browser(app: App, params: Mapping[str, Any], _cancelled: threading.Event) -> None:
    name = "open" if sys.platform == "darwin" else "xdg-open"
    if not _start(app, name, [params["url"]]):
        raise OmdError(f"{name} is not installed")


def _start(app: App, name: str, arguments: list[str]) -> bool:
    if program := find_program(app, name):
        detach([program, *arguments], Unconfined.DESKTOP, env=trusted_environment(app))
    return program is not None
