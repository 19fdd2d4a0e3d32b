"""What confinement costs: starting a command, launching omd, and the harness's own tools.

Run: python benchmarks/sandbox.py. The model is scripted; the harness is real.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import attrs
from deepseek_harness_runtime import bundled_runtime_path

from omd_sandbox import base_policy, python_paths, run
from omd_testing import Machine, ScriptedModel

BACKENDS = ("bubblewrap", "landlock")
PASS = [sys.executable, "-c", "pass"]
CALLS = 15
TOOLS = {
    "bash": lambda n: {"command": f"true {n}", "description": "Do nothing"},
    "write": lambda n: {"file_path": f"{n}.txt", "content": "old\n"},
    "read": lambda n: {"file_path": f"{n}.txt"},
    "edit": lambda n: {"file_path": f"{n}.txt", "old_string": "old", "new_string": "new"},
    "grep": lambda n: {"pattern": f"new|{n}"},
}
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


def steps(folder, backend):
    """Seconds from one model request to the next, by tool. No backend means plain dsh."""
    plan = [(tool, arguments(n)) for n in range(CALLS) for tool, arguments in TOOLS.items()]
    arrivals = []

    def respond(request):
        arrivals.append(time.perf_counter())
        return plan[request.step] if request.step < len(plan) else "done"

    with ScriptedModel(respond) as model:
        machine = Machine(folder, model)
        if backend:
            machine.env["OMD_SANDBOX"] = backend
            machine.headless()
        else:
            off = ("session-log-deepseek", "plugin-package-inventory-deepseek")
            with open(machine.home.root / "cordis.patch.yml", "a") as patch:
                patch.writelines(f"- {{id: {row}, disabled: true}}\n" for row in off)
            machine.argv = [str(bundled_runtime_path())]
            machine.run("--profile", "headless", "Do the task.")
        assert not any(result.is_error for result in model.requests[-1].results)
    gaps = [later - earlier for earlier, later in pairwise(arrivals)]
    return {tool: gaps[at :: len(TOOLS)] for at, tool in enumerate(TOOLS)}


def main():
    with tempfile.TemporaryDirectory() as root:
        starts(Machine(Path(root)))
        found = {backend: [] for backend in ("", *BACKENDS)}
        for _ in range(3):
            for backend, runs in found.items():
                runs.append(steps(Path(tempfile.mkdtemp(dir=root)), backend))
    print(f"\n{'ms per step':16}", *(f"{tool:>6}" for tool in TOOLS))
    for backend, runs in found.items():
        medians = (statistics.median(gap for one in runs for gap in one[tool]) for tool in TOOLS)
        print(f"{backend or 'plain dsh':16}", *(f"{median * 1000:6.1f}" for median in medians))


if __name__ == "__main__":
    main()
