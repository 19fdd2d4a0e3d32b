"""Digests, atomic writes, containment and locks."""

import fcntl
import hashlib
import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ._errors import OmdError


def canonical_json(value: object) -> str:
    """JSON that is the same text for the same value."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(content: bytes | str) -> str:
    """SHA-256, in hexadecimal."""
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()


def inside(path: Path, folder: Path) -> bool:
    """Whether ``path`` is ``folder`` or below it once every link is followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def write_atomically(
    path: Path, content: bytes | str, *, mode: int | None = None, sync: bool = True
) -> None:
    """Replace ``path`` so that a crash leaves the old content or the new.

    An existing file keeps its mode unless ``mode`` is given. A link at ``path`` is
    replaced, not followed. ``sync=False`` suits caches, which may be lost with the power.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.is_file():
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(f".{os.urandom(6).hex()}.omd-tmp")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    if sync:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class Busy(OmdError):
    """Another process or thread holds the lock."""


@contextmanager
def file_lock(path: Path, wait: float = 120.0) -> Iterator[None]:
    """Exclude other processes and threads. The system frees the lock if its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + wait
    with open(path, "ab") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise Busy(f"Another process holds {path}. Try again when it ends.") from None
                time.sleep(0.01)
        yield
