"""Keeps the agent's shell and file tools away from OMD's state."""

from collections.abc import Mapping
from pathlib import Path

from omd_core import Home


def launch_environment(home: Home, folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Variables to set before the harness starts in ``folder``. This runs on every launch."""
    return {}
