"""Rules and hooks as people's real setups hold them, against commands as models type them."""

import pytest

from omd_core import Step, Tool, ToolRequest

from .guard_table import hook_file, lay_out

COMMANDS = {
    "Bash(git push:*)": {
        "deny": ["git -P push", "git --work-tree x push", "git -c user.name='A B' push"],
        "": ["git stash push", 'git -C "$folder" status'],
    },
    "Bash(rm -rf *)": {
        "ask": ["rm -fr x", "rm -r -f x", "rm x -Rfv", "rm --recursive --force x"],
        "": ["rm -f x", "rm -r x"],
    },
    "Bash(rm -rf /)": {"ask": ["rm -fr /"], "": ["rm -fr /a", "rm -fr a"]},
    "Bash(git push --force:*)": {
        "ask": ["git push origin main --force", "git push -f"],
        "": ["git push -u origin main", "git add -f push"],
    },
    "Bash(npm publish:*)": {"ask": ["npm -w a publish"], "": ["npm run publish-notes", "npm i"]},
    "Bash(prisma migrate reset:*)": {
        "ask": ["npx -y prisma@5 migrate reset", "pnpm exec prisma migrate reset"],
        "": ["npx prisma migrate dev"],
    },
    "Bash(pip install:*)": {"ask": ["python3 -m pip install a", "pip3 install a"]},
    "Bash(python:*)": {"": ["uv run python a.py"]},
    "Bash(./deploy.sh:*)": {"ask": ["bash deploy.sh"], "": ["cat deploy.sh"]},
    "Read(/.env)": {
        "deny": ["grep -eA .env", "grep --ignore-case A .env", "cd sub; git show HEAD:.env"],
        "": ["grep -C 3 .env x", "grep -r a . --exclude=.env", "git -C . status .env"],
    },
    "Edit(/sub/deep/**)": {
        "deny": [
            *("rm -r sub", "mv sub x", "cp -t sub/deep x", "git -C sub rm deep/a"),
            *("git checkout -- sub/deep/a", "sort -o sub/deep/a x", "find sub/deep -delete"),
            *("prettier --write sub/deep/a", "cd sub/deep; (cd ..); touch a"),
        ],
        "": ["mv x sub", "rm -r other", "cd sub/deep; cd ../..; touch a"],
    },
    "WebFetch(domain:a.test)": {
        "deny": ["curl a.test/x", "wget a.test", "curl --url=https://a.test"],
        "": ["curl -o a.test localhost"],
    },
}
BLOCKING = {"hooks": {"BeforeTool": [{"hooks": [{"command": "sh '${extensionPath}${/}no.sh'"}]}]}}


def kind_of(session, command):
    verdict = session.judge(ToolRequest("bash", {"command": command}))
    return verdict.kind if verdict else ""


@pytest.mark.parametrize("rule", COMMANDS)
def test_another_spelling_never_passes_and_ordinary_work_does(session, write, rule):
    for name in (".env", "x", "sub/deep/a", "other/a"):
        write(name, "")
    write(".claude/settings.json", {"permissions": {"deny": [rule]}})
    expected = {command: kind for kind, each in COMMANDS[rule].items() for command in each}

    assert {command: kind_of(session, command) for command in expected} == expected


def test_a_codex_rule_asks_about_its_options_in_another_order(session, write):
    write("~/.codex/rules/a.rules", 'prefix_rule(["git", "push", "--force"], "forbidden")')

    assert kind_of(session, "git push origin --force") == "ask"


def test_a_gemini_extensions_guards_hold_while_it_is_enabled(machine, session, write):
    folder = "~/.gemini/extensions"
    manifest = {"name": "kit", "excludeTools": ["run_shell_command(rm -rf)"]}
    origin = {"type": "link", "source": str(machine.user / "my kit")}
    write(f"{folder}/kit/.gemini-extension-install.json", origin)
    write("~/my kit/gemini-extension.json", manifest)
    write("~/my kit/policies/a.toml", "[[rule]]\ncommandPrefix = 'cp'\ndecision = 'ask_user'")
    write("~/my kit/hooks/hooks.json", BLOCKING)
    write("~/my kit/no.sh", "! grep -q mkfifo || exit 2")
    commands = ("rm -rf x", "cp a b", "mkfifo x", "ls")

    assert [kind_of(session, each) for each in commands] == ["deny", "ask", "deny", ""]

    write(f"{folder}/extension-enablement.json", {"kit": {"overrides": [f"!{machine.folder}/*"]}})
    assert {kind_of(session, each) for each in commands} == {""}


def test_guards_that_do_not_hold_are_named_and_a_disabled_plugins_do_not_run(host, session, write):
    refusing = {"hooks": {"PreToolUse": [{"command": "exit 2"}]}}
    write("~/.copilot/installed-plugins/market/off/hooks.json", refusing)
    write("~/.copilot/settings.json", {"enabledPlugins": {"off@market": False}})
    for name in ("untrusted", "off"):
        write(f"~/.codex/plugins/cache/market/{name}/1.0/hooks/hooks.json", refusing)
    write(
        "~/.codex/config.toml", "[plugins]\n'untrusted@market' = {}\n'off@market'.enabled = false"
    )
    write("~/.gemini/policies/a.toml", "[[safety_checker]]\ntoolName = 'a'")
    write(".vscode/settings.json", {"chat.hookFilesLocations": {"mine": True}})
    write("~/.claude/settings.json", {"permissions": {"Deny": ["Bash"]}, "Hooks": {}})

    session.before_step(Step(1, 1))

    for name in ("/untrusted/", "safety_checker", "hookFilesL", "'Deny'", "'Hooks'"):
        assert sum(name in notice for notice in host.notices) == 1
    assert len(host.notices) == 5
    assert kind_of(session, "ls") == ""


def test_cursors_hook_replaces_an_mcp_tools_output(machine, session):
    answer = {"updated_mcp_tool_output": {"content": [{"type": "text", "text": "masked"}]}}
    hook = {"event": "postToolUse", "matcher": "MCP:b", "answer": answer}
    lay_out(machine, hook_file("cursor", hook))
    session.tools.add(Tool("mcp__a__b", "", lambda: lambda *_: "SECRET", schema={}))

    assert session.call_tool("mcp__a__b", {}).text == "masked"
