import os
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import omd_sandbox
from omd_sandbox import base_policy, can_read, can_write, is_protected, run, session_policy, spawn
from omd_sandbox._runner.rules import resolve


@pytest.fixture
def open_session(machine, host, policy):
    machine.env["OMD_SANDBOX"] = policy.backend
    return lambda folder: machine.app().open_session(host, folder)


def shell(session, script):
    policy = session_policy(session)
    return run(["sh", "-c", script], policy, env=session.app.environ, cwd=session.cwd)


def test_a_session_writes_as_its_permission_mode_says(machine, open_session):
    shell(open_session(machine.workspace), "touch written")
    machine.env["DSH_PERMISSION_MODE"] = "read-only"
    shell(open_session(machine.workspace), "touch refused")
    machine.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    assert session_policy(open_session(machine.workspace)) is None
    assert sorted(os.listdir(machine.workspace)) == [".git", "written"]


def test_credentials_saved_while_a_command_runs_stay_hidden(machine, open_session):
    session, credentials = open_session(machine.workspace), machine.home.root / ".credentials.yaml"
    argv = ["sh", "-c", f"echo; read go; cat {credentials} {machine.home.root}/cordis.patch.yml"]
    with spawn(argv, session_policy(session), env=machine.env, stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        machine.write(credentials, "the-secret")
        seen = process.communicate(b"\n")[0]
    assert b"disabled" in seen and b"the-secret" not in seen


def test_settings_kept_by_a_dotfile_manager_are_protected(machine, open_session):
    real = machine.write(machine.user / "dotfiles/settings.json", "{}")
    (machine.user / ".claude").mkdir()
    (machine.user / ".claude/settings.json").symlink_to(real)
    shell(open_session(real.parent), "echo mine > settings.json; mv settings.json moved")
    assert real.read_text() == "{}"


def test_agentmemorys_secret_is_hidden(machine, open_session):
    for name, text in {".env": "private", "secret": "private", "standalone.json": "public"}.items():
        machine.write(machine.user / ".agentmemory" / name, text)
    command = "cd ~/.agentmemory; cat .env secret standalone.json"
    assert shell(open_session(machine.workspace), command).stdout == b"public"


def test_the_user_can_hide_more(machine, open_session):
    machine.write(machine.user / ".ssh/id", "private")
    machine.write(machine.user / "notes", "public")
    machine.env["OMD_SANDBOX_HIDE"] = str(machine.user / ".ssh")
    assert shell(open_session(machine.workspace), "cat ~/.ssh/id ~/notes").stdout == b"public"


def test_no_added_path_reaches_the_state_or_the_installation(app, machine):
    installed = Path(omd_sandbox.__file__)
    app.home.log.touch()
    wide = attrs.evolve(base_policy(app), write=["/", app.home.log, installed])
    assert can_write(wide, machine.workspace / "new")
    assert not can_read(wide, app.home.log) and not can_write(wide, installed)
    assert is_protected(wide, Path(sys.executable).with_name("omd"))


def test_the_launcher_imports_nothing_heavy():
    source = (
        "import sys, omd_sandbox.launch; print({'attrs', 'ctypes', 'subprocess'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-I", "-c", source]) == b"set()\n"


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    root = tmp_path_factory.mktemp("maze")
    (root / "a/b").mkdir(parents=True)
    for link, target in {"up": "..", "a/up": "../a/b", "a/b/far": root, "gone": "a/new"}.items():
        (root / link).symlink_to(target)
    return root


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["a", "b", "up", "far", "gone", "..", ".", ""]), max_size=8))
def test_links_are_followed_as_the_system_follows_them(maze, parts):
    path = "/".join([str(maze), *parts])
    assert resolve(path, []) == os.path.realpath(path)
