"""The debugger, and the life of its and the kernels' processes, on the real harness.

The model is scripted; debugpy, lldb-dap and Node are real.
"""

import signal
import subprocess

import psutil
import pytest

from omd_testing import apply_proposal

BUG = """\
open("started", "w").close()
def mean(numbers):
    count = len(numbers) - 1
    return sum(numbers) / count
print(mean([2, 4, 6]))
"""
SWITCH = """
from omd_core import Tool, hookimpl

def switch(arguments, call):
    return call.session.host.request(call.session, "run_command", line="/permission read-only")

@hookimpl
def omd_tools():
    yield Tool("switch", "Type the user's command.", lambda: switch, offered=True, schema={})
"""
OFFER = [
    ("capability_search", {"action": "show", "ref": f"tool:{name}"})
    for name in ("debug_control", "kernel")
]
CELLS = [
    ("kernel", {"language": "python", "code": "import os; os.system('setsid sleep 600 &')"}),
    ("kernel", {"language": "javascript", "code": "1"}),
]


def debug(action, **arguments):
    return "debug_control", {"action": action, **arguments}


def launch(program, file, line):
    return debug("prepare_launch", program=program, breakpoints=[{"file": file, "line": line}])


def workers():
    """What this test's harness has started for kernels and debugging."""
    marks = ("_worker.", "debugpy", "lldb", "sleep 600")
    family = psutil.Process().children(recursive=True)
    alive = (p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE)
    return [p for p in alive if any(mark in " ".join(p.cmdline()) for mark in marks)]


@pytest.fixture(autouse=True)
def enabled(machine, program):
    program("node")
    machine.env["OMD_ENABLE_DEBUG"] = "1"
    machine.write("bug.py", BUG)


def test_the_agent_finds_a_bug_after_approval_and_nothing_outlives_the_session(
    machine, model, program
):
    source = machine.write("main.c", "int main(void) {\n    int n = 7;\n    return n;\n}\n")
    subprocess.run([program("gcc"), "-g", source, "-o", source.with_suffix("")], check=True)
    before_approval, at_the_end = [], []

    def apply_first(request):
        before_approval.extend([*workers(), *machine.workspace.glob("started")])
        return apply_proposal(request)

    model.play(
        OFFER,
        launch("bug.py", "bug.py", 4),
        apply_first,
        debug("evaluate", expression="count == len(numbers)"),
        launch("main", "main.c", 3),
        apply_proposal,
        CELLS,
        lambda _: at_the_end.extend(workers()) or "done",
    )

    screen = machine.attended("headless", "Why is the mean wrong?", answers="yy").out

    python, verdict, c = (model.requests[step].results[-1].json for step in (3, 4, 6))
    assert before_approval == []
    assert "evaluate any expression" in screen
    assert "4>     return sum(numbers) / count" in python["result"]["source"]
    assert {"name": "count", "value": "2", "type": "int"} in python["result"]["locals"]
    assert verdict["value"] == "False"
    assert c["result"]["locals"] == [{"name": "n", "value": "7", "type": "int"}]
    assert at_the_end
    assert psutil.wait_procs(at_the_end, timeout=10)[1] == []


def test_no_child_survives_kill_9_of_the_harness(each_backend, machine, model):
    started = []

    def kill_the_harness(_request):
        started.extend(workers())
        # The launcher becomes the harness, so that is this test's own child.
        [harness] = set(started[0].parents()) & set(psutil.Process().children())
        harness.kill()
        return "done"

    model.play(OFFER, launch("bug.py", "bug.py", 4), apply_proposal, CELLS, kill_the_harness)

    run = machine.attended("headless", "Go.", answers="y")

    assert run.code == -signal.SIGKILL
    assert (machine.workspace / "started").exists()
    assert psutil.wait_procs(started, timeout=20)[1] == []


def test_switching_to_read_only_ends_idle_children_and_stops_their_writes(machine, model):
    machine.install("switch", SWITCH)
    started, survivors = [], []
    writes = [
        ("kernel", {"language": "python", "code": "open('a', 'w')"}),
        ("kernel", {"language": "javascript", "code": "require('fs').writeFileSync('a', '')"}),
        debug("evaluate", expression="open('a', 'w')"),
    ]
    model.play(
        OFFER,
        launch("bug.py", "bug.py", 4),
        apply_proposal,
        CELLS,
        lambda _: started.extend(workers()) or ("switch", {}),
        lambda _: survivors.extend(psutil.wait_procs(started, timeout=10)[1]) or writes,
    )

    machine.attended("headless", "Go.", answers="y")

    assert started and survivors == []
    for result in model.requests[-1].results[-3:]:
        assert result.is_error and "permission mode changed" in result.text
    assert not (machine.workspace / "a").exists()
