"""Asking for a run, reading its review and approving it: from the agent and from the chat."""

import pytest

from omd_contracts.commands import commands_of
from omd_contracts.evaluation import Transcript
from omd_core import Answer, Call, OmdError
from omd_eval._reviews import plan_review
from omd_eval._store import Store

SCREEN = 24


@pytest.fixture
def started(monkeypatch):
    """The plans that were sent to the background, where the stand-in harness could not follow."""
    plans = []

    def launch(store, run, *_):
        plans.append(store.run(run).plan)
        return {}

    monkeypatch.setattr(Store, "launch", launch)
    return plans


def control(lab, **arguments):
    result = lab.session.call_tool("eval_control", arguments)
    assert not result.is_error, result.text
    return result.data


def chat(lab, text):
    return commands_of(lab.session)["omd-eval"].load()(lab.session, text)


def review_text(lab, **given):
    return plan_review(lab.session.app, lab.plan(**given)).as_text()


def test_a_review_fits_a_screen_and_the_files_come_on_request(lab, omd):
    checks = {"test_long.py": "".join(f"assert {n}\n" for n in range(1000))}
    lab.task(checks=checks, setup=["make data"], assertions=[{"command": "pytest -q"}])
    text = review_text(lab, tokens=50_000)

    assert len(text.split("\n")) <= SCREEN
    assert all(part in text for part in ("1 task", "make data", "pytest -q", "50,000"))
    suite = text.partition("omd eval files ")[2].split()[0]
    lab.task(checks={"test_long.py": "changed since"})
    assert "assert 999" in omd("eval", "files", suite, "one").out
    assert "assert 999" in chat(lab, f"files {suite}")
    assert "assert 999" in control(lab, action="files", suite=suite)["files"]


def test_a_review_warns_of_commands_that_it_has_no_room_for(lab):
    for number in range(40):
        lab.task(f"t{number}", assertions=[{"command": f"check {number}"}])
    text = review_text(lab)
    assert len(text.split("\n")) <= SCREEN and "40 tasks" in text and "too long to show" in text


def test_the_estimate_comes_from_the_users_own_trials_once_there_are_any(lab):
    lab.task()
    lab.task("two", suite="other")
    assert "a guess" in review_text(lab)

    lab.run("quick")

    assert "11,000 tokens (from your trials of this suite)" in review_text(lab)
    assert "12,000 tokens (from your trials of other suites)" in review_text(lab, suite="other")


def test_a_yes_is_a_grant_on_the_suite_but_every_run_of_the_agents_asks(lab, host, started, omd):
    lab.task()
    app, host.answer = lab.session.app, Answer.APPROVE
    for pairs in (10, 20):
        asked = control(lab, action="compare", target="key", suite="suite", pairs=pairs)
        app.proposals.apply(Call(lab.session), asked["proposal"]["id"])
        control(lab, action="stop")

    assert len(host.reviews) == 2 and [plan.rounds for plan in started] == [10, 20]
    [grant] = app.decisions.grants()
    assert grant["digest"] == started[0].suite and Store(app).is_approved(grant["digest"])
    omd("proposals", "revoke", grant["proposal"])
    assert "withdrawn" in omd("eval", "resume", code=1).err


def test_a_suite_that_is_declined_at_the_terminal_leaves_nothing_waiting(lab, omd):
    lab.task(assertions=[{"command": "touch ran; false"}])
    refused = omd("eval", "check", "suite", code=1)

    assert refused.code == 1 and "touch ran; false" in refused.err and "--yes" in refused.err
    assert not lab.session.app.proposals.having("pending") + lab.session.app.decisions.grants()


def test_the_agent_and_the_chat_set_a_budget_stop_a_run_and_resume_it(lab, host, started):
    lab.task()
    app, host.answer = lab.session.app, Answer.APPROVE
    chat(lab, "ablate key --pairs 9 suite --tokens=5000")
    [plan] = started
    assert (plan.rounds, plan.tokens) == (9, 5000)

    assert control(lab, action="stop") == {"id": plan.id, "status": "stopping"}
    assert "stopped (0 of 9 pairs)" in chat(lab, "")

    asked = control(lab, action="resume", max_tokens=7000)["proposal"]
    app.proposals.apply(Call(lab.session), asked["id"])
    assert (started[1].id, started[1].rounds, started[1].tokens) == (plan.id, 9, 7000)
    assert f"resume {plan.id}" in chat(lab, "stop")


@pytest.mark.parametrize("text", ["ablate", "run --pairs many", "run --piars 3", "run 'open"])
def test_the_chat_answers_a_mistake_with_its_usage(lab, text):
    with pytest.raises(OmdError, match="Budgets: --pairs N"):
        chat(lab, text)


def test_a_failed_trial_is_shown_with_its_prompt_and_the_reason(lab, omd):
    def agent(prompt, workspace, has_skill):
        if prompt == "easy":
            (workspace / "answer").touch()
        return Transcript(entries=[{"text": "chatter\n" * 9000}])

    lab.task("easy")
    lab.task("hard", prompt="Find the answer.")
    lab.agent = agent
    run = lab.run("run").id

    shown = control(lab, action="show", failed=True)
    assert shown["trial"] == control(lab, action="show", run_id=run)["failed_trials"][0]
    terminal = omd("eval", "show", "--failed").out
    for text in (shown["transcript"], chat(lab, "failed"), chat(lab, f"{run} --failed"), terminal):
        assert "Find the answer." in text and "answer is missing" in text
    assert len(shown["transcript"]) < 17_000


def test_with_no_history_and_no_tasks_the_error_says_what_would_help(lab):
    asked = lab.session.call_tool("eval_control", {"action": "compare", "target": "key"})
    assert asked.is_error and "omd eval mine" in asked.text and "starter" in asked.text
