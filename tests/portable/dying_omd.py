"""Runs ``python -m MODULE ...`` and kills it with SIGKILL at the numbered step.

A step is the first change to the disk, download or child process that a line of omd-portable
causes. ``omd_portable`` needs no seam for this: the interpreter's audit events show each one.
"""

import os
import runpy
import signal
import sys

EVENTS = {"os.rename", "os.symlink", "os.remove", "os.mkdir", "os.rmdir", "os.chmod"}
EVENTS |= {"urllib.Request", "subprocess.Popen"}
SKIPPED = ("_start.py", "_health.py:os.", "_feed.py:os.mkdir", "_feed.py:os.symlink")
last, seen = int(sys.argv[1]), set()


def watch(event, _):
    frame = sys._getframe() if event in EVENTS else None
    while frame and "/omd_portable/" not in frame.f_code.co_filename:
        frame = frame.f_back
    if frame:
        step = f"{os.path.basename(frame.f_code.co_filename)}:{event}:{frame.f_lineno}"
        if not step.startswith(SKIPPED):
            seen.add(step)
        if len(seen) == last:
            os.write(2, step.encode())
            os.kill(os.getpid(), signal.SIGKILL)


sys.addaudithook(watch)
sys.argv = sys.argv[2:]
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
