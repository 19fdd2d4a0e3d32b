"""Finds the archive that this Python runs from. Every start imports this, so no pathlib."""

import os
import sys

DISTRIBUTION = "distribution.json"
MARKER = ".omd-portable"


def running_version() -> str | None:
    """The unpacked archive that this Python belongs to."""
    folder = os.path.dirname(os.path.realpath(sys.prefix))
    return folder if os.path.isfile(f"{folder}/{DISTRIBUTION}") else None


def root_of(version: str) -> str | None:
    """The installation that holds an unpacked archive."""
    versions = os.path.dirname(version)
    root = os.path.dirname(versions)
    installed = os.path.basename(versions) == "versions" and os.path.exists(f"{root}/{MARKER}")
    return root if installed else None
