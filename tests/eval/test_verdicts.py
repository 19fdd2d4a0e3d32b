"""What a run says, with the stand-in harness of ``conftest.py``."""

from xml.etree import ElementTree

import pytest

from omd_contracts.evaluation import Transcript
from omd_contracts.evidence import Compared
from omd_core import OmdError
from omd_eval._listing import run_rows
from omd_eval._proposal import stop_run
from omd_eval._reports import html, junit
from omd_eval._results import result_of
from omd_eval._store import Store


def spending(without, having):
    """Passes every task, and never loads the skill."""

    def agent(prompt, workspace, has_skill):
        (workspace / "answer").touch()
        return Transcript(steps=2, tokens=having if has_skill else without)

    return agent


@pytest.mark.parametrize(("tokens", "verdict", "code"), [(620, "saves", 0), (1600, "costs", 3)])
def test_when_both_arms_pass_the_tokens_decide(lab, tokens, verdict, code):
    lab.task()
    lab.agent = spending(1000, tokens)
    result, app = lab.run(), lab.session.app

    assert (result.verdict, result.exit_code) == (verdict, code)
    low, ratio, high = (result.figures[name] for name in ("ratio_low", "ratio", "ratio_high"))
    assert low < ratio == tokens / 1000 < high
    sentence = f"Token ratio {ratio:.2f} (90% interval {low:.2f} to"
    assert sentence in result.as_text() and sentence in html(result)
    assert ElementTree.fromstring(junit(result))[0].get("failures") == str(code // 3)
    *_, event = app.events.read(Compared)
    assert (event.verdict, event.ratio) == (verdict, ratio)


def test_a_skill_whose_description_alone_steers_the_agent_helps(lab):
    lab.task()
    lab.agent = lambda *given: lab.solves_with_the_skill(*given) or Transcript(tokens=100)
    assert lab.run("quick").verdict == "inconclusive"
    assert lab.run().verdict == "helps"


def test_a_diff_goes_on_past_no_regression_to_improved(lab):
    lab.task()
    assert lab.run("diff", baseline="without:key", rounds=5).verdict == "no-regression"
    assert lab.run("diff", baseline="without:key").verdict == "improved"


def test_a_run_is_no_pass_while_a_skill_waits_for_review(lab, machine, host):
    lab.task()
    machine.configure(plugins={"dsh": False})
    with machine.app(lab=lab) as app:
        lab.session = app.open_session(host, machine.workspace)
        assert lab.run("run").verdict == "passed"
        machine.write(".agents/skills/x/SKILL.md", "---\nname: x\ndescription: New.\n---\nDo.\n")
        result = lab.run("run")

    assert result.exit_code == 4
    assert ".agents/skills/x" in result.as_text() and ".agents/skills/x" in result.as_data()["note"]
    assert ElementTree.fromstring(junit(result))[0].get("errors") == "1"


def test_a_running_and_then_stopped_run_says_so_and_claims_no_verdict(lab):
    lab.task()
    app, seen = lab.session.app, []

    def agent(*given):
        if len(lab.calls) == 5:
            seen.append(result_of(app))
            stop_run(app)
        return lab.solves_with_the_skill(*given)

    lab.agent = agent
    stopped = lab.run()

    assert "Status: running (2 of 60 pairs)" in seen[0].as_text()
    assert run_rows(app)[0]["outcome"] == stopped.outcome == "stopped (2 of 60 pairs)"
    for result in (*seen, stopped):
        assert result.as_data()["verdict"] is None and "inconclusive" not in html(result)
    with pytest.raises(OmdError, match="No run is going on"):
        stop_run(app)
    assert lab.run().verdict == "helps"


def test_a_failed_run_says_why_and_plots_nothing(lab):
    lab.task()
    lab.agent = lambda *_: Transcript("error", error="401 Unauthorized")
    result = lab.run()

    for text in (result.as_text(), html(result), junit(result).decode()):
        assert "failed (0 of 60 pairs)" in text and "401 Unauthorized" in text
        assert not any(word in text for word in ("inconclusive", "Effect", "<svg"))
    assert result.as_data()["effect"] is None


def test_a_comparison_can_take_part_of_a_suite_under_the_approval_of_the_whole(lab):
    for name in ("one", "two", "three"):
        lab.task(name)
    part = lab.run(tasks=("two",), alpha=0.01)

    assert {prompt for prompt, _ in lab.calls} == {"two"} and len(part.rounds) > 7
    assert "98% interval" in part.as_text()
    assert Store(lab.session.app).is_approved(lab.plan().suite)
    with pytest.raises(OmdError, match="has no task four"):
        lab.plan(tasks=("four",))


def test_usage_counts_the_tokens_of_trials_apart_even_if_unscored(lab, omd):
    lab.task()
    usage = {"input": 70, "output": 10, "cache_read": 20}
    endings = ["completed", "error"]
    lab.agent = lambda *_: Transcript(endings.pop(), steps=2, tokens=100, usage=usage)
    lab.run("run")
    lab.machine.configure(plugins={})

    [row] = omd("usage", "--json").json
    assert (row["source"], row["model"], row["calls"]) == ("trials", "test/model", 4)
    assert (row["input"], row["output"], row["cache_read"]) == (140, 20, 40)
    assert "Eval trials, counted apart" in omd("usage").out
