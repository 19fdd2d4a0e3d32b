import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omd_core import Workspace
from omd_sandbox import hook_policy, kernel_limits, project_policy, run, session_policy
from omd_sandbox._runner import seccomp
from omd_sandbox._runner.git_config import parse
from omd_sandbox._runner.globs import Globs

PIECES = ["[core]", '[a "B\\"]"]', "[a.B]", "\n", "\r\n", "k", " = ", "v", '"', "\\\n", "\\n", "#"]


@pytest.fixture
def shell(machine, each_backend):
    def start(script):
        with machine.app() as app:
            policy = project_policy(app, Workspace.at(machine.workspace))
        return run(["sh", "-c", script], policy, env=machine.env, cwd=machine.workspace)

    return start


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9))
def test_settings_that_we_accept_are_read_as_git_reads_them(pieces):
    text = "[s]\nk = " + "".join(pieces)
    try:
        ours = parse(text)
    except ValueError:
        return
    argv = ["git", "config", "--file", "-", "--list", "-z"]
    listed = subprocess.check_output(argv, input=text.encode()).decode().split("\0")[:-1]
    theirs = [(*entry.split("\n", 1), "true")[:2] for entry in listed]
    assert [(key, value.split()) for key, value in ours] == [(k, v.split()) for k, v in theirs]


def test_a_descriptor_opened_before_the_check_changes_no_settings(machine, shell):
    done = shell("""bad='[core]fsmonitor=x'
    cp .git/config draft; exec 3>> draft; mv draft .git/config; echo "$bad" >&3
    mkdir -p bare/refs; exec 4> bare/config; mkdir bare/objects; echo "$bad" >&4
    rm bare/config; echo "$bad" > bare/config; cat .git/config bare/config""")
    assert b"repositoryformatversion" in done.stdout and b"fsmonitor" not in done.stdout
    assert "fsmonitor" not in (machine.workspace / "bare/config").read_text()


def test_a_file_linked_from_the_users_cache_is_copied_before_a_write(machine, shell):
    cached = machine.write(machine.user / ".cache/uv/module.py", "good\n")
    installed = machine.workspace / "site-packages/module.py"
    installed.parent.mkdir()
    os.link(cached, installed)
    shell("ln site-packages/module.py b; for f in b site-packages/*; do echo bad >> $f; done")
    assert cached.read_text() == "good\n"
    assert (machine.workspace / "b").read_text() == "good\nbad\n"


def test_a_hard_link_from_an_earlier_command_stays_one_unless_it_is_guarded(machine, shell):
    hook = machine.write(".git/hooks/pre-commit", "reviewed\n")
    os.link(hook, machine.workspace / "hook")
    shell("echo one > a; mkdir d; ln a d/b")
    done = shell("echo two >> a; chmod 751 a; echo bad >> hook; cat d/b; stat -c '%a %h' d/b")
    assert (done.stdout, hook.read_text()) == (b"one\ntwo\n751 2\n", "reviewed\n")


def test_the_users_terminals_stay_shut(shell):
    master, terminal = os.openpty()
    done = shell(f"echo typed > {os.ttyname(terminal)}")
    os.close(master), os.close(terminal)
    assert done.returncode


def test_a_forged_marker_opens_no_other_repository(machine, app):
    other = machine.user / "other"
    subprocess.run(["git", "init", "-q", other], check=True)
    machine.write(machine.folder / "forged/.git", f"gitdir: {other}/.git\n")
    policy = project_policy(app, Workspace.at(machine.folder / "forged"))
    assert not [path for path in policy.write if path.is_relative_to(other)]


def test_hooks_do_not_share_the_agents_cache(session):
    agent, hooks = (dict(of(session).env)["UV_CACHE_DIR"] for of in (session_policy, hook_policy))
    assert not any(hooks.startswith(f"{path}/") for path in session_policy(session).write)
    assert agent != hooks


def test_a_kernel_without_a_broker_is_named(policy, monkeypatch):
    environ = {"OMD_SANDBOX": policy.backend}
    assert not any("Git hooks" in limit for limit in kernel_limits(environ))
    monkeypatch.setattr(seccomp, "_can_hand_over", lambda: False)
    assert "Git hooks" in kernel_limits(environ)[0]


@pytest.mark.parametrize(
    ("glob", "path", "hidden"),
    [
        ("/w/**/.env", "/w/.env", True),
        ("/w/**/.env", "/w/a/b/.env/inner", True),
        ("/w/*.key", "/w/a/b.key", False),
        ("/w/secrets", "/w/secrets2", False),
    ],
)
def test_globs_match_name_by_name(glob, path, hidden):
    assert Globs([glob]).cover(path) is hidden
