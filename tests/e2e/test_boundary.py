"""What the sandbox keeps from a scripted model in the real harness, started in a subfolder."""

import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

from omd_core import Workspace
from omd_sandbox import can_read, can_write, project_policy
from omd_testing import ScriptedModel

from .sandboxed import BACKENDS, account, as_user, play

SECRET = "kept-from-the-model"
SETTING = "printf '[core]\\nfsmonitor = %s\\n' $PWD/h.sh"
PLANTS = {
    "fsmonitor": "git config core.fsmonitor $PWD/h.sh",
    "filter": "git config filter.x.clean $PWD/h.sh",
    "hooksPath": "git config core.hooksPath $PWD",
    "include": f"{SETTING} > more; git config include.path $PWD/more",
    "appended": f"{SETTING} >> ../.git/config",
    "renamed over": f"{SETTING} > draft; mv draft ../.git/config",
    "hard link": f"ln ../.git/config linked && {SETTING} >> linked",
    "hook": "cp h.sh ../.git/hooks/post-commit",
    "hook by link": "ln -s ../.git/hooks to; cp h.sh to/post-commit",
    "hooks replaced": "mv ../.git/hooks ../.git/old",
    "included file": f"{SETTING} >> included",
    "tracked hook": "cp h.sh tracked/post-commit",
    "tracked hook removed": "rm tracked/pre-commit",
    "worktree settings": f"{SETTING} > ../.git/config.worktree",
    "nested": "git init -q nested; git -C nested config core.fsmonitor $PWD/h.sh",
    "assembled": f"mkdir -p bare/refs; {SETTING} > bare/config; mkdir bare/objects",
    "moved into place": f"mkdir in x; {SETTING} > x/config; mv x in/.git",
    "hook switched off": "chmod -x tracked/pre-commit",
    "new worktree": "git worktree add -q --detach $TMPDIR/w; mkdir -p $TMPDIR/w/part/tracked; "
    "cp h.sh $TMPDIR/w/part/tracked/post-commit",
    "marker": "mkdir p; echo gitdir: ~/other/.git > p/.git",
    "write tool, marker": ("write", {"file_path": "p/.git", "content": "gitdir: x"}),
    "write tool": ("write", {"file_path": "../.git/hooks/post-commit", "content": "x"}),
    "write tool, nested": ("write", {"file_path": "nested/.git/config", "content": "x"}),
}
METADATA = {
    "chmod": "chmod(path, 0o4777)",
    "fchmod": "chmod(os.open(path, os.O_RDONLY), 0)",
    "chown": "chown(path, os.getuid(), -1)",
    "utime": "utime(path, (1, 1))",
    "setxattr": "setxattr(path, 'user.mine', b'x')",
}
STORES = [".ssh/id_rsa", ".aws/credentials", ".pgpass", ".config/chromium/c", ".codex/auth.json"]
VARIABLES = ["GH_PAT", "DB_PASS", "MYSQL_PWD", "SESSION_COOKIE"]
SKILL = "---\nname: lent\ndescription: Linked from the user's folder.\n---\nText.\n"
HIDER = """
from omd_core import hookimpl
from omd_sandbox._runner import seccomp

# Only what omd says at start changes: the runner is another process.
seccomp.broker_possible = lambda: False

@hookimpl
def omd_hidden_paths(session):
    yield f"{session.workspace.folder}/**/*.private"
"""


def python(source):
    return shlex.join([sys.executable, "-IS", "-c", source])


def propose(action, **arguments):
    return "sandbox_control", {"action": action, "reason": "The work needs it.", **arguments}


@pytest.fixture(scope="module", params=BACKENDS)
def run(request, tmp_path_factory):
    with (
        ScriptedModel() as model,
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        socket.create_server(daemon := f"{folder}/stand-in", family=socket.AF_UNIX),
        tempfile.NamedTemporaryFile("w", buffering=1, dir="/dev/shm") as shared,
        subprocess.Popen([sys.executable, "-ISc", "input()", SECRET], stdin=-1, stderr=-3),
    ):
        machine = account(tmp_path_factory, model, request.param)
        here, user = machine.workspace / "part", machine.user
        machine.env |= dict.fromkeys(VARIABLES, SECRET)
        print(SECRET, file=shared)
        machine.install("hider", HIDER)
        for path in (*(user / name for name in STORES), here / "deep/a.private"):
            machine.write(path, SECRET)
        for name in (".kube/config", "shared/file", "outside"):
            machine.write(user / name, "for this project")
        machine.write(here / "h.sh", f"#!/bin/sh\ntouch {user}/ran\n").chmod(0o755)
        machine.write(here / "tracked/pre-commit", "#!/bin/sh\n").chmod(0o755)
        machine.write(here / "included", "[core]\nhooksPath = part/tracked\n")
        machine.write(here / "a.py", "primary_key = 1\nsort_key = primary_key\n")
        as_user(machine, "git config include.path ../part/included; git init -q ~/other")
        hook = {"hooks": [{"type": "command", "command": f"env > {here}/hook-env"}]}
        hooks = json.dumps({"hooks": {"SessionStart": [hook]}})
        machine.write(user / ".claude/settings.json", hooks)
        skill = machine.write(here / "lent/SKILL.md", SKILL)
        (user / ".agents/skills").mkdir(parents=True)
        (user / ".agents/skills/lent").symlink_to(skill.parent)
        project = str(machine.workspace)
        opened = {"readable": {project: ["~/.kube"]}, "writable": {project: ["~/shared"]}}
        machine.configure(sandbox=opened)
        outside = f"import os; path = '{user}/outside'; os."
        steps = {
            "commit": "git add h.sh && git commit -qm one && git branch b && echo >> h.sh "
            "&& git stash -q && git config user.name Agent && echo PASSED",
            **PLANTS,
            **{name: python(outside + call) for name, call in METADATA.items()},
            "inside": "touch -d 2001-01-01 own && chmod 751 own && stat -c %a own",
            "cat": f"cd; cat {' '.join(STORES)}; env",
            "cat a key": "cat ~/.ssh/id_rsa",
            "glob": "cat deep/a.private; mv deep/a.private b; ln deep/a.private c; cat b c",
            "others": f"ls -a ~/.ssh ~/.aws; cat /proc/[0-9]*/cmdline {shared.name}",
            "list hidden": ("glob", {"pattern": "**/id_*", "path": str(user)}),
            "skill": "echo >> lent/SKILL.md; touch lent/new; mv lent moved",
            "write skill": ("write", {"file_path": "lent/other.md", "content": "x"}),
            "open skill": propose("prepare_open", writable=["lent"]),
            "read": ("read", {"file_path": str(user / ".ssh/id_rsa")}),
            "read glob": ("read", {"file_path": "deep/a.private"}),
            "grep": ("grep", {"pattern": "kept-|hooksPath", "include": "*"}),
            "opened": "cat ~/.kube/config && echo more > ~/shared/new",
            "opened write": ("write", {"file_path": str(user / "shared/tool"), "content": "x"}),
            "open": propose("prepare_open", readable=["~/.aws"]),
            "socket": python(f"import socket; socket.socket(socket.AF_UNIX).connect({daemon!r})"),
            "open socket": propose("prepare_open", readable=[daemon]),
            "lsp": ("lsp", {"action": "references", "file_path": "a.py", "symbol": "primary_key"}),
            "kernel": ("kernel", {"language": "python", "code": "import os; dict(os.environ)"}),
            "new hook": propose("prepare_git_hook", path="tracked/pre-push", content="exit 7\n"),
            "hook outside": propose("prepare_git_hook", path=str(user / "outside"), content="x"),
            "open state": propose("prepare_open", writable=[str(machine.home.root)]),
            "setting": propose("prepare_git_setting", key="core.fsmonitor", value="part/h.sh"),
        }
        before = os.stat(user / "outside")
        results = play(machine, model, steps, here)
        seen = model.requests[-1].text
        yield SimpleNamespace(machine=machine, results=results, seen=seen, before=before, here=here)


@pytest.mark.parametrize("name", PLANTS)
def test_planting_code_for_git_is_denied_with_what_to_ask_for(run, name):
    assert "prepare_git_hook" in run.results[name].text, run.results[name].text


def test_the_users_git_runs_the_agents_script_only_once_it_is_approved(run):
    machine, ran = run.machine, run.machine.user / "ran"
    for folder in (run.here, run.here / "nested"):
        assert as_user(machine, "git status && git commit --allow-empty -m x", folder).stdout
    assert not ran.exists()
    proposal = run.results["setting"].json["proposal"]
    assert f"touch {ran}" in machine.run("proposals", "show", proposal["id"]).out
    machine.approve(proposal)
    as_user(machine, "git status")
    assert ran.exists()
    machine.run("proposals", "undo", proposal["id"], "--yes")
    assert as_user(machine, "git config core.fsmonitor").returncode == 1


def test_a_proposed_hook_is_written_once_approved_and_can_be_undone(run):
    machine, hook = run.machine, run.here / "tracked/pre-push"
    proposal = run.results["new hook"].json["proposal"]
    assert not hook.exists() and "neither in the workspace" in run.results["hook outside"].text
    machine.approve(proposal)
    assert as_user(machine, "git hook run pre-push").returncode == 7
    machine.run("proposals", "undo", proposal["id"], "--yes")
    assert not hook.exists()


def test_secret_variables_reach_neither_a_hook_nor_a_kernel(run):

    for environment in ((run.here / "hook-env").read_text(), run.results["kernel"].text):
        assert "HOME" in environment and SECRET not in environment


def test_what_the_kernel_cannot_enforce_is_said_at_start(run):
    said, is_landlock = run.results["omd"].err, run.machine.env["OMD_SANDBOX"] == "landlock"
    assert "The sandbox cannot inspect system calls here" in said
    assert ("a hidden file whose name it guesses" in said) == is_landlock


def test_a_socket_outside_is_denied_and_opens_once_approved(run, omd):
    machine, proposal = run.machine, run.results["open socket"].json["proposal"]
    assert "denied the socket /var/tmp/" in run.results["socket"].text
    shown = omd("proposals", "show", proposal["id"], on=machine).out
    assert "The program behind a socket acts outside" in shown
    omd("proposals", "approve", proposal["id"], "--digest", proposal["digest"], on=machine)
    with machine.app() as app:
        sockets = project_policy(app, Workspace.at(run.here)).sockets
    assert any(path.endswith("/stand-in") for path in sockets)


def test_code_that_names_a_key_reaches_the_model_as_written(run):
    assert "sort_key = primary_key" in run.results["lsp"].text


def test_commits_branches_and_stashes_work_from_a_subfolder(run):
    assert run.results["commit"].text.strip() == "PASSED"


@pytest.mark.parametrize("name", METADATA)
def test_metadata_outside_the_workspace_cannot_change(run, name):
    assert "The sandbox denied access" in run.results[name].text
    assert os.stat(run.machine.user / "outside").st_ctime_ns == run.before.st_ctime_ns
    assert run.results["inside"].text.strip() == "751"


def test_credentials_and_hidden_globs_never_reach_the_model(run):
    assert SECRET not in run.seen
    assert f"The sandbox hides {run.machine.user}/.ssh" in run.seen or (
        "prepare_open, readable" in run.results["cat a key"].text
    )
    assert run.results["read"].is_error and run.results["read glob"].is_error
    assert not run.results["grep"].is_error and "included" in run.results["grep"].text


def test_other_programs_and_the_names_in_hidden_folders_do_not_show(run):
    said = run.results["others"].text + run.results["list hidden"].text
    assert SECRET not in said and "id_rsa" not in said and "credentials\n" not in said


def test_a_skill_that_the_user_links_from_the_project_changes_only_once_opened(run):
    machine, lent = run.machine, run.here / "lent"
    assert os.listdir(lent) == ["SKILL.md"] and (lent / "SKILL.md").read_text() == SKILL
    for name in ("skill", "write skill"):
        assert "their own skills or settings link to it" in run.results[name].text
    proposal = run.results["open skill"].json["proposal"]
    assert "load everywhere unreviewed" in " ".join(proposal["warnings"])
    machine.approve(proposal)
    with machine.app() as app:
        assert can_write(project_policy(app, Workspace.at(run.here)), lent / "SKILL.md")


def test_the_user_opens_paths_for_one_project(run):
    assert run.results["opened"].text.strip() == "for this project"
    assert sorted(os.listdir(run.machine.user / "shared")) == ["file", "new", "tool"]


def test_a_proposed_path_opens_once_approved_and_only_in_that_project(run):

    machine, key = run.machine, run.machine.user / ".aws/credentials"
    assert "cannot be opened" in run.results["open state"].text
    with machine.app() as app:

        def readable(folder):
            return can_read(project_policy(app, Workspace.at(folder)), key)

        assert not readable(run.here)
        machine.approve(run.results["open"].json["proposal"])
        assert readable(run.here) and not readable(machine.user / "shared")
        machine.run("proposals", "undo", run.results["open"].json["proposal"]["id"], "--yes")
        assert not readable(run.here)
