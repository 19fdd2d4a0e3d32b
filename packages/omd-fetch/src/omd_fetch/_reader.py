"""Turns a URL into text, a part at a time."""

import threading
from collections.abc import Callable
from typing import Any

from omd_core import App, OmdError, digest

from ._client import create
from ._converters import Converters
from ._deadline import Deadline
from ._media import Page, decode, kind_of
from ._shelf import Shelf
from ._target import Target


class Reader:
    def __init__(self, app: App) -> None:
        self._client = app.shared(create)
        self._settings = self._client.settings
        self._shelf = Shelf(app.home.ledger.with_name("fetched"))
        self._converters = Converters(app)
        app.on_close(self._converters.close)

    def read(
        self,
        url: str,
        view: str,
        offset: int,
        cancelled: threading.Event,
        check_host: Callable[[str], None] | None = None,
    ) -> dict[str, Any]:
        """One part of a page. Offset 0 downloads it afresh; later offsets use the kept copy."""
        if offset < 0:
            raise OmdError("The offset cannot be negative.")
        key = self._key(Target.parse(url).url, view)
        kept = self._shelf.get(key) if offset else None
        page = kept or self._load(url, view, cancelled, check_host)
        text, size = page.text, self._settings.page_characters
        if kept is None:
            for name in {key, self._key(page.url, view)}:
                self._shelf.put(name, page if len(text) > size else None)
        if offset > len(text):
            raise OmdError(f"The offset {offset} is past the end, which is at {len(text)}.")
        end = offset + size
        if end < len(text):
            end = text.rfind("\n", end - size // 4, end) + 1 or end
        part = {
            "url": page.url,
            "status": page.status,
            "content": text[offset:end],
            "next_offset": end if end < len(text) else None,
        }
        again = "Downloaded afresh, so offsets may have moved." if offset and not kept else ""
        note = f"{page.note} {again}".strip()
        return {**part, "note": note} if note else part

    def _key(self, url: str, view: str) -> str:
        # With the guard in the key, a page is no longer served once its host is disallowed.
        return digest(repr((url, view, self._client.guard)))

    def _load(
        self,
        url: str,
        view: str,
        cancelled: threading.Event,
        check_host: Callable[[str], None] | None,
    ) -> Page:
        if view != "raw":
            self._converters.warm()
        fetched = self._client.get(
            url, check_host=check_host, cancelled=cancelled, follow_refresh=view != "raw"
        )
        kind, note = kind_of(fetched), ""
        limit = f"{self._settings.max_bytes} bytes (fetch.max_bytes)"
        if kind == "pdf" and fetched.truncated:
            raise OmdError(f"The PDF is larger than {limit}, and a part of one cannot be read.")
        if kind == "pdf" or (kind == "html" and view != "raw"):
            deadline = Deadline("Converting the page", self._settings.timeout, cancelled)
            body = fetched.body if kind == "pdf" else decode(fetched).encode()
            text, note = self._converters.convert(kind, view, fetched.url, body, deadline)
        else:
            text = decode(fetched)
        if fetched.truncated:
            note = f"{note} The download was cut off at {limit}.".strip()
        return Page(fetched.url, fetched.status, text, note)
