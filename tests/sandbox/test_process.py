import os
import select
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

from omd_sandbox import confine, run, spawn

ENV = {"PATH": os.environ["PATH"]}
# The daemon keeps stdout open, so that stream ends only when the daemon has.
WITH_DAEMON = ["sh", "-c", "(setsid sh -c 'trap \"\" TERM; echo up; sleep 100' &); sleep 100"]


@pytest.fixture(params=["confined", "unconfined"])
def either(request, policy):
    return policy if request.param == "confined" else None


def ends(stream):
    return bool(select.select([stream], [], [], 20)[0]) and stream.read() == b""


def test_stop_ends_even_a_daemon(either):
    with spawn(WITH_DAEMON, either, env=ENV, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        process.stop()
        assert ends(process.stdout)


@pytest.mark.parametrize("confined", [True, False])
def test_the_tree_ends_when_its_starter_is_killed(policy, confined):
    source = f"""
import os
from omd_sandbox import Policy, spawn
policy = Policy(backend={policy.backend!r}) if {confined} else None
spawn({WITH_DAEMON}, policy, env=os.environ).wait()
"""
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE) as starter:
        assert starter.stdout.readline() == b"up\n"
        starter.kill()
        assert ends(starter.stdout)


def test_a_command_outlives_the_thread_that_started_it(either):
    def start():
        process = spawn(["cat"], either, env=ENV, stdin=-1, stdout=-1, bufsize=0)
        process.stdin.write(b"first\n")
        assert process.stdout.readline() == b"first\n"
        return process

    with ThreadPoolExecutor(1) as pool:
        process = pool.submit(start).result()
    assert process.communicate(b"second")[0] == b"second"


def test_an_interrupt_reaches_the_command(either):
    source = "import time\ntry: print(flush=True); time.sleep(100)\nexcept BaseException: exit(7)"
    with spawn([sys.executable, "-c", source], either, env=ENV, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 7


def test_large_input_and_output_neither_block_nor_pile_up(either):
    done = run(["cat"], either, env=ENV, input=b"x" * (4 << 20), max_output=10)
    assert (done.returncode, done.stdout, done.truncated) == (0, b"x" * 10, True)


def test_a_command_that_closes_its_streams_still_times_out(either):
    done = run(["sh", "-c", "exec >&- 2>&-; sleep 100"], either, env=ENV, timeout=0.2)
    assert done.timed_out and done.returncode != 0


def test_a_cancelled_command_ends(policy):
    cancelled = threading.Event()
    cancelled.set()
    done = run(["sleep", "100"], policy, env=ENV, cancelled=cancelled)
    assert done.returncode != 0 and not done.timed_out


def test_a_missing_program_raises(policy):
    with pytest.raises(FileNotFoundError, match="no-such-program"):
        spawn(["no-such-program"], policy, env=ENV)


def test_a_passed_descriptor_reaches_the_command(policy):
    ours, theirs = os.pipe()
    argv = [sys.executable, "-c", f"import os; os.write({theirs}, b'hello')"]
    with spawn(argv, attrs.evolve(policy, network=False), env={}, pass_fds=[theirs]):
        os.close(theirs)
    with open(ours, "rb") as pipe:
        assert pipe.read() == b"hello"


def test_a_command_handed_a_terminal_cannot_type_into_it(policy):
    source = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b'y')"
    master, terminal = os.openpty()
    argv = ["setsid", "--wait", "--ctty", *confine([sys.executable, "-c", source], policy)]
    done = subprocess.run(argv, stdin=terminal, capture_output=True)
    os.close(master)
    os.close(terminal)
    assert b"PermissionError" in done.stderr
