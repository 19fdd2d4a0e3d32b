"""``hash_edit``."""

import os
from pathlib import Path
from typing import Literal

import attrs

from omd_core import Call, OmdError, ToolRequest, describe, file_lock, write_atomically
from omd_sandbox import FROZEN, can_read, can_write, commands_paused, is_frozen, session_policy

from ._document import Document

MAX_ROWS = 1000
MAX_REPLY_BYTES = 48_000


@attrs.frozen
class Arguments:
    operation: Literal["read", "replace", "insert_after"]
    file_path: str
    offset: int = describe("read: first line", default=1, validator=attrs.validators.ge(1))
    limit: int = describe("read: up to 1000", default=200, validator=attrs.validators.ge(1))
    start_anchor: str = ""
    end_anchor: str = ""
    expected_anchors: tuple[str, ...] = describe(
        "replace: the anchor of every line from start to end", default=()
    )
    anchor: str = describe("insert_after: a line's anchor, or 0 for the top", default="")
    text: str | None = describe("New lines, without anchors. Empty deletes.", default=None)


def run(arguments: Arguments, call: Call) -> str:
    """Read lines as LINE:HASH|text, then replace them or insert after one by anchor (LINE:HASH).
    An edit is refused if an anchored line has changed."""
    path = Path(os.path.realpath(call.session.cwd / arguments.file_path))
    policy = session_policy(call.session)
    if policy and not can_read(policy, path):
        raise OmdError(f"{arguments.file_path} is hidden from the file tools.")
    call.session.require(ToolRequest("read", {"file_path": arguments.file_path}, call.id), call)
    document = Document.read(path)
    if arguments.operation == "read":
        return _page(document, arguments.offset, min(arguments.limit, MAX_ROWS))
    _require_writable(path, arguments, call)
    return _edit(document, path, arguments, call)


def _require_writable(path: Path, arguments: Arguments, call: Call) -> None:
    if (policy := session_policy(call.session)) and not can_write(policy, path):
        why = f"cannot be written in {call.session.permission_mode} mode."
        raise OmdError(f"{arguments.file_path} {FROZEN if is_frozen(policy, path) else why}")


def _page(document: Document, first: int, count: int) -> str:
    rows = document.rows(first, first + count - 1, MAX_REPLY_BYTES)
    total, following = len(document.lines), first + len(rows)
    more = f"; read on from offset {following}" if following <= total else ""
    return "\n".join([*rows, f"[{total} lines{more}]"])


def _edit(document: Document, path: Path, arguments: Arguments, call: Call) -> str:
    if arguments.text is None:
        raise OmdError(f"{arguments.operation} needs text. To delete lines, pass an empty text.")
    after, count = _range(document, arguments)
    old = b"".join(document.lines[after : after + count]).decode()
    # Guards and hooks written for the harness's edit tool must see this edit too.
    as_edit = {"file_path": arguments.file_path, "old_string": old, "new_string": arguments.text}
    call.session.require(ToolRequest("edit", as_edit, call.id), call)
    if not os.access(path, os.W_OK):
        raise OmdError(f"{path} is marked read-only.")
    with file_lock(call.app.home.locks / "hash-edit"), commands_paused():
        # The user may have taken a while to answer a guard, so all is checked again.
        _require_writable(path, arguments, call)
        document = Document.read(path)
        added = document.splice(*_range(document, arguments), arguments.text)
        write_atomically(path, document.content, below=Path(path.anchor))
    # The model has just written these lines, so it needs only their anchors.
    anchors = [document.anchor(after + 1 + line) for line in range(min(added, MAX_ROWS))]
    following = _page(document, after + added + 1, 1)
    said = f"Removed {count} lines and added {added}; later lines have new anchors."
    return "\n".join([said, *anchors, following])


def _range(document: Document, arguments: Arguments) -> tuple[int, int]:
    """The line before the edit, and how many lines it replaces."""
    if arguments.operation == "insert_after":
        return 0 if arguments.anchor == "0" else document.line_at(arguments.anchor), 0
    ends = [arguments.start_anchor, arguments.end_anchor]
    anchors = [*filter(None, ends), *arguments.expected_anchors]
    if not anchors:
        raise OmdError("replace needs start_anchor, end_anchor and expected_anchors.")
    checked = {document.line_at(anchor) for anchor in anchors}
    first = document.line_at(ends[0]) if ends[0] else min(checked)
    last = document.line_at(ends[1]) if ends[1] else max(checked)
    if first > last or checked != set(range(first, last + 1)):
        raise OmdError(
            f"expected_anchors must hold the anchor of each line from {first} up to {last}, "
            "and no other."
        )
    return first - 1, last - first + 1
