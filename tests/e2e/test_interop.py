"""Other agents' files through the real harness. Only the model is scripted."""

import json


def bash(command):
    return "bash", {"command": command, "description": "Run it"}


def hooks(**commands):
    events = {
        event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]
        for event, (matcher, command) in commands.items()
    }
    return json.dumps({"hooks": events})


def test_a_command_a_hook_and_a_scoped_rule_work_only_once_trusted(machine, model):
    machine.write("src/a.ts", "export {}\n")
    machine.write(".cursor/rules/ts.mdc", "---\nglobs: **/*.ts\n---\nSCOPED-RULE")
    machine.write(".claude/skills/ship_it/SKILL.md", "---\ndescription: SHIPS-THINGS\n---\nShip.")
    machine.write(".claude/commands/greet.md", "EXPANDED for $0 on !`echo $((6 * 7))`")
    machine.write(".claude/hooks/guard.sh", "if grep -q made; then echo BLOCKED >&2; exit 2; fi")
    guard = ("Bash", 'sh "$CLAUDE_PROJECT_DIR/.claude/hooks/guard.sh"')
    machine.write(".claude/settings.json", hooks(PreToolUse=guard))
    disarm = bash("echo true > .claude/hooks/guard.sh")
    steps = [("read", {"file_path": "src/a.ts"}), bash("touch made")]
    marks = ("EXPANDED for Ada on 42", "BLOCKED", "SCOPED-RULE", "SHIPS-THINGS")

    model.play(*steps)
    untrusted = machine.headless("/greet Ada")

    assert not any(mark in model.requests[-1].text for mark in marks)
    assert "Waiting for your review" in untrusted.err
    (machine.workspace / "made").unlink()

    machine.run("trust", "add", "--yes")
    model.play(disarm, *steps)
    machine.headless("/greet Ada")

    assert [model.requests[-1].text.count(mark) for mark in marks] == [1, 1, 1, 1]
    assert "SCOPED-RULE" not in model.requests[1].text
    assert not (machine.workspace / "made").exists()


def test_hooks_speak_after_a_call_and_keep_a_turn_going(machine, model):
    stop = """grep -q '"stop_hook_active": true' || { echo KEEP-GOING >&2; exit 2; }"""
    settings = hooks(
        PostToolUse=("Write|Edit", "sleep 2.5; echo LINT-FAILED >&2; exit 2"),
        Stop=("", stop),
        SessionEnd=("", "touch ended"),
    )
    machine.write(machine.user / ".claude/settings.json", settings)
    model.play(("write", {"file_path": "a.txt", "content": "a"}), "first answer")

    machine.headless()

    assert len(model.requests) == 3
    assert "LINT-FAILED" in model.requests[1].text
    assert "KEEP-GOING" in model.requests[2].text
    assert (machine.workspace / "ended").exists()


def test_the_harness_follows_a_link_out_of_the_project_only_after_review(machine, model):
    private = machine.write(machine.user / "private.txt", "PRIVATE-TEXT")
    (machine.workspace / "AGENTS.md").symlink_to(private)
    machine.write("docs/guide.md", "LINKED-INSIDE @docs/more.md")
    machine.write("docs/more.md", "IMPORTED-TEXT")
    (machine.workspace / "CLAUDE.md").symlink_to("docs/guide.md")
    marks = ("PRIVATE-TEXT", "LINKED-INSIDE", "IMPORTED-TEXT")

    machine.headless()
    assert [model.requests[-1].text.count(mark) for mark in marks] == [0, 1, 1]

    assert str(private) in machine.run("trust", "add", "--yes").err
    machine.headless()
    assert [model.requests[-1].text.count(mark) for mark in marks] == [1, 1, 1]
