"""The life of OMD's Python process, which ends with the harness."""

import json
import os
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from threading import Event

from omd_console.cli import Cli
from omd_core import App, OmdError, redact, visible

from ._bridge import Bridge
from ._door import rules
from ._rpc import Params, Peer


def serve(connection: socket.socket, environ: Mapping[str, str]) -> None:
    os.dup2(2, 1)  # Standard output is the harness's: a plugin's print must not corrupt it.
    # The terminal signals the whole process group. Outlive the harness, to clean up after it.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        app = Cli(environ).app
    except OmdError as error:
        # If the launcher met the same error, it has said so and closed its end.
        with suppress(ConnectionError):
            connection.sendall(b"null\n")
            if connection.recv(1):
                print(f"omd: {visible(redact(str(error)))}", file=sys.stderr)
        return
    _send_first_rules(connection, app)
    peer = Peer(connection)
    bridge = Bridge(app, peer)
    bridge.warm_up()

    def notice(method: str, params: Params) -> None:
        try:
            bridge.notice(method, params)
        except Exception as error:
            app.report(f"the bridge notice {method}", error)

    with app:
        peer.run(bridge.answer, notice)


def _send_first_rules(connection: socket.socket, app: App) -> None:
    """``door.mjs`` waits for this line. A failure is reported when the bridge asks again."""
    first = None
    with suppress(Exception):
        first = rules(app, {}, Event())
    with suppress(ConnectionError):
        connection.sendall(json.dumps(first).encode() + b"\n")
