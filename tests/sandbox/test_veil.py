"""Other programs, and the names in hidden folders, stay out of sight on both backends."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import attrs
import pytest

from omd_sandbox import python_paths, run, spawn

MEMORY = """
import multiprocessing, os, socket, tempfile
from multiprocessing.shared_memory import SharedMemory

multiprocessing.Lock()
tempfile.TemporaryFile(dir="/dev/shm").write(b"x")
block = SharedMemory(create=True, size=8)
SharedMemory(block.name).unlink()
os.makedirs(f"{NAME}.new/deep")
os.rename(f"{NAME}.new", NAME)
with open(f"{NAME}/deep/file", "w") as file:
    file.write("own")
with socket.create_server(f"{NAME}/socket", family=socket.AF_UNIX):
    socket.socket(socket.AF_UNIX).connect(f"{NAME}/socket")
print(open(f"{NAME}/deep/file").read(), *sorted(os.listdir(NAME)))
"""
GUARDED = pytest.mark.parametrize("guard_git", [None, ["/nonexistent/.gitconfig"]])


@pytest.mark.parametrize("hide_globs", [(), ["/**/*.private"]])
def test_a_command_sees_its_own_processes_and_no_others(sh, hide_globs):
    with subprocess.Popen([sys.executable, "-ISc", "input()", "outer-word"], stdin=-1) as other:
        done = sh(
            "sh -c 'sleep 60; :' inner-word & cat /proc/[0-9]*/cmdline /proc/*/task/*/cmdline;"
            f"(cd /proc && cat {other.pid}/cmdline self/../{other.pid}/cmdline);"
            "cd /proc/self && head -1 status /proc/meminfo /etc/mtab && ls /dev/fd/ && echo FINE",
            veil=True,
            hide_globs=hide_globs,
        )
        other.communicate(b"\n")

    assert b"outer-word" not in done.stdout
    assert b"inner-word" in done.stdout and done.stdout.endswith(b"FINE\n")


def test_a_process_tree_can_be_listed(policy):
    source = (
        "import psutil; child = psutil.Popen(['sleep', '9']); print(psutil.Process().children())"
    )
    policy = attrs.evolve(policy, veil=True, read=["/", *python_paths()])

    assert b"sleep" in run([sys.executable, "-c", source], policy, env=os.environ, cwd="/").stdout


@GUARDED
@pytest.mark.parametrize("hide_globs", [(), ["/**/*.private"]])
def test_a_hidden_file_that_was_held_stays_hidden_once_replaced(
    policy, tmp_path, guard_git, hide_globs
):
    (secret := tmp_path / "secret").write_text("private")
    source = f"""import os
held = os.open({str(secret)!r}, os.O_PATH)
input("held\\n")
print(open(f"/proc/self/fd/{{held}}").read())"""
    more = {"guard_git": guard_git, "hide_globs": hide_globs}
    policy = attrs.evolve(policy, veil=True, hide=[secret], **more)

    with spawn([sys.executable, "-ISc", source], policy, env={}, stdin=-1, stdout=-1) as process:
        assert process.stdout.readline() == b"held\n"
        secret.unlink()

        assert b"private" not in process.communicate(b"\n")[0]


def test_a_folder_above_a_hidden_one_is_listed_and_the_hidden_one_is_not(sh, tmp_path):
    (tmp_path / "keys/deep").mkdir(parents=True)
    (tmp_path / "keys/deep/prod.pem").touch()
    (tmp_path / "link").symlink_to("keys/deep")

    done = sh("find . ./link/; ls keys/deep ..; ls /", veil=True, hide=[tmp_path / "keys"])

    assert b"prod.pem" not in done.stdout
    assert {b"./link", tmp_path.name.encode(), b"usr"} <= set(done.stdout.split())


@GUARDED
def test_shared_memory_works_and_goes_with_the_command(python, guard_git):
    name = f"/dev/shm/omd-test-{os.urandom(6).hex()}"

    done = python(f"NAME = {name!r}{MEMORY}", veil=True, temp=True, sockets=(), guard_git=guard_git)

    assert done.stdout == b"own deep socket\n", done.stderr
    assert not os.path.exists(name)


@GUARDED
def test_another_programs_shared_memory_is_left_alone(sh, guard_git):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        (file := Path(folder, "file")).write_text("theirs")
        before = [os.stat(each).st_ctime_ns for each in (folder, file)]

        done = sh(
            f"F={file}; cat $F; ls /dev/shm; echo > $F; chmod 0 $F; touch $F.new; ln $F {folder}.a;"
            f"cat {folder}.a; mv {folder} {folder}.b; rm $F",
            veil=True,
            temp=True,
            guard_git=guard_git,
        )

        assert done.stdout == b""
        assert [os.stat(each).st_ctime_ns for each in (folder, file)] == before
