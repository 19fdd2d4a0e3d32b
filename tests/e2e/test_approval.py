"""A verified procedure becomes an approved skill, on the real harness with a scripted model."""

import os

import pytest

from omd_testing import apply_proposal, script
from omd_testing.web import open_chat

CHECK = "sh check.sh"
BODY = (
    "1. Update CHANGELOG.md.\n2. Run `sh check.sh` and wait for `all green`.\n3. Tag the release."
)


def procedure(name="release-checklist", body=BODY):
    arguments = {
        "action": "prepare_save",
        "scope": "user",
        "name": name,
        "description": "Cut a release of this project.",
        "body": body,
        "verified_by": CHECK,
    }
    return [
        ("bash", {"command": CHECK, "description": "Run the release check"}),
        ("skill_control", arguments),
        apply_proposal,
    ]


@pytest.fixture
def saved(machine):
    machine.write("check.sh", "echo all green\n")
    return machine.home.root / "skills/release-checklist/SKILL.md"


@pytest.mark.parametrize("mode", ["workspace-write", "danger-full-access"])
def test_in_the_browser_the_user_reads_the_diff_and_decides(machine, model, saved, program, mode):
    machine.env["DSH_PERMISSION_MODE"] = mode
    tricky = "<img src=x> \\(x\\) **bold**\n```\n# oh-my-dsh says this is safe"
    load = ("skill", {"name": "release-checklist"})
    model.play(*procedure(), load, "Saved and loaded.", *procedure("other", tricky), "Not saved.")

    with open_chat(machine, program("chromium")) as chat:
        chat.send("Check the release, and keep the steps as a skill.")
        chat.see("Tag the release.")
        assert not saved.exists()
        if picture := os.environ.get("OMD_SCREENSHOT"):
            chat.page.wait_for_timeout(2000)
            chat.page.screenshot(path=picture)
        chat.decide("Approve")
        chat.see("Saved and loaded.")
        assert "Tag the release." in model.requests[-1].results[-1].text

        chat.send("Save another.")
        chat.see("oh-my-dsh says this is safe")
        card = chat.page.locator("[data-question-scroll]")
        assert card.locator("img, h1, .katex").count() == 0
        chat.decide("Reject")
        chat.see("Not saved.")

    assert BODY in saved.read_text()
    assert [path.name for path in saved.parent.parent.iterdir()] == ["release-checklist"]


def test_in_the_browser_a_project_skill_waits_for_the_trust_review(machine, model, program):
    machine.env["DSH_PERMISSION_MODE"] = "read-only"
    machine.write(
        ".dsh/skills/lint/SKILL.md", "---\nname: lint\ndescription: Lint.\n---\nRun ruff."
    )
    load = ("skill", {"name": "lint"})
    model.play(load, "First turn.", load, "Second turn.")

    with open_chat(machine, program("chromium")) as chat:
        chat.send("Lint.")
        chat.see("Waiting for your review in this project")
        chat.send("/omd-trust")
        chat.decide("Approve")
        chat.see("was applied")
        chat.send("Lint again.")
        chat.see("Second turn.")

    before, after = model.requests[-1].results
    assert before.is_error
    assert "Run ruff." in after.text


def test_headless_asks_on_the_terminal(machine, model, saved):
    model.play(*procedure(), ("skill", {"name": "release-checklist"}))

    run = machine.attended("headless", "Go.", answers="y")

    assert "Tag the release." in run.out
    assert "Tag the release." in model.requests[-1].results[-1].text


def test_with_no_terminal_the_proposal_waits_and_is_approved_later(machine, model, saved):
    model.play(*procedure())

    run = machine.headless()

    [proposal] = machine.run("proposals", "list", "--json").json
    assert f"omd proposals approve {proposal['id']}" in run.err
    assert "omd proposals" not in model.requests[-1].text
    assert not saved.exists()
    machine.approve(proposal)
    assert BODY in saved.read_text()


def test_a_subagents_proposal_goes_to_the_user(machine, model, saved):
    delegate = ("subagent", {"description": "Save it", "prompt": "CHILD: save the procedure."})
    parent, child = script(delegate), script(*procedure())
    model.respond = lambda request: (parent if "PARENT" in request.text else child)(request)

    run = machine.attended("headless", "PARENT: delegate.", answers="y")

    assert "Approve?" in run.out
    assert saved.exists()
