"""Replacements in one text. Each keeps what it replaces, so it can be taken back."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from omd_core import OmdError

from ._text import Text


class Edit(NamedTuple):
    start: int
    old: str
    new: str

    @property
    def end(self) -> int:
        return self.start + len(self.old)


def read_edit(text: Text, sent: Mapping[str, Any], encoding: str) -> Edit:
    """A server's ``TextEdit``, with the file's own line endings."""
    start, end = (text.offset(sent["range"][side], encoding) for side in ("start", "end"))
    if end < start:
        raise OmdError("The server sent an edit that ends before it starts.")
    return Edit(start, text.content[start:end], text.with_own_endings(sent["newText"], start))


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """Insertions at one place keep the order they were sent in, as the protocol asks."""
    return sorted(edits, key=lambda edit: (edit.start, edit.end))


def apply_edits(text: Text, edits: Iterable[Edit]) -> Text:
    parts, done = [text.bom], 0
    for edit in in_order(edits):
        if edit.start < done:
            raise OmdError(f"Two edits overlap at {text.place(edit.start)}.")
        parts += [text.content[done : edit.start], edit.new]
        done = edit.end
    return Text("".join([*parts, text.content[done:]]))


def inverse(edits: Iterable[Edit]) -> Iterator[Edit]:
    """The edits that turn the edited text back."""
    shift = 0
    for edit in in_order(edits):
        yield Edit(edit.start + shift, edit.new, edit.old)
        shift += len(edit.new) - len(edit.old)


def workspace_edits(answer: Mapping[str, Any]) -> Iterator[tuple[str, int | None, list[Any]]]:
    """The address, document version and text edits of each file in a ``WorkspaceEdit``."""
    if answer.get("documentChanges") is None:
        for uri, edits in (answer.get("changes") or {}).items():
            yield uri, None, edits
        return
    for change in answer["documentChanges"]:
        if "kind" in change:
            raise OmdError(
                f"This rename would {change['kind']} a file. Only edits to text are supported."
            )
        document = change["textDocument"]
        yield document["uri"], document.get("version"), change["edits"]
