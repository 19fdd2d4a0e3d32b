"""The digest of a file of any size."""

import hashlib
from pathlib import Path


def file_digest(path: Path) -> str:
    """What ``omd_core.digest`` gives for its content, which is never held in memory whole."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
