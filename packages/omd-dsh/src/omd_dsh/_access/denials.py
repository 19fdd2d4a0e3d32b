"""Tells the model when the sandbox is why a command failed, and what it can propose."""

import os
import re
from collections.abc import Iterator

from omd_core import App, Session, ToolFinished
from omd_sandbox import DENIAL, kernel_limits, session_policy

from .._file_guard import HOW_TO_ASK

_TOOL = "sandbox_control"
_WRITE_ERRORS = ("read-only file system", "permission denied", "erofs", "eacces")
_LOGIN_ERRORS = (
    *("publickey", "host key verification", "could not read username", "gpg failed", "auth login"),
    *("unable to locate cred", "eneedauth", "e401", "no configuration has been provided"),
)
_WHOLE_WORDS = ("erofs", "eacces", "e401")


def explain(session: Session, event: ToolFinished) -> None:
    """After a call that the sandbox denied, tell the model why and offer ``sandbox_control``."""
    text, arguments = event.text, event.arguments
    if _TOOL in text and (DENIAL in text or event.is_error):
        session.tools.offer(_TOOL)
        return
    command = arguments.get("command")
    if event.name != "bash" or not isinstance(command, str):
        return
    if arguments.get("sandbox_permissions") == "danger-full-access":
        return
    told = session.shared(_already_told)
    for note in _notes(session, command, text):
        if note not in told:
            told.add(note)
            session.tell(note)
            session.tools.offer(_TOOL)


def report_limits(session: Session) -> None:
    """Tell the user, as a session starts, what this kernel cannot enforce."""
    for limit in session.app.shared(_limits):
        session.notify(limit)


def _notes(session: Session, command: str, output: str) -> Iterator[str]:
    home = str(session.app.home.user)
    denied, no_login = (_says(output, errors) for errors in (_WRITE_ERRORS, _LOGIN_ERRORS))
    # Under bubblewrap a hidden folder looks empty, so there may be no error at all.
    mentioned = re.sub(r"~(?=/)|\$HOME\b|\$\{HOME\}", lambda _: home, command) + output
    if not (denied or no_login or f"{home}/." in mentioned):
        return
    if (policy := session_policy(session)) is None:
        return
    if hidden := [str(path) for path in policy.hide if re.search(_whole(path), mentioned)]:
        yield f"The sandbox hides {', '.join(hidden[:3])}. {HOW_TO_ASK['readable']}"
    elif no_login:
        yield f"The sandbox hides the user's keys and logins. {HOW_TO_ASK['readable']}"
    elif denied and not policy.write:
        yield "The sandbox is read-only in this session. Only the user can change that."
    elif denied:
        yield (
            "That may be the sandbox, which lets you write only the workspace, $TMPDIR and "
            f"$XDG_CACHE_HOME; sudo, chown and chmod will not help. {HOW_TO_ASK['writable']}"
        )


def _says(output: str, errors: tuple[str, ...]) -> bool:
    """A regular expression would take 0.2 s for each megabyte."""
    text = output.lower()
    found = (error for error in errors if error in text)
    return any(each not in _WHOLE_WORDS or re.search(rf"\b{each}\b", text) for each in found)


def _whole(path: os.PathLike[str]) -> str:
    return rf"{re.escape(os.fspath(path))}(?![\w.-])"


def _already_told(_session: Session) -> set[str]:
    return set()


def _limits(app: App) -> list[str]:
    return kernel_limits(app.environ)
