"""Holds the harness's file tools, which do not pass through the sandbox, to the same policy."""

import time
from pathlib import Path

from omd_core import Session, ToolRequest, Verdict
from omd_sandbox import (
    FROZEN,
    Policy,
    backend,
    can_read,
    can_search,
    can_write,
    git_objection,
    is_frozen,
    is_protected,
    workspace_policy,
)

HOW_TO_ASK = {
    field: f"If the work needs it, propose sandbox_control (prepare_open, {field})."
    for field in ("readable", "writable")
}
# A hook or a question may hold a call up, and the policy may change meanwhile.
_FRESH_SECONDS = 0.1


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    """Refuse hidden reads and protected writes. Other writes are checked as they are made."""
    paths = _named_paths(request)
    if not paths or session.permission_mode == "danger-full-access":
        return None
    editing = request.name == "str_replace_editor" and request.arguments.get("command") != "view"
    writing = editing or request.name in ("write", "edit")
    began, policy = time.monotonic(), workspace_policy(session, writing=writing)
    session.shared(_judged)[writing] = (request.call_id, began, policy)
    for named in paths:
        path = session.cwd / named
        if writing and is_protected(policy, path):
            return Verdict("deny", _protected(named))
        if not writing and (reason := _why_unreadable(session, policy, request, named)):
            return Verdict("deny", reason)
    return None


def just_judged(session: Session, call_id: str | None, *, writing: bool) -> Policy | None:
    """The policy by which this call was judged, if that was a moment ago."""
    latest, began, policy = session.shared(_judged).get(writing, ("", 0.0, None))
    return policy if latest == call_id and time.monotonic() - began < _FRESH_SECONDS else None


def _judged(_session: Session) -> dict[bool, tuple[str, float, Policy]]:
    return {}


def hidden(named: str) -> str:
    return f"{named} is hidden by the sandbox. {HOW_TO_ASK['readable']}"


def why_unwritable(policy: Policy, path: Path) -> str:
    """Empty if the file tools may write ``path``."""
    if is_protected(policy, path):
        return _protected(str(path))
    if can_write(policy, path):
        return ""
    if is_frozen(policy, path):
        return f"{path} {FROZEN}"
    if objection := git_objection(policy, path):
        return (
            f"The sandbox denied this: {objection}. Propose it with sandbox_control "
            "(prepare_git_hook or prepare_git_setting)."
        )
    return (
        f"The sandbox denied writing {path}. Keep scratch files in the workspace. "
        + HOW_TO_ASK["writable"]
    )


def _protected(named: str) -> str:
    return f"{named} is protected by the sandbox: only the user may change it."


def _why_unreadable(session: Session, policy: Policy, request: ToolRequest, named: str) -> str:
    path = session.cwd / named
    if not can_read(policy, path):
        return hidden(named)
    # Bubblewrap shows glob no names in a hidden folder.
    lists_names = request.name == "glob" and backend(session.app.environ) == "landlock"
    if not (request.name == "grep" or lists_names) or can_search(policy, path):
        return ""
    # A search skips what is hidden inside the workspace, which this policy lists apart.
    if can_search(workspace_policy(session, writing=True), path):
        return ""
    return (
        f"{path} contains files that are hidden from you, such as credentials. "
        "Search a narrower folder, or use grep or find in the shell, which leave them out."
    )


def _named_paths(request: ToolRequest) -> list[str]:
    """The paths in a file tool's arguments. The harness itself rejects malformed ones."""
    files = request.arguments.get("files")
    entries = [request.arguments, *(files if isinstance(files, list) else ())]
    keys = ("file_path", "path")
    values = [entry.get(key) for entry in entries if isinstance(entry, dict) for key in keys]
    named = [value for value in values if isinstance(value, str)]
    searches_cwd = request.name in ("grep", "glob") and not request.arguments.get("path")
    return [*named, "."] if searches_cwd else named
