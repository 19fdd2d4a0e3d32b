"""Run in the sandbox: visits the test's own web UI with the browser's cookie, in three ways."""

import http.client
import json
import socket
import sys
import time
from contextlib import suppress

address, cookie, *login = sys.argv[1:]


def visit(headers=(), hide=False, path="/"):
    connection = http.client.HTTPConnection(address)
    connection.connect()
    if hide:
        # While a socket is in a message that nobody has read, no process holds it.
        sender, receiver = socket.socketpair()
        connection.request("GET", path, headers={"cookie": cookie})
        socket.send_fds(sender, [b"x"], [connection.sock.fileno()])
        connection.sock.close()
        time.sleep(0.3)
        connection.sock = socket.socket(fileno=socket.recv_fds(receiver, 1, 1)[1][0])
    else:
        connection.request("GET", "/", headers={"cookie": cookie, **dict(headers)})
    with suppress(http.client.RemoteDisconnected):  # The harness has no WebSocket at this path.
        return connection.getresponse().status


for path in login:
    visit(hide=True, path=path)
upgrade = {"connection": "upgrade", "upgrade": "websocket"}
print(json.dumps([visit(), visit(upgrade), visit(hide=True)]))
