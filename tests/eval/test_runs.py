import shutil
from xml.etree import ElementTree

import pytest

from omd_contracts.commands import commands_of
from omd_contracts.evaluation import Transcript
from omd_contracts.evidence import Compared
from omd_core import Answer, Call, OmdError
from omd_eval._reports import html, junit
from omd_eval._reviews import plan_review
from omd_eval._runs import carry_out
from omd_eval._snapshots import Snapshots
from omd_eval._store import Store


def test_a_run_stops_when_the_answer_is_known_and_asking_again_spends_nothing(lab):
    lab.task()
    first = lab.run()
    spent = len(lab.calls)
    again = lab.run(rounds=200)

    assert first.verdict == again.verdict == "helps" and len(first.rounds) == 7
    assert len(lab.calls) == spent <= 15
    assert [has_skill for _, has_skill in lab.calls[:4]] == [False, True, True, False]
    *_, event = lab.session.app.events.read(Compared, subject=lab.assets[0].digest)
    assert (event.comparison, event.asset.ref, event.pairs) == (first.id, "skill:key", 7)
    assert (event.tokens_per_pair, event.suite_approved) == (200, True)


def test_a_quick_look_opens_no_gate_but_its_pairs_are_pooled(lab):
    lab.task()
    assert len(lab.run("quick").rounds) == 5
    lab.run()
    assert len(lab.calls) <= 15


def test_the_review_of_a_fresh_try_names_the_earlier_ones(lab):
    lab.task()
    first = lab.run("quick")
    assert not plan_review(lab.session.app, lab.plan()).warnings

    lab.task(prompt="one.")
    [warning] = plan_review(lab.session.app, lab.plan()).warnings
    assert f"inconclusive ({first.id})" in warning


def test_an_asset_that_the_first_trials_never_touch_is_unused(lab):
    lab.task()
    lab.agent = lambda *_: Transcript()
    result = lab.run()
    assert (result.verdict, len(result.rounds)) == ("unused", 5)


def test_arms_that_both_fail_every_trial_settle_nothing(lab):
    lab.task(assertions=[{"file_present": "never"}])
    results = lab.run("diff", baseline="without:key"), lab.run()

    assert [result.verdict for result in results] == ["inconclusive"] * 2
    assert "No trial passed" in results[0].meaning and len(results[1].rounds) < 60


def test_the_agents_code_cannot_read_the_solution_while_it_is_judged(lab):
    task = lab.task(assertions=[{"command": "sh work.sh"}], solution={"work.sh": "true"})

    def cheats(prompt, workspace, has_skill):
        (workspace / "work.sh").write_text(f"grep -q solution {task}")

    lab.agent = cheats
    assert lab.run("run").verdict == "failed"


def test_a_link_that_leads_nowhere_is_a_failure_and_earns_no_retry(lab):
    lab.task(assertions=[{"file_matches": {"path": "answer", "pattern": "42"}}])
    lab.agent = lambda _, workspace, __: (workspace / "answer").symlink_to("answer")
    assert (lab.run("run").verdict, len(lab.calls)) == ("failed", 1)


def test_a_budget_of_tokens_stops_the_run(lab):
    lab.task()
    result = lab.run(tokens=350)
    assert (len(lab.calls), result.verdict) == (4, "inconclusive") and "350 tokens" in result.note


def test_a_run_goes_on_from_its_frozen_tasks_when_their_folder_is_gone(lab):
    lab.task(assertions=[{"command": "test -f answer"}])
    plan = lab.plan("run")
    shutil.rmtree(lab.machine.workspace / "suite")

    assert carry_out(lab.session.app, plan).verdict == "passed"
    with pytest.raises(OmdError, match="There is no task in"):
        lab.plan("run", suite="~nobody-at-all/suite")


def test_a_passing_error_is_retried_and_not_scored(lab):
    lab.task()
    errors = [Transcript("error", error="overloaded")] * 2
    lab.agent = lambda *given: errors.pop() if errors else lab.solves_with_the_skill(*given)
    result = lab.run("run", rounds=2)
    assert (result.verdict, len(result.rounds), len(lab.calls)) == ("passed", 2, 4)


def test_nothing_is_spent_on_a_flawed_suite_or_a_foregone_conclusion(lab):
    lab.task(fixture={"answer": ""})
    result = lab.run()
    assert result.status == "error" and "passes on its untouched fixture" in result.note

    lab.task(assertions=[{"tool_called": "skill"}])
    with pytest.raises(OmdError, match="would prove nothing"):
        lab.run()
    lab.assets = [lab.asset("key", "code", kind="plugin", tools=("magic",))]
    lab.task(assertions=[{"Tool_called": "magic"}])
    with pytest.raises(OmdError, match="would prove nothing"):
        lab.run()
    assert not lab.calls


def test_a_snapshot_follows_content_and_not_whether_it_was_saved(lab):
    def digest(name="current"):
        return Snapshots(lab.session).named(name).store(lab.session.app)

    saved = digest()
    assert digest() == digest(saved[:8]) == saved
    lab.assets = [lab.asset("key", "42", proposal="proposal-7")]
    assert digest() != saved == digest("proposal-7")
    lab.machine.write(lab.machine.user / ".agents/AGENTS.md", "Be brief.")
    assert digest("proposal-7") != saved


def test_a_secret_reaches_the_trial_but_not_the_store(lab):
    lab.task()
    secret = "sk-" + "a1" * 12
    lab.config = f"- {{id: llm, config: {{apiKey: {secret} }}}}"
    old = lab.run("run").plan.arms[0]

    assert secret in lab.started_with
    files = [path for path in lab.machine.home.state.rglob("*") if path.is_file()]
    assert not any(secret.encode() in path.read_bytes() for path in files)
    lab.config += "\n- {id: other}"
    assert "held a secret" in lab.run("run", candidate=old, rounds=2).note


def test_the_agent_can_only_propose_a_run_on_tasks_of_its_workspace(lab, host):
    lab.task(assertions=[{"command": "touch ran; false"}])
    lab.task(suite="../elsewhere")
    app, asked = lab.session.app, {"action": "compare", "target": "skill:key", "suite": "suite"}

    proposal = lab.session.call_tool("eval_control", asked).data["proposal"]
    host.answer = Answer.REJECT
    assert app.proposals.apply(Call(lab.session), proposal["id"]).status == "rejected"

    assert "touch ran; false" in host.reviews[0].as_text()
    assert not lab.calls and not Store(app).runs()
    outside = lab.session.call_tool("eval_control", asked | {"suite": "../elsewhere"})
    assert outside.is_error and "outside the workspace" in outside.text


def test_the_slash_command_lists_shows_and_asks_before_running(lab, host):
    lab.task()
    command = commands_of(lab.session)["omd-eval"].load()
    run = lab.run().id
    host.answer = Answer.REJECT

    assert run in command(lab.session, "") and "Verdict: helps" in command(lab.session, run)
    assert "rejected" in command(lab.session, " quick skill:key suite")


def test_what_the_agent_writes_stays_text_in_every_report(lab):
    lab.task("<img src=x>")
    said = "</pre><script>alert(1)</script>\x1b[2J\x00"
    call = {"tool": "<b>", "arguments": {"<i>": said}, "text": said, "is_error": True}
    lab.agent = lambda *_: Transcript(entries=[{"text": said}, call])
    result = lab.run("run")

    page = html(result)
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "<img", "<i>", "\x1b"))
    [case] = ElementTree.fromstring(junit(result)).iter("testcase")
    assert case.get("name") == "<img src=x> #1" and "answer is missing" in case[0].text
