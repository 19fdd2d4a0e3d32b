import pytest

from omd_contracts.evaluation import Transcript, ask_gates
from omd_eval._proposal import withdraw_approval


def gate(lab):
    [decision] = ask_gates(lab.session, lab.assets[0].digest)
    return decision


def always_solves(tokens_with=100):
    def agent(prompt, workspace, has_skill):
        (workspace / "answer").touch()
        return Transcript(steps=1, tokens=tokens_with if has_skill else 100)

    return agent


def test_regression_is_judged_on_other_tasks_than_those_that_showed_the_gain(lab):
    lab.task()
    assert "helps or saves" in gate(lab).reason
    lab.run()
    lab.task("renamed", suite="copy", prompt="one")

    for suite in ("suite", "copy"):
        same = lab.run("diff", baseline="without:key", suite=suite)
        assert "other tasks" in same.as_text()
        assert not gate(lab).open and "other tasks" in gate(lab).reason

    lab.task("two")
    lab.agent, lab.calls = always_solves(), []
    other = lab.run("diff", baseline="without:key")
    assert other.verdict == "no-regression" and {prompt for prompt, _ in lab.calls} == {"two"}
    assert gate(lab).open and len(gate(lab).evidence["comparisons"]) == 4

    withdraw_approval(lab.session.app, other.plan, via="a test")
    assert not gate(lab).open


def test_a_saving_opens_the_gate_and_a_quick_look_does_not(lab):
    lab.task()
    lab.task("two", suite="other")
    lab.agent = always_solves(50)
    lab.run("diff", baseline="without:key", suite="other")
    assert lab.run("quick", rounds=30).verdict == "saves" and not gate(lab).open

    assert lab.run().verdict == "saves" and gate(lab).open


@pytest.mark.parametrize("verdict", ["regressed", "costs"])
def test_a_loss_on_other_tasks_shuts_the_gate(lab, verdict):
    def fails_with_the_skill(prompt, workspace, has_skill):
        lab.solves_with_the_skill(prompt, workspace, not has_skill)

    lab.task()
    lab.run()
    lab.task("two")
    lab.agent = always_solves(200) if verdict == "costs" else fails_with_the_skill

    assert lab.run("diff", baseline="without:key").verdict == verdict
    assert not gate(lab).open and verdict in gate(lab).reason


def test_other_tasks_that_nobody_passes_show_nothing(lab):
    lab.task()
    lab.run()
    lab.task("two", assertions=[{"file_present": "never"}])
    assert lab.run("diff", baseline="without:key").verdict == "inconclusive"
    assert not gate(lab).open


@pytest.mark.parametrize("looser", [{"margin": 80}, {"alpha": 0.5}])
def test_looser_standards_do_not_open_the_gate(lab, looser):
    lab.task()
    lab.run()
    lab.task("two")
    lab.agent = always_solves()

    assert lab.run("diff", baseline="without:key", rounds=9, **looser).verdict == "no-regression"
    assert not gate(lab).open


@pytest.mark.parametrize("margin", [0, 100])
def test_a_margin_out_of_range_in_the_settings_shuts_the_gate(machine, host, margin):
    machine.configure(eval={"margin": margin})
    with machine.app() as app:
        [decision] = ask_gates(app.open_session(host, machine.workspace), "digest")
    assert not decision.open and "from 1 to 90" in decision.reason
