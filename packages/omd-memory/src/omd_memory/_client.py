"""AgentMemory's REST API. It follows no redirect, so nothing goes to a second address."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any

from omd_core import OmdError, one_line, redact

from ._endpoint import SECRET, Endpoint

_MAX_REPLY_BYTES = 4 << 20
_BAD_REQUEST = (400, 413, 422)


class Unavailable(OmdError):
    """The same request may work later."""


class Rejected(OmdError):
    """The server will never take this request."""


def request(endpoint: Endpoint, route: str, body: str | None, seconds: float) -> dict[str, Any]:
    """POST the JSON text ``body``, or GET without one."""
    status, raw = _exchange(endpoint, route, body, seconds)
    try:
        reply = json.loads(raw)
    except (ValueError, RecursionError):
        reply = None
    fields: dict[str, Any] = reply if isinstance(reply, dict) else {}
    if status in (401, 403):
        raise Unavailable(f"{endpoint.url} refused the secret (HTTP {status}). Check {SECRET}.")
    # The server also answers 201 to an observation that it did not store.
    if status in _BAD_REQUEST or (status < 300 and fields.get("success") is False):
        reason = redact(str(fields.get("error") or f"HTTP {status}")[:1000], [endpoint.secret])
        raise Rejected(one_line(reason[:200]))
    if status >= 300:
        raise Unavailable(f"{endpoint.url} answered HTTP {status}.")
    if not isinstance(reply, dict):
        raise Unavailable(f"{endpoint.url} does not answer as AgentMemory does.")
    return fields


def _exchange(
    endpoint: Endpoint, route: str, body: str | None, seconds: float
) -> tuple[int, bytes]:
    headers = {"Content-Type": "application/json"}
    if endpoint.secret:
        headers["Authorization"] = f"Bearer {endpoint.secret}"
    kind = HTTPSConnection if endpoint.secure else HTTPConnection
    port, path = endpoint.port or kind.default_port, f"{endpoint.path}/agentmemory/{route}"
    try:
        with closing(kind(endpoint.host, port, timeout=seconds)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            with connection.getresponse() as response:
                return response.status, response.read(_MAX_REPLY_BYTES)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise Unavailable(f"{endpoint.url} does not answer ({cause}).") from None
