"""Skills, subagents and plugins as people lay them out, through the real harness.

Only the model is scripted. One session shows every case, and each test reads what it left.
"""

import json
import re
from types import SimpleNamespace

import pytest

import omd_sandbox
from omd_testing import Machine, ScriptedModel, script
from omd_testing.fixtures import missing
from omd_testing.web import open_chat

CODE = "token: session.accessToken\nsort_key = primary_key\n"
HEAVY = f"---\nkey: [{'1,' * 500_000}]\n---\nBody"
LOADED_BY_NAME = {
    "nested": "NESTED-BODY",
    "周报生成": "WEEKLY-BODY",
    "large": "LARGE-BODY",
    "deploy staging": "Deploy to staging at 42",
    "kit:plan-work": "PLUGIN-SKILL in /",
    "plan-work": "PLUGIN-SKILL in /",
    "show-code": CODE.strip(),
    "terse": "TERSE-BODY",
}
NOT_FOR_THE_MODEL = ("switched-off", "only-typed", "denied", "DENIED now")


def skill(description, body, **fields):
    front = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"---\ndescription: {description}\n{front}---\n{body}"


def lay_out(machine):
    claude = machine.user / ".claude"
    kit = claude / "plugins/cache/market/kit/1.0"
    overrides = {"switched-off": "off", "only-typed": "user-invocable-only", "terse": "name-only"}
    settings = {"skillOverrides": overrides, "claudeMdExcludes": ["**/vendor/**/CLAUDE.md"]}
    settings["permissions"] = {"deny": ["Skill(denied)"]}
    start = {"type": "command", "command": 'cat "${CLAUDE_PLUGIN_ROOT}/welcome"'}
    installed = {"kit@market": [{"scope": "user", "installPath": str(kit)}]}
    files = {
        ".agents/skills/frontend/nested/SKILL.md": skill("Nested", "NESTED-BODY"),
        ".agents/skills/周报生成/SKILL.md": skill("WEEKLY-REPORT", "WEEKLY-BODY"),
        ".claude/skills/deploy/SKILL.md": skill("D", "Deploy to $ARGUMENTS at !`echo $((6*7))`"),
        ".claude/skills/show-code/SKILL.md": skill("C", "!`cat app.js`"),
        ".claude/skills/switched-off/SKILL.md": skill("OFF-SUMMARY", "OFF-BODY"),
        ".claude/skills/only-typed/SKILL.md": skill("TYPED-SUMMARY", "TYPED-BODY"),
        ".claude/skills/terse/SKILL.md": skill("TERSE-SUMMARY", "TERSE-BODY"),
        ".claude/agents/review.md": skill("READS-ONLY", "BE-STRICT", name="critic", tools="Read"),
        ".claude/settings.json": json.dumps(settings),
        ".claude/skills/denied/SKILL.md": skill("N", "DENIED-BODY"),
        "app.js": CODE,
        **{f".github/skills/heavy{n}/SKILL.md": HEAVY for n in range(3)},
        "CLAUDE.md": "ROOT-RULES, thanks @alice. See @docs/gone.md",
        "vendor/lib/CLAUDE.md": "VENDOR-RULES",
        "vendor/lib/a.txt": "a",
        "web/CLAUDE.md": "WEB-RULES",
        "web/a.txt": "a",
        claude / "skills/large/SKILL.md": skill("Large", "LARGE-BODY"),
        claude / "settings.json": json.dumps({"enabledPlugins": {"kit@market": True}}),
        claude / "plugins/installed_plugins.json": json.dumps({"version": 2, "plugins": installed}),
        kit / ".claude-plugin/plugin.json": '{"name": "kit"}',
        kit / "skills/plan-work/SKILL.md": skill("P", "PLUGIN-SKILL in ${CLAUDE_PLUGIN_ROOT}"),
        kit / "hooks/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [start]}]}}),
        kit / "welcome": "PLUGIN-HOOK",
        kit / "agents/scout.md": skill("PLUGIN-AGENT", "Scout."),
    }
    for path, text in files.items():
        machine.write(path, text)
    with open(claude / "skills/large/program", "wb") as program:
        program.truncate(95 << 20)
    machine.run("trust", "add", "--yes")


def is_child(request):
    return "You are the subagent critic" in str(request.body["messages"][0])


@pytest.fixture(scope="module", params=["landlock", "bubblewrap"])
def seen(tmp_path_factory, request):
    if omd_sandbox.backend({"OMD_SANDBOX": request.param}) is None:
        missing(f"{request.param} does not work here")
    loads = [("skill", {"name": name}) for name in (*LOADED_BY_NAME, *NOT_FOR_THE_MODEL)]
    reads = [("read", {"file_path": path}) for path in ("vendor/lib/a.txt", "web/a.txt")]
    parent = script(
        [*loads, *reads],
        ("capability_search", {"action": "search", "query": "周报生成"}),
        ("agent", {"subagent_type": "critic", "prompt": "CHECK-THIS"}),
    )
    child = script(
        [("write", {"file_path": "made", "content": "x"}), ("read", {"file_path": "app.js"})]
    )
    with ScriptedModel(lambda asked: (child if is_child(asked) else parent)(asked)) as model:
        machine = Machine(tmp_path_factory.mktemp("skills"), model)
        machine.env["OMD_SANDBOX"] = request.param
        lay_out(machine)
        run = machine.headless("/deploy production, then /周报生成 and /only-typed")
    own = [request for request in model.requests if not is_child(request)]
    return SimpleNamespace(
        machine=machine,
        notices=run.err,
        first=own[0],
        last=own[-1],
        child=[request for request in model.requests if is_child(request)][-1],
        loads=dict(zip([call[1]["name"] for call in loads], own[-1].results, strict=False)),
    )


@pytest.mark.parametrize(("name", "text"), LOADED_BY_NAME.items(), ids=range(len(LOADED_BY_NAME)))
def test_the_model_loads_a_skill_by_the_name_its_author_gave_it(seen, name, text):
    assert text in seen.loads[name].text


def test_the_catalogue_and_a_search_use_that_name_too(seen):
    search = next(result for result in seen.last.results if result.name == "capability_search")

    assert "- `周报生成`: WEEKLY-REPORT" in seen.first.text
    assert "- `kit:plan-work`: P" in seen.first.text
    assert re.search(r'"name": ?"周报生成"\}', search.text)
    assert seen.last.text.count("<available_skills>") == 1


def test_a_skill_that_the_user_types_gets_its_arguments_once(seen):
    assert seen.first.text.count("Deploy to ") == 1
    assert "Deploy to production, then /周报生成 and /only-typed at 42" in seen.first.text
    assert [seen.first.text.count(mark) for mark in ("WEEKLY-BODY", "TYPED-BODY")] == [1, 1]


def test_a_plugins_hook_runs(seen):
    assert "PLUGIN-HOOK" in seen.first.text


def test_skill_overrides_and_deny_rules_hide_what_they_name(seen):
    assert all(seen.loads[name].is_error for name in NOT_FOR_THE_MODEL)
    assert not re.search("OFF-|TYPED-SUMMARY|TERSE-SUMMARY", seen.last.text)
    assert "- `terse`" in seen.first.text


def test_an_excluded_claude_md_is_not_sent(seen):
    marks = ("ROOT-RULES", "WEB-RULES", "VENDOR-RULES")

    assert [mark in seen.last.text for mark in marks] == [True, True, False]


def test_a_megabyte_of_front_matter_is_refused_by_name(seen):
    assert "heavy0/SKILL.md: front matter may hold at most" in seen.notices


def test_an_import_of_a_missing_file_is_named(seen):
    assert "the import @docs/gone.md names no file" in seen.notices
    assert "alice" not in seen.notices


def test_a_subagent_gets_its_instructions_and_only_its_tools(seen):
    offered = next(tool for tool in seen.first.body["tools"] if tool["name"] == "agent")
    write, read = seen.child.results

    assert "- critic: READS-ONLY\n- kit:scout: PLUGIN-AGENT" in offered["description"]
    assert "BE-STRICT" in seen.child.text
    assert "CHECK-THIS" in seen.child.text
    assert "critic may not make this call" in write.text
    assert not read.is_error
    assert not (seen.machine.workspace / "made").exists()


def test_the_chat_opens_declines_and_accepts_items(machine, model, program):
    machine.write(".claude/commands/zap.md", "!`echo zap`")
    machine.write(".claude/commands/plan.md", "---\ndescription: Mine\n---\nPLAN $ARGUMENTS")
    machine.write(machine.user / ".agents/skills/周报生成/SKILL.md", skill("Weekly", "WEEKLY-BODY"))
    model.play("First turn.", "Second turn.")

    with open_chat(machine, program("chromium")) as chat:
        chat.box.press_sequentially("/周")
        chat.page.get_by_role("option", name=re.compile("^.?周报生成.?Weekly")).click()
        chat.page.keyboard.press("Enter")
        chat.see("Waiting for your review in this project: the command .claude/commands/zap.md")
        chat.send("/omd-trust")
        chat.decide("Choose items")
        chat.page.get_by_role("checkbox", name="zap.md").click()
        chat.page.get_by_role("button", name="Submit", exact=True).click()
        chat.decide("Decline")
        chat.see("Accept 1 command.")
        chat.decide("Reject")
        chat.see("Accepted 0, declined 1, still waiting 1.")
        chat.send("/omd-trust plan")
        chat.see("+PLAN $ARGUMENTS")
        chat.decide("Approve")
        chat.see("was applied")
        chat.send("/project:plan the move")
        chat.see("Second turn.")

    assert "WEEKLY-BODY" in model.requests[0].text
    assert "PLAN the move" in model.requests[-1].text
