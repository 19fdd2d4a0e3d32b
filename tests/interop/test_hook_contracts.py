"""The parts of the agents' contracts that one call of the table does not show."""

import pytest

from omd_contracts.session_events import TurnStopping
from omd_core import Refusal, Step, Tool, ToolRequest, hookimpl
from omd_interop._subagents import SubagentStarted
from omd_interop.adapter import Adapter, Permission

from .guard_table import TABLE, hook_file, lay_out

LS = ToolRequest("bash", {"command": "ls"})


def replacing(command, event="PreToolUse"):
    return {
        "event": event,
        "answer": {"hookSpecificOutput": {"updatedInput": {"command": command}}},
    }


def test_a_replaced_call_is_judged_by_the_rules(machine, session):
    lay_out(machine, hook_file("claude", replacing("rm x")))
    assert session.judge(LS).arguments == {"command": "rm x"}

    lay_out(machine, {"~/.cursor/cli-config.json": {"permissions": {"deny": ["Shell(rm)"]}}})
    assert session.judge(LS).kind == "deny"


def test_a_replacement_that_cannot_be_followed_refuses(machine, session):
    lay_out(machine, hook_file("claude", replacing("a")))
    assert session.judge(ToolRequest("kernel", {"code": "1"})).kind == "deny"

    lay_out(machine, hook_file("codex", replacing("b")))
    assert "in different ways" in session.judge(LS).reason


def test_a_sequential_hook_sees_the_last_ones_change(machine, session):
    check = {"event": "BeforeTool", "command": "! grep -q changed || exit 2"}
    hooks = ({**hook, "sequential": True} for hook in (replacing("changed", "BeforeTool"), check))
    lay_out(machine, hook_file("gemini", *hooks))

    assert session.judge(LS).kind == "deny"


def test_two_masks_both_apply_on_a_host_without_the_harness(machine, session):
    mask = "jq '{hookSpecificOutput: {updatedMCPToolOutput: .tool_response}}' | sed s/%s/x/"
    hooks = ({"event": "PostToolUse", "command": mask % word} for word in ("ONE", "TWO"))
    lay_out(machine, hook_file("claude", *hooks))
    session.tools.add(Tool("mcp__a__b", "", lambda: lambda *_: "ONE TWO", schema={}))

    assert session.call_tool("mcp__a__b", {}).text == "x x"


def test_a_batch_hook_ends_the_turn(app, machine, session):
    lay_out(machine, hook_file("claude", {"event": "PostToolBatch", "command": "cat >&2; exit 2"}))
    session.before_step(Step(1, 1))
    session.call_tool("missing_tool", {})

    with pytest.raises(Refusal, match="missing_tool"):
        session.before_step(Step(1, 2))


def test_a_subagents_own_hooks_hold_for_it_alone(app, host, machine, session, steering, write):
    hooks = "{PreToolUse: [{command: exit 2}], Stop: [{command: exit 2}]}"
    path = write("~/.claude/agents/a.md", f"---\nname: a\ndescription: b\nhooks: {hooks}\n---\nDo.")
    child = app.open_session(host, machine.workspace, parent=session)
    limits = dict.fromkeys(("tools", "disallowedtools"), "")
    app.events.record(SubagentStarted(name="a", path=str(path), session=child.id, **limits))
    asked = steering(host)

    app.observers.deliver(child, TurnStopping(turn=1))

    assert (child.judge(LS).kind, session.judge(LS), len(asked)) == ("deny", None, 1)


def test_a_guard_that_the_sandbox_stops_asks_until_it_is_given_what_it_needs(machine, host):
    (machine.user / "logs").mkdir()
    machine.env["MY_TOKEN"] = "2"
    guard = {"event": "PreToolUse", "command": "set -e; touch ~/logs/a; exit ${MY_TOKEN:-0}"}
    lay_out(machine, hook_file("claude", guard))
    kinds = []

    for given in ({}, {"hook_folders": ["~/logs"], "hook_variables": ["MY_TOKEN"]}):
        machine.configure(interop=given)
        with machine.app() as app:
            kinds.append(app.open_session(host, machine.workspace).judge(LS).kind)

    assert kinds == ["ask", "deny"]


@pytest.mark.parametrize(
    ("hook", "kind", "said"),
    [
        ({"command": "./missing"}, None, "exited with 127"),
        ({"command": "./missing", "failClosed": True}, "deny", "exited with 127"),
        ({}, None, "was skipped"),
        ({"failClosed": True}, "deny", "always blocks"),
        ({"command": "echo oops"}, "deny", "other than a JSON object"),
        ({"command": "true", "failClosed": True}, "deny", "other than a JSON object"),
    ],
)
def test_a_failing_cursor_hook_follows_its_policy_and_is_named_once(
    host, machine, session, hook, kind, said
):
    lay_out(machine, hook_file("cursor", {"event": "beforeShellExecution", **hook}))

    assert [getattr(session.judge(LS), "kind", None) for _ in range(2)] == [kind, kind]
    assert sum(said in notice for notice in host.notices) == 1


def test_cursor_refuses_an_unknown_permission(machine, session):
    lay_out(machine, hook_file("cursor", {"event": "preToolUse", "answer": {"permission": "no"}}))

    assert session.judge(LS).kind == "deny"


@pytest.mark.parametrize(
    ("manifest", "written"),
    [
        ("~/.codex/plugins/cache/market/kit/1/.codex-plugin/plugin.json", "./missing.json"),
        ("~/.copilot/installed-plugins/market/kit/plugin.json", ".\\guards.json"),
        (
            "~/.cursor/plugins/local/kit/.cursor-plugin/plugin.json",
            "../../../../.codex/config.toml",
        ),
    ],
)
def test_a_hooks_file_that_a_plugin_lacks_is_named(doctor, host, session, write, manifest, written):
    write("~/.codex/config.toml", '[plugins."kit@market"]')
    write(manifest, {"hooks": written})
    session.judge(LS)

    assert f"the hooks of {written} do not run" in host.notices[0]
    assert written in doctor() and "Nothing found" not in doctor()


def test_a_codex_plugins_hook_runs_only_as_it_was_trusted(doctor, machine, session):
    files = TABLE["codex"]["a plugin's hook"]["files"]
    settings, *_, hooks = lay_out(machine, files)
    assert session.judge(LS).kind == "deny"

    settings.write_text(settings.read_text() + "enabled = false\n")
    assert session.judge(LS) is None

    lay_out(machine, files)
    hooks.write_text(hooks.read_text().replace("sh ", "bash "))
    assert session.judge(LS) is None
    assert "changed PreToolUse hook, until you trust it in Codex" in doctor()


def test_a_plugin_adds_an_agent(machine, host):
    class Acme:
        @staticmethod
        def permissions(scan):
            return [Permission(scan.home / ".acme", "deny", "ls", "command", "ls")] * scan.user

        @hookimpl
        def omd_interop_adapters(self):
            yield Adapter("acme", lambda: Acme)

    with machine.app(acme=Acme()) as app:
        assert "~/.acme" in app.open_session(host, machine.workspace).judge(LS).reason


def test_a_package_that_is_only_an_adapter_still_loads(machine):
    machine.install("acme", "def rules(scan):\n    scan.note(scan.home, 'ACME')\n    return []\n")
    points = machine.folder / "site/acme-1.0.dist-info/entry_points.txt"
    points.write_text("[omd.interop.adapters]\nacme = acme\n")

    assert "ACME" in machine.run("doctor", check=False).out
