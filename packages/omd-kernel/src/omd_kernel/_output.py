"""What a kernel prints, kept in constant memory."""

import codecs
import os
import select
import threading

MAX_CHARACTERS = 32_000
_HALF = MAX_CHARACTERS // 2
_PIPE_BYTES = 1 << 20


class Excerpt:
    """The start and the end of a text of any length."""

    def __init__(self) -> None:
        self._head = self._tail = ""
        self._length = 0

    def add(self, text: str) -> None:
        room = _HALF - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-_HALF:]
        self._length += len(text)

    def add_line(self, text: str) -> None:
        if text:
            open_line = (self._tail or self._head or "\n")[-1] != "\n"
            self.add("\n" * open_line + text)

    def __str__(self) -> str:
        cut = self._length - MAX_CHARACTERS
        return self._head + (f"\n[{cut:,} characters left out]\n" if cut > 0 else "") + self._tail


class Output:
    """Drains a pipe, also between cells, so that no writer blocks. It closes the pipe."""

    def __init__(self, pipe: int) -> None:
        os.set_blocking(pipe, False)
        self._pipe, self._open = pipe, True
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._excerpt = Excerpt()
        self._lock = threading.Lock()
        threading.Thread(target=self._drain, daemon=True).start()

    def take(self) -> Excerpt:
        """All that was written before this call and not taken yet."""
        with self._lock:
            self._read()
            taken, self._excerpt = self._excerpt, Excerpt()
        return taken

    def _drain(self) -> None:
        readable = select.poll()
        readable.register(self._pipe, select.POLLIN)
        while self._open:
            readable.poll()
            with self._lock:
                self._read()
        os.close(self._pipe)

    def _read(self) -> None:
        try:
            data = os.read(self._pipe, _PIPE_BYTES) if self._open else b""
        except BlockingIOError:
            return
        self._open = bool(data)
        self._excerpt.add(self._decoder.decode(data, final=not data))
