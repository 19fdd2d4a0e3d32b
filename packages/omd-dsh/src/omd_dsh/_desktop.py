"""Desktop notifications for a waiting question and the end of a long turn."""

import html
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import attrs

from omd_core import Session, SessionEvent, describe, inside, one_line, redact

_APPLESCRIPT = "on run argv\ndisplay notification item 2 of argv with title item 1 of argv\nend run"


@attrs.frozen
class NotificationSettings:
    enabled: bool = describe("Show desktop notifications.", default=True)
    long_turn_seconds: float = describe("Notify at the end of a turn this long.", default=15.0)


def _turn_starts(_session: Session) -> list[float]:
    return []


def observe(session: Session, event: SessionEvent) -> None:
    settings = session.app.settings.get("notifications", NotificationSettings)
    if not settings.enabled or session.host.name != "dsh":
        return
    starts = session.shared(_turn_starts)
    if event.type == "approval.asked":
        _show(session, f"Waiting for your approval: {event.data['reason'] or event.data['tool']}")
    elif event.type == "question.asked":
        _show(session, "The agent has a question for you.")
    elif event.type == "turn.start":
        starts[:] = [time.monotonic()]
    elif starts and not session.parent and event.data["reason"] != "aborted":
        seconds = time.monotonic() - starts.pop()
        if seconds >= settings.long_turn_seconds:
            _show(session, f"The turn ended after {seconds:.0f} s ({event.data['reason']}).")


def _show(session: Session, text: str) -> None:
    title = one_line(f"oh-my-dsh: {session.workspace.root.name}")
    text, environ = one_line(redact(text))[:200], session.app.environ
    if sys.platform == "darwin":
        name, arguments = "osascript", ["-e", _APPLESCRIPT, title, text]
    else:
        # notify-send reads backslash escapes, and the desktop reads markup.
        body = html.escape(text, quote=False).replace("\\", "\\\\")
        name, arguments = "notify-send", ["--app-name=oh-my-dsh", "--", title, body]
    # Never a program that the agent could have put there, as in a project's node_modules/.bin.
    folders = [f for f in environ.get("PATH", "").split(":") if f.startswith("/")]
    safe = [f for f in folders if not inside(Path(f), session.workspace.folder)]
    if program := shutil.which(name, path=":".join(safe)):
        quiet = subprocess.DEVNULL
        child = subprocess.Popen(
            [program, *arguments], env=environ, stdin=quiet, stdout=quiet, stderr=quiet
        )
        threading.Thread(target=child.wait, daemon=True).start()
