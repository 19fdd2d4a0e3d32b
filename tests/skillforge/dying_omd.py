"""``dying_omd.py N ARGS`` runs ``omd ARGS``, and kills itself at the Nth step of a commit.

A step is the moment before or after a rename or a ledger transaction. Run it with ``-B``: writing
bytecode renames files too, which would shift the steps.
"""

import itertools
import os
import runpy
import signal
import sys

fatal, steps = int(sys.argv.pop(1)), itertools.count()


def step(frame, event, function):
    in_ledger = frame.f_code.co_name == "execute" and frame.f_locals.get("sql") == "COMMIT"
    on_file = event in ("c_call", "c_return") and function is os.replace
    if (on_file or (in_ledger and event in ("call", "return"))) and next(steps) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)


def arm(event, arguments):
    if event == "open" and str(arguments[0]).endswith("locks/commit"):
        sys.setprofile(step)


sys.addaudithook(arm)
runpy.run_module("omd_core", run_name="__main__")
