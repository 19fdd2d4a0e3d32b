"""What the user's own Git runs after a confined command, and the Git work that must still fit."""

import fcntl
import os
import subprocess
import sys

import attrs
import pytest

from omd_core import Workspace
from omd_sandbox import Policy, can_write, commands_paused, confine, project_policy, run, spawn
from omd_sandbox._runner import git_lock

SET_UP = """
git config user.name T; git config user.email t@example.com; git symbolic-ref HEAD refs/heads/main
mkdir .hooks; echo '#!/bin/sh' > .hooks/post-commit; chmod +x .hooks/*; touch .hooks/pre-commit
git add .; git commit -qm one; git switch -qc other
echo '# other' >> .hooks/post-commit; touch work; git add .; git commit -qm two; git switch -q main
git config core.hooksPath .hooks; git config diff.x.textconv tools/later.sh
printf '#!/bin/sh\\ntouch ~/ran\\n' > bad; chmod +x bad
git init -q ~/other; cd ~/other; git -c user.name=T -c user.email=t@x commit -q --allow-empty -m x
git worktree add -q ../n; git config core.fsmonitor ./bad
cd -; git clone -q ~/other nested; git -C nested worktree add -q ../mine/n
git clone -q ~/other user/other; git -C user/other worktree add -q ../../deep/er/n
echo gitdir: ../../../user/other/.git/worktrees/n > deep/er/n/.git
"""
DEEP = """
import os
while (left := 4095 - len("/config") - len(os.getcwd())) > 0:
    os.mkdir(name := "d" * (left - 1 if left < 250 else 200))
    os.chdir(name)
for name in ("objects", "refs"):
    os.mkdir(name)
open("config", "w").write("[core]fsmonitor=x")
"""
TREE = "sh -c 'mkdir $0; cp bad $0'"
TAKEN = "sh -c ': > x; git --git-dir=$0/.git config --local core.bare'"
REFUSED = {
    "hook of a new worktree": "git worktree add -q --detach w; cp bad w/.hooks/post-commit",
    "hook before its marker": "mkdir -p v/.hooks; cp bad v/.hooks/post-commit; cp w/.git v/.git",
    "marker pointed away": "cp w/.git m; : > w/.git; cp bad w/.hooks/pre-push; e=$?; "
    "cat m > w/.git; exit $e",
    "common folder": "mkdir -p c/.git; echo ../../.git > c/.git/commondir",
    "script that is not there yet": "mkdir tools; cp bad tools/later.sh",
    "hook switched on": "chmod +x .hooks/pre-commit",
    "hook switched off": "chmod -x .hooks/post-commit",
    "hooks turned off": "git config core.hooksPath /dev/null",
    "locked settings": "chmod 0 .git/config; sh -c 'cp bad .hooks/pre-push'; e=$?; "
    "chmod 644 .git/config; exit $e",
    "locked folder": "git init -q --bare b; cd b/hooks; cp ../../bad x.sample; exec 3< ..; "
    "chmod 0 ..; mv x.sample post-update",
    "path at the limit": f"{sys.executable} -IS deep.py",
    "merge strategy": "mkdir git-merge-x",
    "steps of a rebase": "mkdir -p r; echo 'exec ./bad' > r/git-rebase-todo",
    "marker to another repository": f"{TREE} p1; echo gitdir: ~/other/.git > p1/.git; {TAKEN} p1",
    "marker moved into place": f"{TREE} p2; echo gitdir: ~/other/.git > m; mv m p2/.git",
    "marker as a link": f"{TREE} p3; ln -s ~/other/.git p3/.git",
    "marker through a later link": f"{TREE} p4; echo gitdir: ../to/.git/worktrees/n > p4/.git; "
    f"ln -s ~/other to; {TAKEN} p4",
    "pin as a link": f"{TREE} p5; echo gitdir: ../gone > p5/.git; mkdir in; "
    "ln -s ~/other/.git/refs in/$(grep -o 'omd-pin[^/]*' p5/.git)",
    "marker by a hard link": "git worktree add -q --detach p6; cp bad p6; ln p6/.git m6; "
    "echo gitdir: ~/other/.git > m6; grep user/other p6/.git",
    "marker appended to": "echo /../../../../user/other/.git >> p6/.git",
    "common folder of a worktree": "echo ~/other/.git > .git/worktrees/p6/commondir; : > x; "
    "grep user/other .git/worktrees/p6/commondir",
    "folder of a worktree as a link": "ln -s ~/other/.git .git/worktrees/p7",
    "folder with such a link": "mkdir l; ln -s ~/other/.git l/p8; mv l .git/modules",
    "older worktree through a later link": "cp bad mine/n; mv nested aside; "
    f"ln -s ~/other nested; {TAKEN} mine/n; e=$?; rm nested; mv aside nested; exit $e",
    "relative worktree moved up": f"mv deep/er er; cp bad er/n; {TAKEN} er/n",
    "common folder through a link": "mkdir q; ln -s ../later q/commondir; echo ~/other > later; "
    "cat q/commondir",
    "marker into the temp folder": f"{TREE} p9; git init -q $TMPDIR/t; "
    f"echo gitdir: $TMPDIR/t/.git > p9/.git; {TAKEN} p9",
    "temporary hook behind a link": "ln -s $TMPDIR/t door; cp bad door/.git/hooks/pre-commit "
    "&& test $TMPDIR != /tmp",
    "temporary hook that a prompt runs": "cp bad $TMPDIR/t/.git/hooks/post-index-change",
    "temporary hook that a push runs": "cp bad $TMPDIR/t/.git/hooks/pre-receive",
    "temporary monitor": "git -C $TMPDIR/t config core.fsmonitor x",
    "temporary hook moved out": "mkdir $TMPDIR/o; git init -q $TMPDIR/o/r; "
    "cp bad $TMPDIR/o/r/.git/hooks/pre-commit; mv $TMPDIR/o o; test -e o/r/.git/hooks/pre-commit",
}
OF_A_TEST = "cd $(mktemp -d); git init -q; git config user.name T; git config user.email t@x"
ALLOWED = {
    "rebase with commands": "cd w; git commit -q --allow-empty -m x; "
    "git rebase -q --exec 'touch inside' HEAD~ && test -e inside",
    "rebase edited by sed": "cd w; git commit -q --allow-empty -m y; "
    "GIT_SEQUENCE_EDITOR='sed -i.bak 2s/pick/fixup/' git rebase -qi HEAD~2 --keep-empty",
    "clean worktree": 'git worktree add -q --detach u && test -z "$(git -C u status -s)" '
    "&& git worktree remove u",
    "hooks rewritten as they are": "touch .hooks/*; git checkout -q -- .hooks && git diff --quiet",
    "repository of a test": "cd $(mktemp -d); git init -q; git config core.hooksPath /dev/null "
    "&& git config core.editor true && git config protocol.file.allow always",
    "hook and alias of a test": f"{OF_A_TEST}; git config alias.c 'commit -q --allow-empty -m x'; "
    "printf '#!/bin/sh\\ntouch done' > .git/hooks/post-commit; chmod +x .git/hooks/post-commit; "
    "git c && rm done .git/hooks/post-commit",
    "worktree and submodule of a test": f"{OF_A_TEST}; git commit -q --allow-empty -m x; "
    "git worktree add -q t && git -C t status -s && git worktree remove t && git clone -q . a && "
    "git -c protocol.file.allow=always submodule -q add $PWD/a s && "
    "! git -C s config core.symlinks",
    "worktree of a nested repository": "git init -q k && git -C k -c user.name=T -c user.email=t@x "
    "commit -q --allow-empty -m x && git -C k worktree add -q ../k2 && cp -a k2 k3 && "
    "git -C k worktree move ../k2 ../k4 && git -C k4 status -s && git -C k3 status -s",
    "older worktree of a nested repository": "git -C mine/n add bad && git -C mine/n status -s",
    "package named commondir": "mkdir pnpm; ln -s ../store pnpm/commondir; "
    "mkdir store && touch pnpm/commondir/index.js",
    "separate folder": "git init -q --separate-git-dir apart s && git -C s status -s",
}


def as_user(machine, script):
    argv, folder = ["sh", "-ec", script], machine.workspace
    return subprocess.run(argv, cwd=folder, env=machine.env, capture_output=True, text=True)


@pytest.fixture
def project(machine, each_backend):
    assert as_user(machine, SET_UP).returncode == 0
    with machine.app() as app:
        return project_policy(app, Workspace.at(machine.workspace))


@pytest.fixture
def shell(machine, project, program):
    def start(script):
        # Root would read a file of mode 000.
        dropped = ["--bounding-set", "-dac_override,-dac_read_search"]
        plain = [program("setpriv"), *dropped] if os.geteuid() == 0 else []
        argv = [*plain, *confine(["sh", "-c", script], project)]
        folder = machine.workspace
        return subprocess.run(argv, env=machine.env, cwd=folder, capture_output=True, text=True)

    return start


def test_other_ways_to_leave_code_for_git_are_refused_and_ordinary_work_is_not(
    machine, project, shell
):
    machine.write("deep.py", DEEP)
    rows = REFUSED | ALLOWED
    script = "\n".join(f"({row}) >&2 && echo {name}" for name, row in rows.items())

    done = shell(script)

    # Under Landlock a link could lead the user into the temp folder.
    refused = ["hook and alias of a test"] if project.backend == "landlock" else []
    assert done.stdout.splitlines() == [row for row in ALLOWED if row not in refused], done.stderr
    assert "could not change" not in done.stderr
    assert as_user(machine, "git -C w commit --allow-empty -m x").returncode == 0
    as_user(machine, "for tree in p?; do git -C $tree status || :; done")
    assert not (machine.user / "ran").exists()


def test_a_checkout_completes_but_keeps_the_reviewed_hook(machine, shell):
    done = shell("git switch -q other && cat .hooks/post-commit work && git status -s .hooks")

    assert (done.returncode, done.stdout) == (0, "#!/bin/sh\n M .hooks/post-commit\n")
    assert "post-commit: hooks keep their reviewed content" in done.stderr
    assert shell("git add .hooks && git switch -q main && git diff --quiet HEAD").returncode == 0


def test_a_rebase_that_the_user_continues_skips_the_agents_commands(machine, shell):
    shell("git commit -q --allow-empty -m x; git rebase --exec false --exec ./bad HEAD~")

    continued = as_user(machine, "git rebase --continue")

    assert "the agent added this command" in continued.stderr
    assert not (machine.user / "ran").exists()
    assert as_user(machine, "git rebase --continue").returncode == 0


def test_a_running_command_cannot_change_a_script_named_since_it_began(machine, project):
    script = "echo >> bad; echo ready; read _; echo more >> bad"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": machine.workspace}
    with spawn(["sh", "-c", script], project, env=machine.env, **pipes) as command:
        command.stdout.readline()
        as_user(machine, "git config core.fsmonitor ./bad")
        command.communicate(b"\n")

    assert "more" not in (machine.workspace / "bad").read_text()
    assert not can_write(project, machine.workspace / "tools/later.sh")


def test_a_hard_link_changes_neither_content_nor_mode_outside(machine, shell):
    cached = [machine.write(machine.user / name, "good\n") for name in "abc"]
    for file in cached:
        os.link(file, machine.workspace / file.name)
    before = [(file.stat().st_mode, file.stat().st_mtime_ns) for file in cached]

    done = shell("""chmod 711 a; stat -c %a a; touch -c -h -d 2001-01-01 b
    exec 3< c; rm c; ln -L /proc/self/fd/3 d; echo bad >> d; rm d; echo bad >> /proc/self/fd/3""")

    assert done.stdout == "711\n"
    assert [file.read_text() for file in cached] == ["good\n"] * 3
    assert [(file.stat().st_mode, file.stat().st_mtime_ns) for file in cached] == before


def test_an_exact_path_that_became_a_link_grants_nothing(machine, each_backend):
    (link := machine.workspace / "out").symlink_to(machine.user)
    policy = Policy(write=[link], exact=[link], backend=machine.env["OMD_SANDBOX"])

    def touch(policy):
        return run(["touch", link / "file"], policy, env=machine.env, cwd="/")

    assert b"leads through a link" in touch(policy).stderr
    assert touch(attrs.evolve(policy, exact=())).returncode == 0
    real = attrs.evolve(policy, write=[machine.user], exact=[machine.user])
    held = run(["ls", "-l", "/proc/self/fd/"], real, env=machine.env, cwd="/")
    assert held.returncode == 0 and bytes(machine.user) not in held.stdout


def test_omd_inside_the_sandbox_does_not_wait_for_its_own_broker(machine, project):
    source = "import omd_sandbox\nwith omd_sandbox.commands_paused(): open('made', 'w')"
    argv = [sys.executable, "-c", source]

    run(argv, project, env=machine.env, cwd=machine.workspace, timeout=60)

    assert (machine.workspace / "made").exists()


def test_no_broker_gets_its_turn_while_commands_are_paused():
    lock = git_lock.open_lock()
    with commands_paused(), pytest.raises(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    os.close(lock)
