"""The rules of Claude Code's sandbox bind every program, on both backends."""

import pytest

from omd_core import ToolRequest
from omd_sandbox import can_write, run, session_policy

from .guard_table import lay_out

USERS, PROJECTS = "~/.claude/settings.json", ".claude/settings.json"
ON = {"sandbox": {"enabled": True}}


def sandbox(**lists):
    return {"sandbox": {"enabled": True, "filesystem": lists}}


@pytest.fixture
def shell(each_backend, machine, host):
    def shell(script):
        with machine.app() as app:
            policy = session_policy(app.open_session(host, machine.workspace))
            done = run(["sh", "-c", script], policy, env=machine.env, cwd=machine.workspace)
        return done.stdout.decode().split()

    return shell


def test_only_what_is_allowed_shows_in_a_denied_home(machine, shell, host):
    machine.workspace = machine.user / "code/app"
    names = ["~/notes", "~/code/other/a", "~/public/a", "~/public/key", "own"]
    lay_out(machine, {name: f"{name}\n" for name in names})
    lay_out(machine, {USERS: sandbox(denyRead=["~/", "~/public/key"], allowRead=["~/public"])})

    assert shell(f"cat {' '.join(names)}; echo new > made; cat made") == [
        "~/public/a",
        "own",
        "new",
    ]
    lay_out(machine, {"~/.gitconfig": "[user]\nname = Me\n"})
    assert shell("git config user.name") == ["Me"]
    with machine.app() as app:
        session = app.open_session(host, machine.workspace)
        paths = (str(machine.user / name) for name in ("code/app/own", "public/a", "notes"))
        verdicts = [session.judge(ToolRequest("read", {"file_path": path})) for path in paths]
    assert [verdict and verdict.kind for verdict in verdicts] == [None, None, "deny"]


RULES = {"permissions": {"deny": ["Read(./dist/**)", "Edit(./locked/**)"]}}


@pytest.mark.parametrize(
    ("files", "binds"),
    [
        ({USERS: RULES}, False),
        ({USERS: RULES | ON}, True),
        ({USERS: RULES, PROJECTS: ON}, True),
        ({USERS: ON, PROJECTS: RULES}, True),
        ({PROJECTS: sandbox(denyRead=["./dist/**"], denyWrite=["locked/"])}, True),
    ],
)
def test_with_the_sandbox_on_in_any_file_no_program_gets_past_a_rule(machine, shell, files, binds):
    lay_out(machine, {"dist/a": "built\n", "locked/a": "", **files})
    script = "cat dist/a; echo changed > locked/a; cat locked/a"

    assert shell(script) == ([] if binds else ["built", "changed"])
    if binds and PROJECTS in files:
        machine.write(PROJECTS, "{}")
        assert shell(script) == [], "until the user reviews the removal"


def test_a_plugin_that_is_installed_from_the_project_is_read_only_there(machine, host):
    *_, command = lay_out(
        machine,
        {
            "~/.claude/settings.json": {"enabledPlugins": {"tool@own": True}},
            "~/.claude/plugins/installed_plugins.json": {
                "plugins": {"tool@own": [{"scope": "user", "installPath": "PROJECT/tool"}]}
            },
            "tool/commands/go.md": "Go.",
        },
    )
    with machine.app() as app:
        policy = session_policy(app.open_session(host, machine.workspace))

    assert not can_write(policy, command) and can_write(policy, machine.workspace / "other")
