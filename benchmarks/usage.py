"""``omd usage`` on 1,000 sessions, first run against second.

Each session is a copy of one that the real harness logged with a scripted model: 40 steps that
read files of the standard library.
"""

import shutil
import statistics
import sysconfig
import tempfile
import time
from pathlib import Path

from omd_testing import Machine, ScriptedModel

SESSIONS = 1000
STEPS = 40


def timed(machine):
    started = time.perf_counter()
    [row] = machine.run("usage", "--json").json
    assert row["calls"] == SESSIONS * (STEPS + 1), row
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        machine = Machine(Path(folder), model)
        sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[:STEPS]
        model.play(*(("read", {"file_path": str(path), "limit": 100}) for path in sources))
        machine.headless()
        [session] = machine.home.root.glob("sessions/*/*")
        for number in range(1, SESSIONS):
            shutil.copytree(session, session.with_name(f"copy-{number}"))
        pairs = []
        for _ in range(3):
            (machine.home.cache / "usage.json").unlink(missing_ok=True)
            pairs.append((timed(machine), timed(machine)))
        first, second = map(statistics.median, zip(*pairs, strict=True))
        print(f"first {first:.2f} s, second {second:.3f} s: {first / second:.0f} times (target 5)")


if __name__ == "__main__":
    main()
