"""Rules hold for what a command does through a script, another program or Git's history."""

import math
import subprocess

import pytest

from omd_core import Answer, Tool, ToolRequest
from omd_interop._permission_guard import _Rules

SETTINGS = ".claude/settings.json"
RULES = ["Bash(rm:*)", "Bash(git push:*)", "Read(.env)", "Read(*.lock)", "Edit(/locked/**)"]


@pytest.fixture
def check(session, write):
    write(SETTINGS, {"permissions": {"deny": RULES}})
    write("locked/a", "")

    def kind_of(command):
        verdict = session.judge(ToolRequest("bash", {"command": command}))
        return verdict.kind if verdict else "runs"

    def check(**commands):
        expected = {command: kind for kind, each in commands.items() for command in each}
        assert {command: kind_of(command) for command in expected} == expected

    return check


def test_a_program_that_runs_another_is_looked_behind(check):
    check(
        deny=[
            "fd -x rm",
            "fdfind -e o -HX rm {}",
            "a | parallel -j 2 rm",
            "fd --exec sh -c 'rm a'",
        ],
        ask=[
            *("strace -f rm a", "a | entr rm b", "hyperfine 'rm a'", "mise exec -- git push"),
            *("git submodule foreach 'git push'", "git rebase -x 'rm a' main", "rg --pre rm a"),
            *("git -c alias.a='!rm b' a", "docker exec box rm a", "tar xf a --to-command='rm b'"),
            *("python -c \"import os; os.system('rm a')\"", "awk 'BEGIN { system(\"rm a\") }'"),
            *(
                "node -e \"spawnSync('git', ['push'])\"",
                "parallel < jobs",
                "GIT_EDITOR='rm a' git commit",
                "chronic touch locked/b",
            ),
        ],
        runs=[
            *(
                "fd rm",
                "fd -e py -x wc -l",
                "docker rm box",
                "npm rm a",
                "which rm",
                "man git push",
            ),
            *("pytest -k rm", "git commit -m 'rm a'", "gh pr create --body 'git push it'", "make"),
            *("sudo echo rm", "npm run build", "python a.py rm", "ruff check locked/a", "tsc -p ."),
            "python -c \"import subprocess; subprocess.run(['ls'])\"",
        ],
    )


def test_cd_holds_as_far_as_it_does_in_the_shell(check):
    check(
        deny=[
            *("(cd locked && touch b)", "{ cd locked; }; touch b", "a && cd locked; touch b"),
            *(
                "cd /tmp && a & touch locked/b",
                "cd gone; touch locked/b",
                "eval 'cd locked'; touch b",
            ),
            *("if a; then cd /tmp; else touch locked/b; fi", "a || cd /tmp && touch locked/b"),
        ],
        runs=[
            *("(cd locked && ls); echo a > out", "a=$(cd locked; pwd); touch b", "(cd locked) > b"),
            *("cd locked && ls && cd .. && touch b", "sh -c 'cd locked'; touch b"),
            *(
                "pushd locked; ls; popd; touch b",
                "cd locked; cd -; touch b",
                "cd locked | a; touch b",
            ),
        ],
    )


def test_a_shell_script_is_read(session, write, check):
    write("old.sh", '#!/bin/sh\n"$JAVA" "$@"')
    write("bin/clean", "#!/usr/bin/env bash\nrm -r build")
    write("outer.sh", ". ./outer.sh; bash bin/clean")
    write("edits.sh", "cd locked\necho a > b")
    write("tool.py", "#!/usr/bin/python\nrm = 1\nrm ")
    write(".venv/bin/activate", '"$tool" a')
    session.shared(_Rules).since = 0  # As if the scripts had been written in this session.
    check(ask=["./old.sh"], runs=[". .venv/bin/activate"])
    session.shared(_Rules).since = math.inf

    check(
        ask=[
            *(
                "sh bin/clean",
                "bin/clean",
                "cd bin && ./clean",
                "source outer.sh",
                "for f in a; do sh $f; done",
                "uv run ./outer.sh",
                "$dir/a.sh",
                "sh < outer.sh",
            ),
            *("bash -eo pipefail edits.sh", "echo a > old.sh; ./old.sh"),
            *("cat > a.sh <<'E'\nrm b\nE\nsh a.sh", "unzip a.zip && sh install.sh"),
        ],
        runs=[
            *("./old.sh", "chmod +x old.sh && ./old.sh", "./tool.py", "bash -n bin/clean"),
            *(
                "cat > a.sh <<'E'\nls\nE\nsh a.sh",
                "cc a.c && ./a.out",
            ),
        ],
    )


def test_a_script_is_asked_about_until_it_is_approved_and_again_when_it_changes(
    host, session, write, check
):
    session.tools.add(Tool("bash", "", lambda: lambda *_: "ran", schema={}))
    write("test.sh", "rm -f cache")
    results = []
    for answer in (Answer.REJECT, Answer.APPROVE, Answer.REJECT):
        host.answer = answer
        results.append(session.call_tool("bash", {"command": "sh test.sh"}).text)

    assert "may cover this call or a command in test.sh" in results[0]
    assert results[1:] == ["ran", "ran"]
    write("test.sh", "rm -r src")
    check(ask=["sh test.sh"])


def test_git_does_not_show_what_it_has_stored_of_a_denied_file(machine, session, write, check):
    def git(*words):
        who = ("-c", "user.name=a", "-c", "user.email=a@a.test")
        done = subprocess.check_output(["git", *who, *words], cwd=machine.workspace, text=True)
        return done.strip()

    def commit(*names):
        git("add", "-f", *(write(name, "SECRET\n") for name in names))
        git("commit", "-qm", "A change")

    commit("a")
    check(runs=["git log -p", "git show $rev"])
    commit("sub/.env")
    blob = git("rev-parse", "HEAD:sub/.env")
    git("rm", "-q", "sub/.env")
    commit("b")
    commit("c", "uv.lock")
    git("tag", "-m", "Old", "old", "HEAD~2")
    git("config", "alias.changes", "log -p")

    check(
        deny=[
            *("git log -p | grep S", "git show old", "git diff HEAD~2", "git grep S HEAD~2"),
            *("git show HEAD~2:sub/.env", "git blame HEAD~2 -- sub/.env", "git -C locked changes"),
        ],
        ask=[
            *(f"git cat-file -p {blob}", "git archive HEAD~2 | tar xO", "git show $rev"),
            "git checkout HEAD~1 && git show",
        ],
        runs=[
            *("git log --stat", "git show", "git diff", "git show --stat HEAD~1", "git status -sb"),
            *("git log -p -- ':/!sub/.env'", "git show HEAD:a", "git commit -m a && git log -1"),
        ],
    )
    refusal = session.judge(ToolRequest("bash", {"command": "git log -p"})).reason
    assert refusal.endswith("end with: -- ':/!sub/.env'")
