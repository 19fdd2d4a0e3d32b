import os
import subprocess
import time

import pytest

LONG_AGO = (time.time() - 40 * 86_400,) * 2


@pytest.fixture
def place(machine):
    machine.env["TMPDIR"] = str(machine.user / "tmp")

    def write(name, *, old=True):
        path = machine.write(machine.user / name, "x" * 1000)
        for each in (path, *path.parents) if old else ():
            if each.is_relative_to(machine.user):
                os.utime(each, LONG_AGO)
        return path

    return write


def test_old_caches_and_spill_files_go_and_nothing_else(omd, machine, place):
    kept = [
        place(".dsh/omd/blobs/ab/abc"),
        place(".dsh/omd/eval/tasks/one/task.yml"),
        place(".dsh/sessions/one/log"),
        place(".cache/huggingface/hub/model"),
        place("tmp/dsh-spill-notes.txt"),
        place(".cache/oh-my-dsh/npm/only-333/a"),
        place(".cache/oh-my-dsh/npm/server-222/a", old=False),
        place(".cache/oh-my-dsh-projects/busy-1/pip/a", old=False),
    ]
    module = place(".cache/oh-my-dsh-projects/idle-1/go/a")
    (link := module.with_name("hub")).symlink_to(kept[3].parent)
    os.utime(link, LONG_AGO, follow_symlinks=False)
    going = [
        place(".cache/oh-my-dsh-projects/idle-1/go/a"),
        place(".cache/oh-my-dsh/env-1/bin/python"),
        place(".cache/oh-my-dsh/npm/server-111/a"),
        place("tmp/dsh-spill-aB3dE9/session/out.txt", old=False),
        place("tmp/dsh-subprocess-aB3dE9/out.log", old=False),
    ]
    module.parent.chmod(0o555)

    assert "pass --yes" in omd("clean").out and all(path.exists() for path in going)
    omd("clean", "--yes")

    assert [path for path in kept + going if path.exists()] == kept


def test_the_files_of_a_running_harness_stay(omd, machine, place, program):
    argv = ["deepseek-harness", "60"]
    with subprocess.Popen(argv, executable=program("sleep"), env=machine.env) as stand_in:
        live, ended = place("tmp/dsh-spill-aaaaaa/a", old=False), place("tmp/dsh-spill-bbbbbb/a")
        omd("clean", "--yes", "--days", "0")
        stand_in.kill()

    assert live.exists() and not ended.exists()


def test_what_came_into_use_while_the_question_waited_stays(omd, place, monkeypatch):
    resumed, idle = (place(f".cache/oh-my-dsh-projects/{name}/a") for name in ("one", "two"))
    monkeypatch.setattr("omd_console._commands.clean.has_terminal", lambda: True)
    monkeypatch.setattr("omd_console.cli.Cli.confirm", lambda *_, yes: resumed.touch())

    said = omd("clean").out

    assert resumed.exists() and not idle.exists()
    assert "Kept after all" in said and "Freed 1 kB" in said
