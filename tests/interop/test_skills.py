"""Other agents' skills: where they lie, and what expanding one may do."""

import pytest

from omd_contracts.skills import skills_of
from omd_core import (
    Call,
    Guard,
    Refusal,
    Step,
    ToolFinished,
    ToolRequest,
    ToolResult,
    Verdict,
    hookimpl,
)
from omd_interop import _subagents


@pytest.mark.parametrize("values", [500_000, 5000])
def test_huge_front_matter_is_refused_unparsed_and_the_rest_loads(
    session, write, doctor, monkeypatch, values
):
    import yaml

    lengths, load = [], yaml.load
    monkeypatch.setattr(yaml, "load", lambda text, *a: lengths.append(len(text)) or load(text, *a))
    huge = f"---\nkey: [{'1,' * values}]\n---\nBody"
    paths = [".agents/skills/a/SKILL.md", ".claude/skills/b/SKILL.md", ".claude/commands/c.md"]
    for path in (*paths, ".claude/rules/d.md", ".claude/agents/e.md"):
        write(path, huge)
    write(".claude/commands/fine.md", "---\ndescription: Fine\n---\nGo")

    [change] = session.app.trust.waiting(session.workspace)

    assert change.new.name == ".claude/commands/fine.md"
    assert doctor().count("front matter may hold at most") == 4
    assert max(lengths) < 1000


def test_a_subfolders_skill_loads_once_work_reaches_it(session, write, trust):
    write("apps/web/.claude/skills/deploy/SKILL.md", "Deploy the site")
    trust()
    assert not session.app.trust.waiting(session.workspace)

    session.emit(
        ToolFinished(
            name="read",
            arguments={"file_path": "apps/web/a.ts"},
            call_id="",
            is_error=False,
            text="",
            value=None,
            exit_code=None,
            seconds=0,
        )
    )
    session.before_step(Step(1, 1))
    assert "apps/web:deploy" not in skills_of(session)
    trust()

    assert "apps/web:deploy" in skills_of(session)


def test_a_project_cannot_switch_on_what_the_user_switched_off(session, write):
    write("~/.claude/skills/risky/SKILL.md", "Risky")
    write("~/.claude/skills/shell/SKILL.md", "!`echo ran`")
    write(
        "~/.claude/settings.json",
        {"skillOverrides": {"risky": "off"}, "disableSkillShellExecution": True},
    )
    write(
        ".claude/settings.local.json",
        {"skillOverrides": {"risky": "on"}, "disableSkillShellExecution": False},
    )

    assert "risky" not in skills_of(session)
    assert "disabled by policy" in skills_of(session)["shell"].instructions(session)


def test_arguments_cannot_attach_a_file_from_outside_the_project(session, write):
    private = write("~/private.txt", "PRIVATE")
    write("~/.claude/skills/s/SKILL.md", "Look at $ARGUMENTS")
    write("notes.txt", "NOTES")

    text = skills_of(session)["s"].instructions(session, f"@{private} @notes.txt")

    assert "NOTES" in text
    assert "PRIVATE" not in text


def test_guards_see_what_an_expansion_would_run_and_read(machine, host, write):
    def judge(_session, request):
        return Verdict("deny", "NO") if "secret" in str(request.arguments) else None

    class Plugin:
        @hookimpl
        def omd_guards(self):
            yield Guard("test", lambda: judge)

    write("~/.claude/skills/run/SKILL.md", "!`cat $0`")
    write("~/.claude/skills/attach/SKILL.md", "See @$0")
    write("secret.txt", "HIDDEN")
    with machine.app(test=Plugin()) as app:
        session = app.open_session(host, machine.workspace)
        skills = skills_of(session)

        assert "HIDDEN" not in skills["attach"].instructions(session, "secret.txt")
        with pytest.raises(Refusal):
            skills["run"].instructions(session, "secret.txt")


@pytest.mark.parametrize(
    ("limit", "tool", "arguments", "allowed"),
    [
        ("tools: Read, Bash(git:*)", "bash", {"command": "git status && git log"}, True),
        ("tools: Read, Bash(git:*)", "bash", {"command": "git status && rm a"}, False),
        ("tools: Read, Bash(git:*)", "kernel", {"code": "print(1)"}, False),
        ("tools: [Read, Grep]", "bash", {"command": "cat a"}, False),
        ("tools: [Read, Grep]", "grep", {"pattern": "a"}, True),
        ("tools: mcp__db", "mcp__db__query", {}, True),
        ("disallowedTools: Write, Edit", "hash_edit", {"file_path": "a", "text": "b"}, False),
        ("disallowedTools: Write, Edit", "read", {"file_path": "a"}, True),
        ("permissionMode: plan", "write", {"file_path": "a", "content": "b"}, False),
    ],
)
def test_a_subagents_limits_cover_tools_that_do_the_same(
    app, host, machine, write, limit, tool, arguments, allowed
):
    write("~/.claude/agents/a.md", f"---\nname: a\ndescription: D\n{limit}\n---\nWork.")
    # The harness is stood in for here; tests/e2e/test_skills.py starts a real subagent.
    host.name, host.call_tool = "dsh", lambda *_: ToolResult("", {"subagentId": "child"})
    parent = app.open_session(host, machine.workspace)
    assert not parent.run_tool(
        "agent", {"subagent_type": "a", "prompt": "Go"}, Call(parent)
    ).is_error
    child = app.open_session(host, machine.workspace, id="child", parent=parent)
    grandchild = app.open_session(host, machine.workspace, parent=child)

    for session in (child, grandchild):
        assert (_subagents.judge(session, ToolRequest(tool, arguments)) is None) == allowed


@pytest.mark.parametrize("count", [20, 150])
def test_many_subagents_are_listed_within_a_bound(app, host, machine, write, count):
    for n in range(count):
        write(f"~/.claude/agents/a{n}.md", f"---\nname: a{n}\ndescription: {'审' * 300}\n---\nGo.")
    host.name = "dsh"
    session = app.open_session(host, machine.workspace)
    names = session.run_tool("agent", {"subagent_type": "?", "prompt": "Go"}, Call(session)).text
    description = session.tools.find("agent").description

    assert len(description.encode()) < 7500 and description.count(": 审") == min(count, 100)
    assert ("50 more" in description) == (count == 150)
    assert all(f"a{n}," in names for n in range(count))
