import os
import socket
import subprocess
from pathlib import Path

import attrs
import pytest

from omd_sandbox import Policy, SandboxError, backend, confine, python_paths, run


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name in ("mine", "other", "state"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(f"{name}-text")


def test_only_the_named_folders_are_writable(sh, tmp_path):
    done = sh(
        "touch mine/new other/new; true > other/file; rm state/file; cat other/file",
        write=[tmp_path / "mine"],
    )
    assert done.stdout == b"other-text"
    assert (tmp_path / "mine/new").exists()
    assert not (tmp_path / "other/new").exists()
    assert (tmp_path / "state/file").exists()


def test_links_and_renames_do_not_carry_a_write_outside(sh, tmp_path):
    script = """ln -s ../other/file mine/soft; echo x > mine/soft
    ln other/file mine/hard; echo x > mine/hard; mv other mine/taken"""
    sh(script, write=[tmp_path / "mine"])
    assert (tmp_path / "other/file").read_text() == "other-text"


def test_a_command_that_can_write_nothing_cannot_change_modes_or_times(sh, tmp_path):
    before = (tmp_path / "other/file").stat()
    sh("chmod 777 other/file; touch -c -d 2001-01-01 other/file")
    after = (tmp_path / "other/file").stat()
    assert (after.st_mode, after.st_mtime) == (before.st_mode, before.st_mtime)


def test_hidden_files_and_folders_are_unreadable(sh, tmp_path):
    done = sh("cat */file; grep -r text .", hide=[tmp_path / "other", tmp_path / "state/file"])
    assert done.stdout == b"mine-text./mine/file:mine-text\n"


def test_a_workspace_shows_through_the_hidden_folder_of_all_workspaces(sh, tmp_path):
    done = sh("echo ! >> mine/file; cat */file", hide=[tmp_path], write=[tmp_path / "mine"])
    assert done.stdout == b"mine-text!\n"


def test_nothing_shows_through_a_folder_that_is_hidden_and_protected(sh, tmp_path):
    state, inner = [tmp_path / "state"], [tmp_path / "state/file"]
    done = sh(
        "cat state/file; echo > state/file", hide=state, protect=state, read=inner, write=inner
    )
    assert done.stdout == b""
    assert inner[0].read_text() == "state-text"


def test_reads_can_be_limited_to_declared_paths(python, tmp_path):
    source = "import sqlite3, ssl; print(open('mine/file').read()); open('other/file')"
    done = python(source, read=[*python_paths(), tmp_path / "mine"], subprocesses=False)
    assert done.stdout == b"mine-text\n"
    assert b"other/file" in done.stderr.splitlines()[-1]


def test_without_network_there_are_no_sockets_but_event_loops_work(python):
    source = """
import asyncio, socket
asyncio.run(asyncio.sleep(0))
for make in (socket.socket, socket.socketpair):
    for family in (socket.AF_INET, socket.AF_INET6, socket.AF_UNIX):
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
            try:
                make(family, kind)
                print(make.__name__, family.name, kind.name)
            except OSError:
                pass
"""
    assert python(source, network=False).stdout == b"socketpair AF_UNIX SOCK_STREAM\n"


def test_with_network_a_loopback_server_is_reached(python):
    with socket.create_server(("127.0.0.1", 0)) as server:
        done = python(f"import socket; socket.create_connection({server.getsockname()})")
    assert done.returncode == 0, done.stderr


def test_without_subprocesses_threads_still_start(python):
    source = """
import os, subprocess, threading
thread = threading.Thread(target=print, args=["thread"]); thread.start(); thread.join()
spawn = lambda: os.posix_spawn("/bin/true", ["true"], {})
for start in (os.fork, lambda: subprocess.run("true"), spawn):
    try:
        start()
    except PermissionError:
        print("refused")
"""
    assert python(source, subprocesses=False).stdout.split() == [b"thread", *[b"refused"] * 3]


def test_memory_is_capped(python):
    done = python("print(len(bytearray(1 << 20))); bytearray(1 << 30)", memory=256 << 20)
    assert done.stdout == b"1048576\n"
    assert b"MemoryError" in done.stderr


def test_the_temp_folder_is_private_and_goes_with_the_command(sh):
    made = sh('f=$(mktemp) && echo kept > "$f" && cat "$f" && echo "$f"', temp=True).stdout.split()
    assert made[0] == b"kept"
    assert not Path(os.fsdecode(made[1])).exists()


def test_a_process_outside_cannot_be_signalled_or_read(sh):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"SECRET": "value"}) as outside:
        done = sh(f"cat /proc/{outside.pid}/environ; kill -9 {outside.pid}")
    assert outside.returncode == 0
    assert b"SECRET" not in done.stdout


def test_the_environment_is_the_given_one_and_acts_only_on_the_command(policy):
    done = run(["/usr/bin/env"], policy, env={"A": "b c", "LD_PRELOAD": "/absent.so"})
    names = {line.partition(b"=")[0] for line in done.stdout.splitlines()}
    assert names - {b"PWD"} == {b"A", b"LD_PRELOAD"}
    assert done.stderr.count(b"absent.so") == 1


def test_a_protected_folder_inside_a_writable_one_is_kept_or_nothing_starts(sh, policy, tmp_path):
    (tmp_path / "link").symlink_to("other")
    guarded = [tmp_path / "state/file", tmp_path / "link", tmp_path / "mine/later"]
    script = """echo x > state/file; chmod 777 state/file; mv state mine/moved; rm link
    echo x > link/file; mkdir -p mine/later; echo x > mine/later/file; echo ok > mine/new"""
    if policy.backend == "landlock":
        with pytest.raises(SandboxError, match="Install bubblewrap"):
            sh(script, write=[tmp_path], protect=guarded)
        return
    sh(script, write=[tmp_path], protect=guarded)
    assert (tmp_path / "mine/new").exists()
    assert (tmp_path / "state/file").read_text() == "state-text"
    assert (tmp_path / "link/file").read_text() == "other-text"
    assert not (tmp_path / "mine/later/file").exists()


def test_confine_gives_a_command_that_anything_can_start(policy, tmp_path):
    writing = attrs.evolve(policy, write=[tmp_path / "mine"])
    subprocess.run(confine(["touch", "mine/new", "other/new"], writing), cwd=tmp_path)
    assert [path.parent.name for path in tmp_path.glob("*/new")] == ["mine"]


def test_the_sandbox_cannot_be_switched_off_by_naming_a_backend():
    with pytest.raises(SandboxError, match="expected one of bubblewrap, landlock"):
        backend({"OMD_SANDBOX": "none"})
    with pytest.raises(SandboxError, match="No sandbox works"):
        confine(["true"], Policy(backend="seatbelt"))
