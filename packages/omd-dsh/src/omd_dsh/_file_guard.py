"""Holds the harness's file tools, which do not pass through the sandbox, to the same policy."""

from pathlib import Path

import attrs

from omd_core import Session, ToolRequest, Verdict
from omd_sandbox import Policy, base_policy, can_read, can_search, is_protected


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    if session.permission_mode == "danger-full-access":
        return None
    policy = session.shared(_policy)
    for named in _named_paths(request):
        if reason := _refusal(policy, request, named, session.cwd / named):
            return Verdict("deny", reason)
    return None


def unwritable(named: str) -> str:
    return f"{named} is protected: it holds state, code or settings that only the user may change."


def _policy(session: Session) -> Policy:
    return attrs.evolve(base_policy(session.app), write=[session.workspace.folder])


def _refusal(policy: Policy, request: ToolRequest, named: str, path: Path) -> str:
    editing = request.name == "str_replace_editor" and request.arguments.get("command") != "view"
    if editing or request.name in ("write", "edit"):
        return unwritable(named) if is_protected(policy, path) else ""
    if not can_read(policy, path):
        return f"{named} is hidden from the file tools."
    # Listing names, as glob does, gives nothing away.
    if request.name == "grep" and not can_search(policy, path):
        return (
            f"{path} contains files that are hidden from you, such as credentials. "
            "Search a narrower folder, or run grep in the shell, which leaves them out."
        )
    return ""


def _named_paths(request: ToolRequest) -> list[str]:
    """The harness rejects arguments of any other shape itself."""
    files = request.arguments.get("files")
    entries = [request.arguments, *(files if isinstance(files, list) else ())]
    keys = ("file_path", "path")
    values = [entry.get(key) for entry in entries if isinstance(entry, dict) for key in keys]
    named = [value for value in values if isinstance(value, str)]
    searches_cwd = request.name in ("grep", "glob") and not request.arguments.get("path")
    return [*named, "."] if searches_cwd else named
