"""One running language server, kept in step with the files on disk."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote_from_bytes, unquote, urlsplit

from omd_core import OmdError

from ._catalog import Spec
from ._connection import Connection
from ._sources import Sources
from ._text import ENCODINGS, Text

KEPT_OPEN = 100
MAX_OPENED = 2000
_QUIET_SECONDS = 0.3
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_CAPABILITIES = {
    "general": {"positionEncodings": ENCODINGS},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
    "workspace": {
        "applyEdit": False,
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
        "workspaceEdit": {"documentChanges": True},
    },
    "textDocument": {
        "diagnostic": {},
        "publishDiagnostics": {},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "hover": {"contentFormat": ["plaintext", "markdown"]},
    },
}


class Spot(NamedTuple):
    """A stretch of a file, as offsets into its ``Text``."""

    path: str
    start: int
    end: int


def uri_of(path: str) -> str:
    return f"file://{quote_from_bytes(os.fsencode(path))}"


def _locations(answer: Any) -> list[Mapping[str, Any]]:
    return [answer] if isinstance(answer, Mapping) else answer or []


class Server:
    """A language server. ``sources`` is the current call's view of the files."""

    def __init__(self, spec: Spec, connection: Connection, sources: Sources) -> None:
        self.spec, self.connection, self.sources = spec, connection, sources
        self._opened: dict[str, tuple[int, str]] = {}
        self._version = 0
        root = uri_of(str(sources.folder))
        request = {
            # A confined server cannot see our process, and would take that for our exit.
            "processId": None,
            "clientInfo": {"name": "oh-my-dsh"},
            "rootUri": root,
            "workspaceFolders": [{"uri": root, "name": sources.folder.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": spec.options,
        }
        self.capabilities = connection.request("initialize", request)["capabilities"]
        self.encoding = self.capabilities.get("positionEncoding", "utf-16")
        if self.encoding not in ENCODINGS:
            raise OmdError(f"The {spec.name} server counts positions in {self.encoding!r}.")
        connection.notify("initialized", {})
        if spec.settings:
            connection.notify("workspace/didChangeConfiguration", {"settings": spec.settings})
        connection.expect_work()

    def provides(self, feature: str) -> bool:
        return self.capabilities.get(f"{feature}Provider") not in (None, False)

    def require(self, feature: str) -> None:
        if not self.provides(feature):
            raise OmdError(f"The {self.spec.name} server does not offer {feature}.")

    def follow(self, sources: Sources) -> None:
        """Tell the server what has changed on disk since the last call."""
        before, now = self.sources.tree.files, sources.tree.files
        self.sources = sources
        changes: dict[str, int] = {}
        if before != now:
            changes = dict.fromkeys(before.keys() - now.keys(), _DELETED)
            for path, _ in now.items() - before.items():
                changes[path] = _CHANGED if path in before else _CREATED
        for path in list(self._opened)[:-KEPT_OPEN]:
            self.close(path)
        for path in [path for path in self._opened if path in changes or path not in now]:
            self._refresh(path)
        if changes:
            events = [{"uri": uri_of(path), "type": kind} for path, kind in changes.items()]
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": events})
            self.connection.expect_work()

    def _refresh(self, path: str) -> None:
        try:
            content = self.sources.text(path).content
        except OmdError:
            self.close(path)
        else:
            if content != self._opened[path][1]:
                self.show(path, content)

    def open(self, path: str) -> dict[str, Any]:
        """Make sure the server has the file, and return the parameter that names it."""
        if path in self._opened:
            self._opened[path] = self._opened.pop(path)
        else:
            self.show(path, self.sources.text(path).content)
        return {"textDocument": {"uri": uri_of(path)}}

    def document(self, path: str) -> dict[str, Any]:
        """Like ``open``, but left to a server that follows the file on disk by itself."""
        on_disk = self.spec.sees_all and path in self.sources.tree.files
        if on_disk and not self.sources.text(path).bom:
            return {"textDocument": {"uri": uri_of(path)}}
        return self.open(path)

    def show(self, path: str, content: str) -> None:
        """Have the server take ``content`` for the file's text."""
        self._version += 1
        document = {"uri": uri_of(path), "version": self._version}
        if path in self._opened:
            params = {"textDocument": document, "contentChanges": [{"text": content}]}
            self.connection.notify("textDocument/didChange", params)
        else:
            document |= {"languageId": self.spec.language_of(path), "text": content}
            self.connection.notify("textDocument/didOpen", {"textDocument": document})
        self._opened[path] = (self._version, content)
        self.connection.expect_work()

    def close(self, path: str) -> None:
        if self._opened.pop(path, None):
            self.connection.notify("textDocument/didClose", {"textDocument": {"uri": uri_of(path)}})

    def version_of(self, path: str) -> int | None:
        return self._opened[path][0] if path in self._opened else None

    def take_in(self, paths: Iterable[str]) -> None:
        """Open the files that the server would miss in a search, or would miscount columns in."""
        texts = {path: self.sources.readable(path) for path in paths if self.spec.language_of(path)}
        # Servers disagree on whether a byte order mark on disk takes up a column.
        wanted = [p for p, text in texts.items() if text and (text.bom or not self.spec.sees_all)]
        documents = [self.open(path) for path in wanted[:MAX_OPENED]]
        if not self.spec.prompt and self.provides("documentSymbol"):
            # An answer about a file shows that the server has parsed it.
            self.connection.request_each("textDocument/documentSymbol", documents)
        self.wait_until_indexed()

    def wait_until_indexed(self) -> None:
        if not self.spec.prompt:
            self.connection.wait_until_indexed(_QUIET_SECONDS)

    def at(self, spot: Spot, **rest: Any) -> dict[str, Any]:
        position = self.sources.text(spot.path).position(spot.start, self.encoding)
        return {**self.document(spot.path), "position": position, **rest}

    def find(self, feature: str, spot: Spot) -> list[Spot]:
        """The definition, references or implementation of what is at ``spot``."""
        return self.find_each(feature, [spot], strict=True)[0]

    def find_each(
        self, feature: str, spots: Sequence[Spot], *, strict: bool = False
    ) -> list[list[Spot]]:
        if not self.provides(feature):
            return [[] for _ in spots]
        rest = {"context": {"includeDeclaration": True}} if feature == "references" else {}
        method, batch = f"textDocument/{feature}", [self.at(spot, **rest) for spot in spots]
        while True:
            if strict:
                answers = [self.connection.request(method, params) for params in batch]
            else:
                answers = self.connection.request_each(method, batch)
            found = list(map(_locations, answers))
            if not self._opened_marked_files(each for answer in found for each in answer):
                return [list(dict.fromkeys(map(self.spot_of, answer))) for answer in found]

    def definitions_if(
        self, path: str, content: str, offsets: Sequence[int], feature: str = "definition"
    ) -> list[list[Spot]]:
        """The definitions at ``offsets`` if the file held ``content``."""
        text, document = Text(content), self.open(path)
        batch = [{**document, "position": text.position(at, self.encoding)} for at in offsets]
        self.show(path, content)
        try:
            answers = self.connection.request_each(f"textDocument/{feature}", batch)
        finally:
            self.show(path, self.sources.text(path).content)
        return [list(map(self.spot_of, _locations(answer))) for answer in answers]

    def _opened_marked_files(self, locations: Iterable[Mapping[str, Any]]) -> bool:
        """Open files with a byte order mark whose first line was named, to ask again."""
        version = self._version
        for location in locations:
            if "uri" in location and location["range"]["start"]["line"] == 0:
                path = self.path_of(location["uri"])
                if (text := self.sources.readable(path)) and text.bom:
                    self.open(path)
        return version != self._version

    def path_of(self, uri: str) -> str:
        """The real path behind a ``file:`` address. Any other address stays as it is."""
        if uri not in self.sources.paths:
            parts = urlsplit(uri)
            local = parts.scheme == "file" and parts.netloc in ("", "localhost")
            path = unquote(parts.path, errors="surrogateescape")
            known = local and path in self.sources.tree.files
            self.sources.paths[uri] = path if known else str(Path(path).resolve()) if local else uri
        return self.sources.paths[uri]

    def spot_of(self, location: Mapping[str, Any]) -> Spot:
        path = self.path_of(location.get("uri") or location["targetUri"])
        return self.spot_in(path, location.get("range") or location.get("targetSelectionRange"))

    def spot_in(self, path: str, span: Mapping[str, Any] | None) -> Spot:
        text: Text | None = self.sources.readable(path)
        if text is None or span is None:
            return Spot(path, 0, 0)
        return Spot(path, *(text.offset(span[side], self.encoding) for side in ("start", "end")))
