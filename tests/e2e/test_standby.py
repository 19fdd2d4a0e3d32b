"""A sandbox that was started ahead of its command, in the real harness with a scripted model."""

import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from omd_testing import ScriptedModel

from .sandboxed import BACKENDS, account

SECRET = "kept-from-the-model"
DESCRIBE = "ls /proc/self/fd; pwd; env | sort; grep -E 'Sig[BI]|Seccomp|Cap' /proc/self/status"


def shell(command):
    return "bash", {"command": command, "description": "Run a command"}


def waiting_runners(program=""):
    found = set()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            call = Path(f"/proc/{child.pid}/syscall").read_text().split()
            # Blocked in a call on its channel, so it has said that it is ready.
            words = child.cmdline()
            if "--standby" in words and words[-1].endswith(program) and call[1:2] == ["0x7"]:
                found.add(child)
    return found


def birth_of(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[19]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


@pytest.fixture(scope="module", params=BACKENDS)
def seen(request, tmp_path_factory):
    found = {}

    def answer_to(call):
        yield call
        return model.requests[-1].results[-1].text

    def ahead(command, meanwhile=lambda: None):
        """A new entry in /tmp ends Landlock's waiting sandbox, so this may take several tries."""
        for _ in range(50):
            births = [birth_of(runner) for runner in eventually(waiting_runners)]
            meanwhile()
            text = yield from answer_to(shell(f"cut -d' ' -f22 /proc/$$/stat; {command}"))
            if text.split()[0] in births:
                return text.partition("\n")[2]
        return "No waiting sandbox was used."

    def include():
        machine.write(".git/config", "[include]\npath = ../more\n")

    def turn():
        found["afresh"] = yield from answer_to(shell(DESCRIBE))
        found["ahead"] = yield from ahead(DESCRIBE)
        planting = "echo 'é \"\n' > note; cat note; git init -q; echo x > .git/hooks/a; exit 7"
        found["guarded"] = yield from ahead(planting)
        found["included"] = yield from ahead("echo x > more", include)
        eventually(waiting_runners)
        machine.write(machine.user / "new", SECRET).replace(machine.user / ".pgpass")
        found["replaced"] = yield from answer_to(shell("cat ~/.pgpass; echo ran"))
        eventually(waiting_runners)
        machine.write(machine.user / "fresh", "made meanwhile")
        (machine.user / "draft").replace(machine.home.root / ".env")
        found["moved"] = yield from answer_to(shell("cat ~/fresh ~/.dsh/.env"))
        yield "grep", {"pattern": "é"}
        runners = eventually(lambda: waiting_runners("-rg"))
        found["grep"] = yield from answer_to(("grep", {"pattern": "é"}))
        found["grep used"] = bool(runners) and not runners & waiting_runners()
        found["too long"] = yield from answer_to(shell(": " + "é" * 70_000))
        found["left"] = eventually(waiting_runners)
        yield "done"

    with ScriptedModel() as model:
        machine = account(tmp_path_factory, model, request.param)
        machine.write(machine.user / ".pgpass", SECRET)
        machine.write(machine.user / "draft", SECRET)
        steps = turn()
        model.respond = lambda _request: next(steps)
        machine.run("headless", "Do the task.", timeout=900)
    return found


def test_a_command_finds_the_same_surroundings_as_in_a_fresh_sandbox(seen):
    def lines(text):
        return [line for line in text.splitlines() if not line.startswith("TMPDIR=")]

    assert "Seccomp:\t2" in seen["ahead"]
    assert lines(seen["ahead"]) == lines(seen["afresh"])


def test_text_the_exit_code_and_the_git_guard_are_kept(seen):
    assert 'é "\n' in seen["guarded"]
    assert "exit code: 7" in seen["guarded"]
    assert "prepare_git_hook" in seen["guarded"]


def test_a_command_that_is_too_long_is_not_blamed_on_the_sandbox(seen):
    assert "E2BIG" in seen["too long"]
    assert "danger-full-access" not in seen["too long"]


def test_a_file_that_git_began_to_include_meanwhile_is_guarded(seen):
    assert "prepare_git_setting" in seen["included"]


def test_a_credential_that_was_saved_anew_meanwhile_stays_hidden(seen):
    assert "ran" in seen["replaced"]
    assert SECRET not in seen["replaced"]


def test_files_that_were_made_or_moved_meanwhile_are_seen_as_they_are_now(seen):
    assert "made meanwhile" in seen["moved"]
    assert SECRET not in seen["moved"]


def test_grep_uses_one_too(seen):
    assert seen["grep used"]
    assert "note" in seen["grep"]


def test_a_waiting_sandbox_ends_with_the_harness(seen):
    def ended(runner):
        with suppress(psutil.NoSuchProcess):
            return runner.status() == psutil.STATUS_ZOMBIE
        return True

    assert seen["left"]
    assert eventually(lambda: all(map(ended, seen["left"])))
