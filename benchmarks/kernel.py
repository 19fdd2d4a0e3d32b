"""The kernel tool beside ipykernel: start-up to a first result, and warm cells.

Run: python benchmarks/kernel.py PYTHON, where PYTHON has requirements/bench/kernel.txt installed.
Both kernels run on that interpreter. Ours is sandboxed and is called through the tool's guards.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

ROUNDS = 5
CELLS = {
    "1 + 1": ("1 + 1", 100),
    "10,000 printed lines": ("for n in range(10_000): print(n)", 5),
    "100,000 printed lines": ("for n in range(100_000): print(n)", 1),
}


def timings(start):
    began = time.perf_counter()
    run = start()
    run("1")
    yield time.perf_counter() - began
    for code, repeats in CELLS.values():
        began = time.perf_counter()
        for _ in range(repeats):
            run(code)
        yield (time.perf_counter() - began) / repeats


def peer():
    from jupyter_client import KernelManager

    with tempfile.TemporaryDirectory() as folder:
        manager = KernelManager(transport="ipc", ip=f"{folder}/kernel")

        def start():
            manager.start_kernel()
            client = manager.client()
            client.start_channels()
            client.wait_for_ready()
            return lambda code: client.execute_interactive(code, output_hook=lambda _: None)

        print(*timings(start))
        manager.shutdown_kernel(now=True)


def ours(machine):
    from omd_testing import ScriptedHost

    with machine.app() as app:
        session = app.open_session(ScriptedHost(), machine.workspace)

        def run(code):
            result = session.call_tool("kernel", {"language": "python", "code": code})
            assert not result.is_error, result.text

        return list(timings(lambda: run))


def main(python):
    from omd_testing import Machine

    rounds = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(Path(folder))
        machine.env["OMD_PYTHON"] = python
        for _ in range(ROUNDS):
            rounds["ours"].append(ours(machine))
            printed = subprocess.check_output([python, __file__, "--peer"], env=machine.env)
            rounds["peer"].append(list(map(float, printed.split())))
    print("| | OMD | ipykernel | Ratio |\n|---|---|---|---|")
    for at, name in enumerate(["Start-up and a first cell", *CELLS]):
        mine, theirs = (statistics.median(row[at] for row in arm) * 1e3 for arm in rounds.values())
        print(f"| {name} | {mine:.2f} ms | {theirs:.2f} ms | {theirs / mine:.1f} |")


if __name__ == "__main__":
    peer() if sys.argv[1] == "--peer" else main(sys.argv[1])
