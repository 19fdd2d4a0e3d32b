"""Real debugpy and lldb-dap, on programs that these tests start."""

import os
import subprocess
import sys
import venv

import psutil
import pytest

from omd_core import OmdError
from omd_debug._debuggees import Debuggees


def values(variables):
    return {variable["name"]: variable["value"] for variable in variables}


def test_python_stops_steps_and_evaluates_inside_the_sandbox(each_backend, debug, machine):
    venv.create(machine.workspace / ".venv", symlinks=True)

    stop = debug.launch(breakpoints=[{"file": "bug.py", "line": 4, "condition": "price == 2"}])

    assert (stop["location"]["file"], stop["location"]["line"]) == ("bug.py", 4)
    assert "4>         result = price" in stop["source"]
    assert values(stop["locals"]) == {"price": "2", "prices": "[1, 2, 3]", "result": "1"}
    [ref] = [variable["ref"] for variable in stop["locals"] if variable["name"] == "prices"]
    assert values(debug("variables", ref=ref)["variables"])["2"] == "3"
    frames = debug("stack")["frames"]
    assert [frame["function"] for frame in frames] == ["total", "<module>"]
    assert debug("evaluate", expression="price + result")["value"] == "3"
    assert ".venv" in debug("evaluate", expression="__import__('sys').prefix")["value"]
    with pytest.raises(OmdError, match="NameError"):
        debug("evaluate", expression="price", frame=frames[1]["frame"])
    with pytest.raises(OmdError, match=r"Read-only|Permission"):
        debug("evaluate", expression=f"open('{machine.home.root}/x', 'w')")
    assert values(debug("next")["locals"])["result"] == "2"
    assert debug("breakpoints", breakpoints=[{"file": "bug.py"}]) == {"breakpoints": []}
    assert debug("step_out")["location"]["line"] == 8
    ended = debug.settled(debug("continue"))
    assert (ended["status"], ended["exit_code"]) == ("ended", 0)
    assert debug("output")["output"] == "total 3\n"


@pytest.mark.parametrize(("mode", "exit_code"), [("workspace-write", 3), ("read-only", 4)])
def test_lldb_stops_in_a_c_program(each_backend, c_program, debug, host, mode, exit_code):
    host.permission_mode = lambda _: mode
    where = [{"file": "sum.c", "line": 6, "condition": "i == 3"}]

    stop = debug.launch("sum", args=["a b"], env={"WORD": "c"}, breakpoints=where)

    assert "6>         sum += i;" in stop["source"]
    assert values(stop["locals"]).items() >= {("sum", "3"), ("i", "3")}
    assert debug("evaluate", expression="sum * 2")["value"] == "6"
    assert debug("continue")["exit_code"] == exit_code
    assert "10 a b c" in debug("output")["output"]


def test_read_only_python_stops_at_its_failed_write(each_backend, debug, host, machine):
    host.permission_mode = lambda _: "read-only"
    machine.write("writer.py", b"\xef\xbb\xbfname = 'out'\r\nopen(name, 'w')\r\n")

    stop = debug.launch("", config={"module": "writer"})

    assert stop["reason"] == "exception"
    assert stop["source"] == ["1: name = 'out'", "2> open(name, 'w')"]
    assert not (machine.workspace / "out").exists()


def test_a_running_program_is_paused_and_ends_when_the_mode_changes(
    debug, host, machine, monkeypatch
):
    machine.write("loop.py", "import time\ndef spin():\n    while 1: time.sleep(0.01)\nspin()\n")
    before = set(psutil.Process().children(recursive=True))
    assert debug.launch("loop.py", stop_on_entry=True)["reason"] == "entry"
    started = set(psutil.Process().children(recursive=True)) - before
    with monkeypatch.context() as patch:
        patch.setattr("omd_debug._debuggee.STOP_SECONDS", 0.3)
        assert debug("continue")["status"] == "running"
    with pytest.raises(OmdError, match="needs a stopped program"):
        debug("stack")
    paused = debug("pause")
    assert paused.get("location", {}).get("function") == "spin", paused

    host.permission_mode = lambda _: "read-only"

    with pytest.raises(OmdError, match="permission mode changed"):
        debug("evaluate", expression="1")
    assert started
    assert psutil.wait_procs(started, timeout=10)[1] == []


def test_a_stop_after_the_wait_is_reported_and_not_run_past(debug, monkeypatch, session, machine):
    os.mkfifo(machine.workspace / "gate")
    machine.write("late.py", "open('gate').read()\nimport bug\n")
    with monkeypatch.context() as patch:
        patch.setattr("omd_debug._debuggee.STOP_SECONDS", 0)
        where = [{"file": "bug.py", "line": 4}]
        started = debug.apply(debug("prepare_launch", program="late.py", breakpoints=where))
    assert started["status"] == "running"
    (machine.workspace / "gate").write_text("")
    session.shared(Debuggees).get("").wait()

    assert values(debug("continue")["locals"])["price"] == "1"


def test_attaching_warns_and_terminate_lets_the_program_run_on(debug, machine, host):
    source = """import debugpy
print(debugpy.listen(("127.0.0.1", 0))[1], flush=True)
debugpy.wait_for_client()
answer = 42
print("ran on")
"""
    argv = [sys.executable, machine.write("server.py", source)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        try:
            config = {"connect": {"host": "localhost", "port": int(server.stdout.readline())}}
            where = [{"file": "server.py", "line": 5}]
            stop = debug.apply(debug("prepare_attach", config=config, breakpoints=where))

            assert values(debug.settled(stop)["locals"])["answer"] == "42"
            assert "outside this session's sandbox" in host.reviews[0].warnings[0]
            debug("terminate")
            assert server.stdout.readline() == "ran on\n"
        finally:
            server.kill()


def test_lldb_attaches_to_a_process_only_under_full_access(c_program, debug, host, machine):
    with subprocess.Popen([machine.workspace / "sum"], stdout=subprocess.PIPE) as waiting:
        try:
            waiting.stdout.readline()
            target = {"adapter": "lldb-dap", "config": {"pid": waiting.pid}}
            with pytest.raises(OmdError, match="needs full access"):
                debug("prepare_attach", **target)
            host.permission_mode = lambda _: "danger-full-access"
            where = [{"file": "sum.c", "line": 14}]

            stop = debug.apply(debug("prepare_attach", breakpoints=where, **target))

            assert debug.settled(stop)["location"]["function"] == "wait_for_debugger"
            debug("terminate")
            assert waiting.poll() is None
        finally:
            waiting.kill()
