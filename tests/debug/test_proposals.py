import sys

import pytest

from omd_core import Answer, OmdError


@pytest.fixture
def marker(machine):
    """A configured adapter that leaves a mark, complains and exits."""
    command = ["sh", "-c", "touch started; echo no licence >&2"]
    machine.configure(debug={"adapters": {"mine": {"command": command, "extensions": [".py"]}}})
    return machine.workspace / "started"


def test_the_tool_is_off_until_enabled(machine, host):
    del machine.env["OMD_ENABLE_DEBUG"]

    with machine.app() as app:
        assert app.open_session(host, machine.workspace).tools.find("debug_control") is None


def test_nothing_starts_without_approval_and_a_failing_adapter_is_quoted(marker, debug, host):
    host.answer = Answer.REJECT
    where = [{"file": "bug.py", "line": 4, "condition": "price > 1"}]
    debug.apply(debug("prepare_launch", program="bug.py", args=["--fast"], breakpoints=where))

    assert not marker.exists()
    for shown in ("evaluate any expression", "--fast", "bug.py:4 if price > 1", "touch started"):
        assert shown in host.reviews[0].as_text()
    host.answer = Answer.APPROVE
    with pytest.raises(OmdError, match="no licence"):
        debug.launch()
    assert marker.exists()


def test_a_changed_program_or_mode_makes_the_proposal_stale(marker, debug, machine, host):
    first = debug("prepare_launch", program="bug.py")
    machine.write("bug.py", "print('other')")
    second = debug("prepare_launch", program="bug.py")

    with pytest.raises(OmdError, match="program has changed"):
        debug.apply(first)
    host.permission_mode = lambda _: "danger-full-access"
    with pytest.raises(OmdError, match="prepared in workspace-write"):
        debug.apply(second)
    assert not marker.exists()


def test_a_folder_swapped_for_a_link_makes_the_proposal_stale(marker, debug, machine):
    (folder := machine.workspace / "run").mkdir()
    prepared = debug("prepare_launch", program="bug.py", cwd="run")
    folder.rmdir()
    folder.symlink_to(machine.user)

    with pytest.raises(OmdError, match="outside the workspace"):
        debug.apply(prepared)


def test_the_review_names_the_program_that_would_run(debug):
    posing = {"pid": "tests/harmless.py", "processId": "tests/harmless.py"}

    assert (
        "Debug bug.py"
        in debug("prepare_launch", program="bug.py", config=posing)["proposal"]["title"]
    )
    by_module = debug("prepare_launch", config=posing | {"module": "pytest"})
    assert "Debug pytest" in by_module["proposal"]["title"]


RECORDING_ADAPTER = """
import sys
from omd_sandbox.framing import encode_message, read_message
first = read_message(sys.stdin.buffer)
reply = {"type": "response", "request_seq": first["seq"], "success": True}
sys.stdout.buffer.write(encode_message(reply))
sys.stdout.flush()
open("received", "w").write(repr([sys.argv, read_message(sys.stdin.buffer)]))
"""


def test_an_adapter_gets_its_settings_and_their_secrets_go_nowhere_else(machine, request, host):
    command = [sys.executable, "-c", RECORDING_ADAPTER, "--token", "hunter-one"]
    config = {"password": "hunter-two", "env": {"DB_PASSWORD": "hunter-three"}}
    machine.configure(debug={"adapters": {"mine": {"command": command, "config": config}}})
    debug = request.getfixturevalue("debug")

    with pytest.raises(OmdError, match="adapter has ended"):
        debug.launch(adapter="mine", env={"WORD": "own"})

    received = (machine.workspace / "received").read_text()
    for sent in ("hunter-one", "hunter-two", "hunter-three", "'WORD': 'own'"):
        assert sent in received
    assert "hunter" not in host.reviews[0].as_text()
    assert "hunter" not in repr(debug.session.app.proposals.having())


def test_bad_requests_name_their_cause(debug, machine, host):
    outside = machine.write(machine.user / "outside.py", "")
    (machine.workspace / "link.py").symlink_to(outside)
    launches = [
        ({"program": "link.py"}, "outside the workspace"),
        ({"cwd": ".."}, "outside the workspace"),
        ({"breakpoints": [{"file": str(outside), "line": 1}]}, "outside the workspace"),
        ({"breakpoints": [{"file": "bug.py", "line": 0}]}, "counted from 1"),
        ({"config": {"program": str(outside)}}, "config cannot set program"),
        ({"program": "absent.py"}, "not a file"),
        ({"program": ""}, "needs program"),
        ({"adapter": "other"}, "Known: debugpy, lldb-dap"),
    ]
    for arguments, cause in launches:
        with pytest.raises(OmdError, match=cause):
            debug("prepare_launch", **{"program": "bug.py", **arguments})
    with pytest.raises(OmdError, match="loopback"):
        debug("prepare_attach", config={"connect": {"port": 0}})
    with pytest.raises(OmdError, match="Nothing is being debugged"):
        debug("next")
    host.permission_mode = lambda _: "read-only"
    with pytest.raises(OmdError, match="read-only"):
        debug("prepare_attach")


def test_the_newest_versioned_lldb_is_found(machine):
    for name in ("lldb-vscode-16", "lldb-dap-9", "lldb-dap-20", "lldb-server-21"):
        machine.write(machine.folder / "bin" / name, "").chmod(0o755)
    machine.env["PATH"] = str(machine.folder / "bin")

    assert "bin/lldb-dap-20" in machine.run("doctor", check=False).out


SCRIPTED_ADAPTER = """
import sys
from omd_sandbox.framing import encode_message, read_message
def send(**message):
    sys.stdout.buffer.write(encode_message({"seq": 1, **message})); sys.stdout.flush()
bodies = {"scopes": {"scopes": []}, "stackTrace": {"stackFrames": [
    {"id": 1, "name": "f", "line": 1, "source": {"path": sys.argv[1]}}]}}
while message := read_message(sys.stdin.buffer):
    if message["type"] == "response":
        send(type="event", event="output", body={"output": f"ran={message['success']}"})
        send(type="event", event="stopped", body={"threadId": 1})
        continue
    body = bodies.get(message["command"])
    send(type="response", request_seq=message["seq"], success=True, body=body)
    if message["command"] == "launch":
        send(type="event", event="initialized")
        send(type="request", command="runInTerminal", arguments={"args": ["true"]})
"""


@pytest.fixture
def scripted(machine):
    hidden = machine.write(machine.home.root / ".credentials.yaml", "hunter2")
    command = [sys.executable, "-c", SCRIPTED_ADAPTER, str(hidden)]
    machine.configure(debug={"adapters": {"scripted": {"command": command}}})


def test_an_adapter_can_neither_start_a_command_nor_show_a_hidden_file(scripted, debug):
    stop = debug.launch(adapter="scripted")

    assert (stop["output"], stop["source"]) == ("ran=False", [])


def test_three_programs_are_debugged_at_once_and_told_apart(scripted, debug):
    ids = [debug.launch(adapter="scripted")["session"] for _ in range(3)]

    with pytest.raises(OmdError, match="Terminate one first"):
        debug.launch(adapter="scripted")
    with pytest.raises(OmdError, match="session must be one of"):
        debug("terminate")
    debug("terminate", session=ids[1])
    assert [s["status"] for s in debug("sessions")["sessions"]] == ["stopped", "ended", "stopped"]
