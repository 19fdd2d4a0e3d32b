"""The list of every file in a version, and how a folder differs from it."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from omd_contracts.files import file_digest
from omd_core import OmdError

MANIFEST = "distribution-files.json"
_NAMED_AT_MOST = 5


def write_manifest(folder: Path) -> None:
    (folder / MANIFEST).write_text(json.dumps(_survey(folder), indent=0, sort_keys=True), "utf-8")


def verify(folder: Path) -> int:
    """The number of files. One that is changed, missing or added raises."""
    try:
        listed = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise OmdError(f"Cannot read {folder / MANIFEST}: {error}") from None
    found = _survey(folder)
    differences = [
        f"{name} is {'missing' if name not in found else 'changed' if name in listed else 'added'}"
        for name in sorted(listed.keys() | found.keys())
        if listed.get(name) != found.get(name)
    ]
    if differences:
        named = ", ".join(differences[:_NAMED_AT_MOST])
        raise OmdError(f"Files that differ from the manifest: {len(differences)} ({named}).")
    return len(listed)


def _survey(folder: Path) -> dict[str, str]:
    paths = [
        os.path.join(parent, name)
        for parent, folders, files in os.walk(folder)
        for name in (*files, *(f for f in folders if os.path.islink(os.path.join(parent, f))))
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        marks = zip(paths, pool.map(_fingerprint, paths), strict=True)
        found = {path.removeprefix(f"{folder}/"): mark for path, mark in marks}
    found.pop(MANIFEST, None)
    return found


def _fingerprint(path: str) -> str:
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        return f"link {os.path.normpath(os.readlink(path))}"
    if not (stat.S_ISREG(mode) and os.access(path, os.R_OK)):
        return "unreadable"
    return f"{'program' if mode & stat.S_IXUSR else 'file'} {file_digest(Path(path))}"
