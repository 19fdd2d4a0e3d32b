"""URLs, read as a browser reads them, so that each host has one spelling."""

import attrs
from ada_url import URL

from omd_core import OmdError, Refusal, one_line

from ._addresses import Address, literal

MAX_URL_CHARACTERS = 16_384


@attrs.frozen
class Target:
    """``host`` has no brackets or final dot; ``authority`` is the ``Host`` header."""

    url: str
    secure: bool
    host: str
    port: int
    authority: str
    path: str

    @property
    def address(self) -> Address | None:
        return literal(self.host)

    @classmethod
    def parse(cls, text: str, base: str | None = None) -> "Target":
        if len(text) > MAX_URL_CHARACTERS:
            raise OmdError(f"The URL is longer than {MAX_URL_CHARACTERS} characters.")
        try:
            url = URL(text, base)
        except ValueError:
            raise OmdError(
                f"Not a valid URL: {one_line(text[:200])!r}. Give one like https://example.com/."
            ) from None
        if url.protocol not in ("http:", "https:"):
            raise Refusal(
                f"Refused: only http and https URLs are fetched, not {url.protocol[:-1]}."
            )
        if url.username or url.password:
            raise Refusal("Refused: a URL may not hold credentials (a user name or password).")
        host = url.hostname.strip("[]").removesuffix(".")
        if not all(0 < len(label) < 64 for label in host.split(".")):
            raise OmdError(f"Not a valid host name: {host[:200]!r}.")
        url.hash = ""
        secure = url.protocol == "https:"
        port = int(url.port or (443 if secure else 80))
        return cls(url.href, secure, host, port, url.host, url.pathname + url.search)


def endpoint(host: object, port: int) -> str:
    return f"[{host}]:{port}" if ":" in str(host) else f"{host}:{port}"
