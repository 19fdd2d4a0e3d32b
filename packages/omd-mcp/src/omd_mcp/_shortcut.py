"""Calls to a lazy server's tools, answered without a trip round the SDK's event loop.

That trip costs as much as all the rest of a proxied call. A call that turns out to need the
user's answer is handed to the SDK after all.
"""

from collections.abc import Callable, Mapping
from typing import Any

from mcp import types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from ._channel import Channel
from ._host import Exchange, Question

Start = Callable[[Exchange, str, Mapping[str, Any]], None]


class Shortcut:
    """Closed until ``learn`` is told what the SDK agreed with the client."""

    def __init__(self, start: Start) -> None:
        self.handed_over: dict[object, Exchange] = {}
        self._start = start
        self._running: dict[object, Exchange] = {}
        self._agreed: tuple[str | None, bool] | None = None

    def learn(self, revision: str, can_ask: bool) -> None:
        self._agreed = revision if revision in MODERN_PROTOCOL_VERSIONS else None, can_ask

    def take(self, channel: Channel, message: dict[str, Any]) -> bool:
        match message:
            case {
                "method": "notifications/cancelled",
                "params": {"requestId": int() | str() as key},
            }:
                if exchange := self._running.get(key):
                    exchange.cancelled.set()
            case {
                "method": "tools/call",
                "id": int() | str() as key,
                "params": {"name": str(name), "arguments": dict(arguments), **rest},
            } if self._agreed and name.startswith("mcp__") and rest.keys() <= {"_meta"}:
                revision, can_ask = self._agreed
                meta = rest.get("_meta", {})
                if isinstance(meta, dict) and meta.get(types.PROTOCOL_VERSION_META_KEY) == revision:
                    self._start(self._exchange(channel, message, key, can_ask), name, arguments)
                    return True
        return False

    def _exchange(
        self, channel: Channel, message: dict[str, Any], key: object, can_ask: bool
    ) -> Exchange:
        def post(item: Question | types.CallToolResult) -> None:
            self._running.pop(key, None)
            if not isinstance(item, types.CallToolResult):
                exchange.post = exchange.enqueue
                exchange.post(item)
                self.handed_over[key] = exchange
                channel.deliver(message)
            elif not exchange.cancelled.is_set():
                channel.post(id=key, result=item.model_dump(by_alias=True, exclude_none=True))

        exchange = self._running[key] = Exchange(str(key), can_ask, channel.loop)
        exchange.post = post
        return exchange
