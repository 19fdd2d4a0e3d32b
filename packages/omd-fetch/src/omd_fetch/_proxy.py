"""The proxy that the launching environment names, and tunnels through it."""

import socket
from base64 import b64encode
from collections.abc import Mapping
from http.client import HTTPResponse
from urllib.parse import unquote, urlsplit

import attrs

from omd_core import OmdError

from ._target import Target


@attrs.frozen
class Proxy:
    host: str
    port: int
    headers: Mapping[str, str] = attrs.field(repr=False)

    def tunnel(self, sock: socket.socket, destination: str) -> int:
        """Ask for a tunnel over ``sock``, and return the proxy's status."""
        headers = {"Host": destination, **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        sock.sendall(f"CONNECT {destination} HTTP/1.1\r\n{lines}\r\n".encode())
        with HTTPResponse(sock, method="CONNECT") as response:
            response.begin()
            return response.status


def proxy_for(target: Target, environ: Mapping[str, str]) -> Proxy | None:
    def variable(name: str) -> str:
        return environ.get(name, environ.get(name.upper(), "")).strip()

    names = ("https_proxy" if target.secure else "http_proxy", "all_proxy")
    name = next(filter(variable, names), None)
    loopback = target.address.is_loopback if target.address else target.host == "localhost"
    if name is None or loopback or _bypassed(target, variable("no_proxy")):
        return None
    text = variable(name)
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        host, port = url.hostname, url.port or 80
        if url.scheme != "http" or not host:
            raise ValueError
    except ValueError:
        raise OmdError(f"{name.upper()} must name an HTTP proxy, as http://host:port.") from None
    login = b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
    return Proxy(host, port, {"Proxy-Authorization": f"Basic {login}"} if url.username else {})


def _bypassed(target: Target, no_proxy: str) -> bool:
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    return bool(proxy_bypass_environment(f"{target.host}:{target.port}", {"no": no_proxy}))
