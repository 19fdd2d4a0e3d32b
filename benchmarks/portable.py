"""What the portable launcher adds to a start, and how verifying compares with sha256sum.

usage: python benchmarks/portable.py FOLDER, the folder of a portable installation.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def compare(arms, rounds, env):
    times = {name: [] for name in arms}
    for _ in range(rounds + 1):
        for name, argv in arms.items():
            start = time.perf_counter()
            subprocess.run(argv, env=env, cwd=env["HOME"], stdout=subprocess.DEVNULL, check=True)
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    base = next(iter(medians.values()))
    for name, median in medians.items():
        print(f"{name:32} {median * 1000:8.0f} ms  {median / base:.2f}")


def main():
    version = Path(sys.argv[1], "current").resolve()
    omd, python = version / "bin/omd", version / "python/bin/python3"
    verify = "import sys, pathlib, omd_portable._manifest as m; m.verify(pathlib.Path(sys.argv[1]))"
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.defpath, "OMD_OFFLINE": "1"}
        starts = {
            "python -m omd_core --help": [python, "-I", "-m", "omd_core", "--help"],
            "omd --help": [omd, "--help"],
        }
        compare(starts, 20, env)
        hashes = {
            "find -exec sha256sum": [
                "find",
                version,
                *["-type", "f", "-exec", "sha256sum", "{}", "+"],
            ],
            "the file check": [python, "-I", "-c", verify, version],
        }
        compare(hashes, 2, env)


if __name__ == "__main__":
    main()
