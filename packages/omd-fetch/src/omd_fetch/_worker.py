"""The converting process. It ends when its pipe closes, or when a job outlasts its time."""

import json
import resource
import signal
from contextlib import suppress
from multiprocessing.connection import Connection

from ._html import convert_html

MAX_MEMORY_BYTES = 2 << 30


def convert(kind: str, view: str, url: str, body: bytes) -> tuple[str, str]:
    if kind == "html":
        return convert_html(body, url, whole=view == "whole")
    from ._pdf import convert_pdf

    return convert_pdf(body)


def main() -> None:
    with suppress(ValueError, OSError):  # macOS does not take this limit.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with Connection(0) as pipe, suppress(EOFError):
        while True:
            kind, view, url, seconds = json.loads(pipe.recv_bytes())
            signal.alarm(int(seconds) + 2)  # For when the parent is no longer there to stop it.
            try:
                text, note = convert(kind, view, url, pipe.recv_bytes())
                answer = {"text": text, "note": note}
            except Exception as error:
                answer = {"error": str(error)[:300] or type(error).__name__}
            pipe.send_bytes(json.dumps(answer).encode())
            signal.alarm(0)


if __name__ == "__main__":
    main()
