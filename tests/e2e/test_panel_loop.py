"""The whole loop in Chromium on the real harness, by keyboard alone. The model is scripted."""

import re
import threading

import attrs
import pytest
from playwright.sync_api import expect

from omd_core import Decision
from omd_demo import _story
from omd_demo._model import agent, bash, reflector
from omd_testing.web import open_chat

KEY_TOWARDS = """(target) => {
  if (target === document.activeElement) return ''
  const position = document.activeElement.compareDocumentPosition(target)
  return position & Node.DOCUMENT_POSITION_PRECEDING ? 'Shift+Tab' : 'Tab'
}"""
MOST_TABS = 40
PATIENCE_SECONDS = 600
MEAN = "echo 'def mean(a, b): return (a + b) / 2' > mean.py"
MEAN_WORKS = ".venv/bin/python -c 'import mean; assert mean.mean(1, 3) == 2'"


class Keys:
    """A user who has no mouse."""

    def __init__(self, chat):
        self.chat, self.page, self.see = chat, chat.page, chat.see

    def reach(self, target):
        for _ in range(MOST_TABS):
            if not (key := target.evaluate(KEY_TOWARDS)):
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"{MOST_TABS} presses of Tab do not reach {target}")

    def press(self, name, within=None):
        scope = self.page if within is None else within
        button = scope.get_by_role("button", name=re.compile(f"^{name}")).first
        expect(button).to_be_enabled()
        self.reach(button)
        self.page.keyboard.press("Enter")

    def type(self, field, text):
        self.reach(field)
        self.page.keyboard.press("Control+A")
        self.page.keyboard.insert_text(text)

    def send(self, text):
        self.type(self.chat.box, text)
        self.page.keyboard.press("Enter")

    def open(self, tab):
        self.press(tab, self.page.locator(".omd nav"))

    def row(self, section, text=""):
        found = self.page.get_by_role("region", name=section, exact=True)
        return found.locator(".omd-row", has_text=text).first

    def submit(self, **fields):
        form = self.page.locator(".omd-dialog form")
        for name, text in fields.items():
            self.type(form.locator(f"[name={name}]"), text)
        self.reach(form.locator("[type=submit]"))
        self.page.keyboard.press("Enter")
        expect(form).to_have_count(0)

    def agree(self, choice="Approve"):
        review = self.page.get_by_role("dialog", name="Review")
        self.press(choice, review)
        expect(review).to_have_count(0)
        expect(self.page.locator(".omd-page :focus")).to_have_count(1)


def rule(text):
    return "skill_control", {"action": "prepare_rule", "text": text}


@pytest.mark.timeout(1800)
def test_the_whole_loop_needs_no_terminal_and_no_mouse(machine, model, program):
    _story.furnish(machine)
    machine.write(".claude/commands/ship.md", "Ship it.")
    machine.configure(eval={"concurrency": 1}, mcp={"servers": {"docs": {"command": "true"}}})
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)

    with open_chat(machine, program("chromium")) as chat:
        work_leaves_lessons(user := Keys(chat), model)
        trust_and_lessons_are_approved(user, machine)
        tasks_are_captured_and_mined(user)
        an_improvement_runs_to_its_end(user, model)
    with open_chat(machine, program("chromium")) as chat:
        its_proposal_outlives_a_restart_and_two_tabs_commit_it_once(user := Keys(chat))
        a_suggestion_is_dismissed_and_taken_back(user)
        an_eval_is_stopped_resumed_and_read(user, model)
        a_grant_is_withdrawn_and_a_change_undone(user, machine)

    with machine.app() as app:
        decisions = [(each.action, each.proposal) for each in app.events.read(Decision)]
    assert len(decisions) == len(set(decisions))


def work_leaves_lessons(user, model):
    rules = map(rule, ("Keep functions small.", "Write dates as ISO 8601.", "Never push to main."))
    model.play(bash(MEAN), bash(MEAN_WORKS), *rules, "Added.")
    user.send("Add mean.py with mean(a, b).")
    user.see("Added.")
    user.see("Waiting for you (4)")
    user.press("Review")


def trust_and_lessons_are_approved(user, machine):
    user.press("Accept all")
    user.see("Accepted 1.")
    user.press("Edit", user.row("Proposals", "Keep functions small."))
    user.submit(text="Keep functions under 30 lines.")
    user.agree()
    user.reach(user.page.get_by_role("region", name="Proposals").get_by_label("Select all shown"))
    user.page.keyboard.press("Space")
    user.press(r"Approve \(2\)")
    user.see("Nothing waits for you")

    kept = (machine.workspace / "AGENTS.md").read_text()
    assert "under 30 lines" in kept and "ISO" in kept and "push" in kept and "small" not in kept


def tasks_are_captured_and_mined(user):
    user.open("Experiments")
    user.press("Keep as a task", user.row("Recent work", "Add mean.py"))
    user.submit()
    user.see("in the tasks named captured")
    user.press("Make tasks")
    user.submit()
    expect(user.row("Tasks")).to_contain_text("6 so far")


def an_improvement_runs_to_its_end(user, model):
    model.respond, model.respond_plain = agent(_story.fix_for, _story.INDEX), reflector
    user.press("Start$")
    user.submit(trials="60")
    user.agree()
    user.page.reload()
    expect(user.page.get_by_text("Waiting for you (1)")).to_be_visible()


def its_proposal_outlives_a_restart_and_two_tabs_commit_it_once(user):
    second = Keys(attrs.evolve(user.chat, page=another_tab(user.chat)))
    for tab in (user, second):
        tab.see("Waiting for you (1)")
        tab.press("Review")
        tab.see("held-out tasks that the search never saw")
    # Without news, the second tab still has the button after the first has used it.
    second.page.route(
        "**/omd/panel",
        lambda call: call.continue_() if call.request.post_data_json["do"] == "act" else None,
    )
    user.press("Approve")
    user.see("Nothing waits for you")
    second.press("Approve")
    second.see("decided elsewhere, so nothing was done")
    second.page.close()


def another_tab(chat):
    context = chat.page.context
    page = context.browser.new_page(locale="en-US", storage_state=context.storage_state())
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    page.add_init_script("Object.defineProperty(navigator, 'onLine', {value: true})")
    page.goto(chat.url)
    return page


def a_suggestion_is_dismissed_and_taken_back(user):
    user.open("Next")
    user.press("Dismiss", user.row("Suggestions", "Measure rule:"))
    user.press("Take back")
    user.see("Restored: Measure rule:")


def an_eval_is_stopped_resumed_and_read(user, model):
    answer, is_held, may_answer = model.respond, threading.Event(), threading.Event()
    model.respond = lambda request: (is_held.set(), may_answer.wait(), answer(request))[-1]
    user.open("Library")
    user.press("Measure", user.row("Skills", "working-in-"))
    user.submit(rounds="12", tokens="900000")
    user.agree()
    assert is_held.wait(PATIENCE_SECONDS)

    user.open("Experiments")
    run = user.row("Evals", "ablate skill:")
    user.press("Stop", run)
    user.see("Stopping.")
    may_answer.set()
    user.press("Resume", run)
    user.submit()
    user.agree()
    expect(run).to_contain_text("More tasks pass with it than without.")

    user.press("ablate", run)
    user.press("Failure in round", run)
    expect(run.locator(".omd-columns h3")).to_have_text(["without: failed", "with: passed"])


def a_grant_is_withdrawn_and_a_change_undone(user, machine):
    user.open("Library")
    user.press("MCP servers")
    user.press("Allow", user.row("MCP servers", "docs"))
    user.agree("Always allow")
    user.press("Withdraw", user.row("Standing approvals", "docs"))
    expect(user.row("MCP servers", "docs")).to_contain_text("asks first")
    user.press("Undo", user.row("History", "Never push"))
    user.submit()
    user.see("Undone: ")

    assert "push" not in (machine.workspace / "AGENTS.md").read_text()
