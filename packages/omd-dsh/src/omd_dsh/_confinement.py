"""Seats OMD's sandbox runner in the harness. This runs on every launch, so it imports little."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from omd_core import Home
from omd_sandbox.launch import runner_command, why_read_only


def launch_environment(home: Home, folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Variables to set before the harness starts in ``folder``."""
    runner = runner_command(home, environ)
    variables = {"DSH_OMD_RUNNER": json.dumps(runner)}
    writing = environ["DSH_PERMISSION_MODE"] == "workspace-write"
    if writing and (reason := why_read_only(runner, folder)):
        from omd_core import one_line

        print(f"omd: Starting read-only. {one_line(reason)}", file=sys.stderr, flush=True)
        variables["DSH_PERMISSION_MODE"] = "read-only"
    return variables
