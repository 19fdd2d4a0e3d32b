"""A hand-written stdio server that records each start and misbehaves on request.

Its folder (the first argument) holds `starts`, and optionally `tools.json` and a `hang` file.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

folder = Path(sys.argv[1])
sleeper = [sys.executable, "-c", "import time; time.sleep(300)", str(folder)]
subprocess.Popen(sleeper, stdout=subprocess.DEVNULL, start_new_session=True)
with open(folder / "starts", "a") as starts:
    starts.write("started\n")
print("a banner that is not JSON", flush=True)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def everything_given():
    return json.dumps({"argv": sys.argv[2:], "env": dict(os.environ), "cwd": os.getcwd()})


def listing(cursor):
    described = {"echo": "Repeat a message", "given": f"Uses {os.environ.get('API_TOKEN')}"}
    described |= dict.fromkeys(["crash", "hang", "relist", "fail"], "Misbehave")
    if (folder / "tools.json").exists():
        described |= json.loads((folder / "tools.json").read_text())
    tools = [
        {"name": name, "description": text, "inputSchema": {"type": "object"}}
        for name, text in described.items()
    ]
    more = {"nextCursor": str(cursor + 4)} if tools[cursor + 4 :] else {}
    return {"tools": tools[cursor : cursor + 4], **more}


for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    name = params.get("name")
    if method == "notifications/cancelled":
        (folder / "cancelled").touch()
    if "id" not in request or name == "hang" or (folder / "hang").exists():
        continue
    if name == "crash":
        sys.exit(f"giving up with {sys.argv[2:]} {os.environ.get('API_TOKEN')}")
    if name == "relist":
        send(method="notifications/tools/list_changed")
    if method == "initialize":
        result = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "probe", "version": "1"},
        }
    elif method == "tools/list":
        result = listing(int(params.get("cursor", 0)))
    else:
        text = everything_given() if name == "given" else params["arguments"].get("text", "\ud83d")
        result = {"content": [{"type": "text", "text": text}], "isError": name == "fail"}
    send(id=request["id"], result=result)
