"""A language server that renames every "old" in the open files, unless its script says else."""

import json
import re
import sys
import threading
from pathlib import Path

from omd_sandbox.framing import encode_message, read_message

script = json.loads(sys.argv[1])
encoding = script.get("encoding", "utf-16")
documents, facts = {}, {"indexed": "index_seconds" not in script}


def send(**message):
    sys.stdout.buffer.write(encode_message(message))
    sys.stdout.flush()


def units(text):
    codec, width = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}.get(encoding, (None, 1))
    return len(text.encode(codec)) // width if codec else len(text)


def ranges(text):
    for number, line in enumerate(re.split("\r\n|\r|\n", text)):
        for match in re.finditer("old", line):
            start, end = ({"line": number, "character": units(line[:i])} for i in match.span())
            yield {"start": start, "end": end}


def rename(params):
    asked = params["textDocument"]["uri"]
    uris = documents if facts["indexed"] and not script.get("partial") else [asked]
    edits = {
        u: [{"range": r, "newText": params["newName"]} for r in ranges(documents[u])] for u in uris
    }
    return script.get("rename", {"changes": edits})


def indexed():
    facts["indexed"] = True
    send(method="$/progress", params={"token": 1, "value": {"kind": "end"}})


def hover(_):
    try:
        Path("written-by-server").touch()
    except OSError:
        facts["write"] = "refused"
    return {"contents": json.dumps(facts)}


features = {f"{name}Provider": True for name in ("rename", "references", "hover")}
answers = {
    "initialize": lambda _: {"capabilities": {"positionEncoding": encoding, **features}},
    "textDocument/rename": rename,
    "textDocument/hover": hover,
    "textDocument/references": lambda _: [
        {"uri": uri, "range": each} for uri, text in documents.items() for each in ranges(text)
    ],
}
if "die" in script:
    sys.exit(script["die"])
while message := read_message(sys.stdin.buffer):
    method, params = message.get("method"), message.get("params")
    if method is None:
        facts["reply"] = message.get("result")
    elif method == "textDocument/didOpen":
        uri = params["textDocument"]["uri"]
        documents[uri] = params["textDocument"]["text"]
        send(method="textDocument/publishDiagnostics", params={"uri": uri, "diagnostics": []})
    elif method == "initialized" and "index_seconds" in script:
        send(method="$/progress", params={"token": 1, "value": {"kind": "begin"}})
        threading.Timer(script["index_seconds"], indexed).start()
    elif method == "initialized" and "push" in script:
        send(id="push", method="workspace/applyEdit", params={"edit": script["push"]})
    elif "id" in message and method != script.get("ignore"):
        send(id=message["id"], result=answers.get(method, lambda _: None)(params))
