"""What confinement costs: starting a command, opening a file, and launching omd."""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import attrs

from omd_core import Workspace
from omd_sandbox import base_policy, project_policy, python_paths, run
from omd_testing import Machine

BACKENDS = ("bubblewrap", "landlock")
PASS = [sys.executable, "-c", "pass"]
LAUNCH = """
import os, pathlib, time
from omd_core import Home
import json
start = time.perf_counter()
from omd_dsh._confinement import launch_environment
environ = {**os.environ, "DSH_PERMISSION_MODE": "workspace-write"}
launch_environment(Home.from_environment(environ), pathlib.Path.cwd(), environ)
print(time.perf_counter() - start)
"""
OPENS = """
import os, time
start = time.perf_counter()
for _ in range(20_000):
    os.close(os.open("/etc/passwd", os.O_RDONLY))
print((time.perf_counter() - start) / 20_000)
"""


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def starts(machine):
    with machine.app() as app:
        worker = attrs.evolve(
            base_policy(app), read=python_paths(), network=False, subprocesses=False
        )
    policies = {"unconfined": None} | {b: attrs.evolve(worker, backend=b) for b in BACKENDS}
    arms = {"python -c pass": partial(subprocess.run, PASS, check=True)}
    arms |= {name: partial(run, PASS, policy, env={}) for name, policy in policies.items()}
    assert all(arm().returncode == 0 for arm in arms.values())
    rounds = [[seconds(arm) for arm in arms.values()] for _ in range(20)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    for name, median in zip(arms, medians, strict=True):
        print(f"{name:16} {median * 1000:6.1f} ms  {median / medians[0]:.1f}x")
    argv = [sys.executable, "-c", LAUNCH]
    times = [
        subprocess.check_output(argv, env=machine.env, cwd=machine.workspace) for _ in range(9)
    ]
    print(f"{'launcher':16} {statistics.median(map(float, times)) * 1000:6.1f} ms")


def opens(machine):
    with machine.app() as app:
        shell = project_policy(app, Workspace.at(machine.workspace))
    policies = {"unconfined": None} | {b: attrs.evolve(shell, backend=b) for b in BACKENDS}
    argv, options = [sys.executable, "-ISc", OPENS], {"env": {}, "cwd": machine.workspace}
    rounds = [[run(argv, each, **options).stdout for each in policies.values()] for _ in range(3)]
    for name, times in zip(policies, zip(*rounds, strict=True), strict=True):
        print(f"one open, {name:11} {statistics.median(map(float, times)) * 1e6:6.1f} µs")


def main():
    with tempfile.TemporaryDirectory() as root:
        starts(machine := Machine(Path(root)))
        opens(machine)


if __name__ == "__main__":
    main()
