"""The edits of one rename as they are gathered, and what is known of the places left out."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from typing import Any

from omd_core import OmdError

from ._edits import Edit, in_order, read_edit, workspace_edits
from ._journal import listing
from ._server import Server, Spot
from ._symbols import name_pattern, occurrences

MAX_RESOLVED = 10_000


class Plan:
    """One rename's edits and warnings. ``named`` lists the files that mention the old name."""

    def __init__(self, server: Server, old: str, new: str) -> None:
        self.server, self.old, self.new = server, old, new
        self.edits: dict[str, dict[tuple[int, int], Edit]] = {}
        self.warnings: list[str] = []
        named = server.sources.tree.containing(old, code=server.spec.suffixes)
        self.named = [path for path in named if not server.sources.is_denied(path)]
        self._meanings: dict[Spot, list[Spot]] = {}
        self._pattern = name_pattern(server, old)

    def ask_rename(self, spot: Spot) -> list[tuple[str, Edit]]:
        """The server's edits for renaming what is at ``spot``."""
        server = self.server
        params = server.at(spot, newName=self.new)
        answer = server.connection.request("textDocument/rename", params) or {}
        found = []
        for uri, version, sent in workspace_edits(answer):
            path = server.path_of(uri)
            self.require_own(path)
            if version and server.version_of(path) not in (None, version):
                raise OmdError(f"The server edited an old version of {server.sources.name(path)}.")
            found += [(path, edit) for edit in self._read(path, sent)]
        return found

    def _read(self, path: str, sent: Iterable[Mapping[str, Any]]) -> Iterable[Edit]:
        text, edits = self.server.sources.text(path), dict[tuple[int, int], Edit]()
        for edit in (read_edit(text, each, self.server.encoding) for each in sent):
            if edit.old and self.old not in edit.old and self.new in edit.new:
                raise OmdError(
                    f"The server would replace {edit.old[:40]!r}, not {self.old}, at "
                    f"{self.server.sources.place(path, edit.start)}. Nothing was proposed."
                )
            # A server takes the mark of `.class`, `#id` or `#private` for part of the name.
            marked = edit.old in (f".{self.old}", f"#{self.old}")
            if marked and edit.new == self.new and self.new[0] != "#":
                edit = Edit(edit.start + 1, self.old, self.new)
            if not edit.old and (earlier := edits.get((edit.start, edit.end))):
                edit = edit._replace(new=earlier.new + edit.new)
            if edit.old and edits.get((edit.start, edit.end), edit) != edit:
                raise OmdError(f"Two edits overlap at {text.place(edit.start)}.")
            edits[edit.start, edit.end] = edit
        return [edit for edit in edits.values() if edit.old != edit.new]

    def require_own(self, path: str) -> None:
        if not self.server.sources.is_own(path):
            raise OmdError(
                f"Renaming {self.old} would change {path}, which is outside the workspace or "
                "belongs to an installed library. Nothing was proposed."
            )

    def add(self, path: str, edit: Edit) -> None:
        edits = self.edits.setdefault(path, {})
        # Renaming both halves of `old as old`, one after the other, leaves no need for an alias.
        halves = {edits.get((edit.start, edit.end), edit).new, edit.new}
        if halves == {f"{self.old} as {self.new}", f"{self.new} as {self.old}"}:
            edits[edit.start, edit.end] = edit._replace(new=self.new)
        else:
            edits.setdefault((edit.start, edit.end), edit)

    def replace(self, spot: Spot) -> None:
        self.require_own(spot.path)
        self.add(spot.path, Edit(spot.start, self.old, self.new))

    def warn(self, what: str, spots: Iterable[Spot]) -> None:
        places = [self.server.sources.place(spot.path, spot.start) for spot in spots]
        if places:
            self.warnings.append(f"{what}: {listing(places)}")

    def left_in(self, path: str) -> list[Spot]:
        """The occurrences of the old name in a file that would outlive the edits."""
        edits = in_order(self.edits.get(path, {}).values())
        edits = [edit for edit in edits if edit.old and not self._pattern.search(edit.new)]
        starts = [edit.start for edit in edits]
        return [
            spot
            for spot in occurrences(self.server, path, self.old)
            if not (at := bisect_right(starts, spot.start)) or edits[at - 1].end < spot.end
        ]

    def left_in_code(self) -> list[Spot]:
        """Those in the server's language, the edited files first."""
        server = self.server
        paths = dict.fromkeys([*sorted(self.edits), *self.named])
        code = [p for p in paths if server.spec.language_of(p) and server.sources.readable(p)]
        return [spot for path in code for spot in self.left_in(path)]

    def meanings(self, spots: Iterable[Spot]) -> dict[Spot, list[Spot]]:
        """The definitions of each spot. Those past the limit are left out."""
        spots = list(spots)
        room = max(MAX_RESOLVED - len(self._meanings), 0)
        fresh = [spot for spot in spots if spot not in self._meanings][:room]
        self._meanings.update(zip(fresh, self.server.find_each("definition", fresh), strict=True))
        return {spot: self._meanings[spot] for spot in spots if spot in self._meanings}
