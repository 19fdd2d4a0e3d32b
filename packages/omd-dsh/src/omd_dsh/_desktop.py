"""The desktop: its browser, and notifications of a question or the end of a long turn."""

import html
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from omd_core import App, OmdError, Session, SessionEvent, describe, inside, one_line, redact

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
    _start(name, arguments, environ, session.workspace.folder)


def open_browser(app: App, params: Mapping[str, Any], _cancelled: threading.Event) -> None:
    name = "open" if sys.platform == "darwin" else "xdg-open"
    if not _start(name, [params["url"]], app.environ, Path.cwd()):
        raise OmdError(f"{name} is not installed")


def _start(name: str, arguments: list[str], environ: Mapping[str, str], workspace: Path) -> bool:
    # Never a program that the agent could have put there, as in a project's node_modules/.bin.
    folders = [f for f in environ.get("PATH", "").split(":") if f.startswith("/")]
    path = ":".join(f for f in folders if not inside(Path(f), workspace))
    if program := shutil.which(name, path=path):
        quiet = subprocess.DEVNULL
        child = subprocess.Popen(
            [program, *arguments],
            env={**environ, "PATH": path},
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,  # Ctrl-C in omd must not close the user's browser.
        )
        threading.Thread(target=child.wait, daemon=True).start()
    return program is not None
