"""The chat in Chromium, on the real harness with a scripted model, and without the panel."""

import json
import re

from playwright.sync_api import expect

from omd_testing import apply_proposal
from omd_testing.web import open_chat

PATCH = """\
- {id: ui-plugin-manager, config: {registryProbeEnabled: false}}
- {id: omd-panel, disabled: true}
"""
HOOK = "if grep -q forbidden; then echo 'That word is not allowed.' >&2; exit 2; fi"
CHECK = ("bash", {"command": "sh check.sh", "description": "Check"})
LONG_NAME = "run-" + "0123456789" * 20
WHOLLY_IN_VIEW = """(element) => {
  const box = element.getBoundingClientRect()
  const corners = [[box.left + 6, box.top + 6], [box.right - 6, box.bottom - 6]]
  return corners.every((corner) => element.contains(document.elementFromPoint(...corner)))
}"""


def save(name, body="1. Check."):
    arguments = {"action": "prepare_save", "scope": "user", "name": name, "body": body}
    return "skill_control", {**arguments, "description": "Release.", "verified_by": "sh check.sh"}


def last_proposal(model):
    return model.requests[-1].results[-1].json["proposal"]


def test_a_user_can_read_decide_and_recover_in_the_chat(machine, model, program):
    machine.write(machine.home.root / "profiles/omd/cordis.patch.yml", PATCH)
    machine.write("check.sh", "echo ok\n")
    machine.write(".claude/commands/review.md", "Review $ARGUMENTS closely.")
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": HOOK}]}]}
    machine.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    machine.call("skill_control", action="prepare_rule", text="Check before a release.")
    expect.set_options(timeout=90_000)

    with open_chat(machine, program("chromium")) as chat:
        a_new_chat_shows_output_and_what_waits(chat, machine)
        assert not model.requests
        a_refused_prompt_can_be_edited(chat)
        model.play(401)
        a_command_from_the_menu_waits_for_its_arguments(chat, model)
        a_wrong_key_leads_to_the_settings(chat)
        steps = "\n".join(f"{number}. Step <b>步骤</b>" for number in range(100))
        model.play(
            *(CHECK, save("one", steps), apply_proposal, "First done."),
            *(CHECK, save("two"), apply_proposal, "Second done."),
            *(CHECK, save("three"), "Third waits.", "Told."),
        )
        a_long_card_fits_a_phone_and_takes_a_remark(chat, model)
        a_card_closes_when_a_terminal_decides(chat, machine, model)
        the_model_hears_once_of_a_decision_by_command(chat, model)
        status = "(path) => fetch(path).then((answer) => answer.status)"
        assert chat.page.evaluate(status, "/omd/") == 200
        chat.page.context.clear_cookies()
        assert chat.page.evaluate(status, "/omd/chat") == 401


def is_whole(output):
    return output.evaluate("(e) => e.tagName === 'PRE' && e.scrollWidth <= e.clientWidth")


def a_new_chat_shows_output_and_what_waits(chat, machine):
    chat.see("stay off until you trust them (2)")
    chat.see("Proposals that wait for you (1)")
    chat.send(f"/omd-eval {LONG_NAME}")
    assert is_whole(chat.see(f"There is no run {LONG_NAME}"))

    chat.page.get_by_role("button", name="Review", exact=True).first.click()
    chat.see("needs your approval")
    machine.run("trust", "add", "--yes")
    chat.see("This review was finished elsewhere.")
    expect(chat.page.get_by_text("stay off until")).to_have_count(0)


def a_refused_prompt_can_be_edited(chat):
    chat.send("Say the forbidden word.")
    chat.see("That word is not allowed.")
    expect(chat.page.get_by_text("Completed")).to_have_count(0)
    assert is_whole(chat.see(f"There is no run {LONG_NAME}"))

    chat.page.get_by_role("button", name="Edit it").click()
    expect(chat.box).to_have_text("Say the forbidden word.")


def a_command_from_the_menu_waits_for_its_arguments(chat, model):
    chat.box.fill("/revi")
    chat.page.get_by_role("option", name="Review $ARGUMENTS closely.").click()
    chat.box.press_sequentially("the parser")
    chat.box.press("Enter")
    chat.see("API key is invalid")

    assert "Review the parser closely." in model.requests[0].text
    assert "forbidden" not in model.requests[0].text


def a_wrong_key_leads_to_the_settings(chat):
    chat.see("choose Models and enter one")
    chat.page.get_by_role("button", name="Open Settings").click()
    expect(chat.page.get_by_role("dialog").get_by_text("Models", exact=True)).to_be_visible()
    chat.page.keyboard.press("Escape")


def a_long_card_fits_a_phone_and_takes_a_remark(chat, model):
    page = chat.page
    chat.box.fill("Save one.")
    page.keyboard.press("Enter")
    added = page.locator("[data-diff=added]", has_text="99. Step <b>步骤</b>")
    expect(added).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    chat.see(f"needs your approval · {last_proposal(model)['id']}")

    page.set_viewport_size({"width": 390, "height": 700})
    for control in page.locator(".omd-card footer :is(label, button)").all():
        page.wait_for_function(WHOLLY_IN_VIEW, arg=control.element_handle())
    expect(page.locator(".omd-card-body")).to_be_focused()
    for key in ("Tab", "ArrowRight", "Tab"):
        page.keyboard.press(key)
    page.keyboard.insert_text("It is too long.")
    page.keyboard.press("Enter")
    chat.see("First done.")
    expect(chat.box).to_be_focused()
    page.set_viewport_size({"width": 1200, "height": 900})

    assert last_proposal(model)["status"] == "rejected"
    assert re.search(r"choice Reject .* wrote: It is too long\.", model.requests[-1].text)


def a_card_closes_when_a_terminal_decides(chat, machine, model):
    chat.send("Save two.")
    chat.see("needs your approval")
    machine.approve(last_proposal(model))
    chat.see("Second done.")

    assert last_proposal(model)["status"] == "committed"


def the_model_hears_once_of_a_decision_by_command(chat, model):
    chat.send("Save three.")
    chat.see("Third waits.")
    id = last_proposal(model)["id"]
    chat.send(f"/omd-proposals {id}")
    chat.decide("Reject")
    chat.see("was rejected by the user")
    chat.send("Go on.")
    chat.see("Told.")

    told = re.findall(r"^(proposal-\d+) \(.*\) was ", model.requests[-1].text, re.MULTILINE)
    assert told == [id]
