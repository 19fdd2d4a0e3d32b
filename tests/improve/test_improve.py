import shutil
from itertools import pairwise

import attrs
import pytest

from omd_contracts.commands import commands_of
from omd_contracts.evidence import Compared
from omd_contracts.experiments import TaskInfo
from omd_contracts.skills import skills_of
from omd_core import Answer, Decider, OmdError
from omd_improve._panel import rows
from omd_improve._proposal import stop_run
from omd_improve._reflection import new_text
from omd_improve._results import as_data, as_html
from omd_improve._runs import Run
from omd_improve._store import ALPHA, Store


def test_quirks_that_hide_each_other_end_in_one_proposal_of_the_tested_text(workshop, machine):
    workshop.quirks += ["quirk-b", "<b>quirk-c"]
    app, before = workshop.session.app, set(machine.workspace.rglob("*"))

    run = workshop.improve(reflect_model="wise")

    data = as_data(app, run)
    assert (data["verdict"], data["trials"]) == ("helps", len(workshop.prompts))
    assert data["tokens"] == 100 * len(workshop.prompts) + 10 * len(workshop.questions)
    assert {(q.provider, q.model) for q in workshop.questions} == {("test", "wise")}
    assert not any(name in q.text for q in workshop.questions for name in run.held_out)
    assert set(workshop.prompts[: run.searched]) == set(run.learning)
    assert set(workshop.prompts[run.searched :]) == set(run.held_out)
    assert set(machine.workspace.rglob("*")) == before
    [proposal] = app.proposals.having("pending")
    review = proposal.review.as_text()
    assert all(part in review for part in (*workshop.quirks, "3 held-out tasks", "+100 points"))
    assert "unverified" not in review and workshop.plan().id == run.id
    page = as_html(app, run)
    assert page.count("<circle") == 4 and "Stuck at quirk-a" in page and "<b>" not in page

    workshop.approve(proposal)
    workshop.session.refresh()
    [tested] = app.events.read(Compared)
    assert skills_of(workshop.session)["working-in-project"].digest == tested.subject


def test_an_instruction_file_that_saves_tokens_keeps_its_form_and_can_be_undone(workshop, machine):
    old = "\ufeffMind quirk-a.\r\n".encode()
    file, app = machine.write("AGENTS.md", old), workshop.session.app
    workshop.answers = ["```\nMind quirk-a.\nTake the shortcut.\n```"] * 2

    run = workshop.improve(target="AGENTS.md")

    assert run.verdict == "saves" and file.read_bytes() == old
    done = workshop.approve(app.proposals.get(run.proposal))
    assert file.read_bytes() == old + b"Take the shortcut.\r\n"
    app.shared(Decider).undo(done, via="a test")
    assert file.read_bytes() == old


def test_an_instruction_files_rules_cannot_be_dropped_untested(workshop, machine):
    rules = "## Learned rules\n\n- Sign commits.\n"
    machine.write("AGENTS.md", rules)
    workshop.answers = [f"```\nMind quirk-a.\n{rest}```" for rest in ("", *[rules] * 3)]

    run = workshop.improve(target="AGENTS.md")

    assert "Learned rules" in run.refusals[0]
    assert rules in workshop.session.app.proposals.get(run.proposal).payload["new"]


def test_a_stopped_or_failed_run_goes_on_without_repeating_anything(workshop):
    def stop_once_the_test_has_begun():
        if len(workshop.prompts) == 9:
            stop_run(workshop.session)

    workshop.answers = ["```\nMind quirk-a.\n```", OmdError("The provider is down.")]
    failed = workshop.improve()
    assert (failed.status, failed.note, failed.trials) == ("error", "The provider is down.", 6)
    workshop.before_trial = stop_once_the_test_has_begun
    assert workshop.improve().status == "interrupted"
    resume = list(rows(workshop.session))[1].actions[0].run({"trials": "100"})
    assert f"Goes on with the run {failed.id}" in resume.review.as_text()

    run = workshop.improve()

    assert (run.id, run.verdict, run.alpha) == (failed.id, "helps", ALPHA / 2)
    assert len(workshop.questions) == 3 and len(workshop.prompts) - run.trials <= 1
    assert run.searched == 6 and run.trials <= 6 + 2 * 9


def test_answers_that_may_not_be_tried_are_refused_and_nothing_is_proposed(workshop):
    texts = ["return total // max(len(rows), 1)", "word " * 1000]
    workshop.answers = [*(f"```\nquirk-a {text}\n```" for text in texts), *["No block."] * 3]

    run = workshop.improve()

    assert (run.verdict, run.proposal, run.trials) == ("no-candidate", "", 3)
    for question, why in zip(
        workshop.questions[1:], ("quotes", "longer", "no fenced"), strict=False
    ):
        assert why in question.text.rpartition("was not kept")[2]


def test_the_budget_of_tokens_is_passed_only_by_the_trial_under_way(workshop):
    run = workshop.improve(tokens=1250)
    assert (run.verdict, run.proposal) == ("inconclusive", "") and 1250 <= run.tokens < 1350


@pytest.mark.parametrize("sound", [2, 12])
def test_trials_that_end_in_an_error_count_against_the_budget(workshop, monkeypatch, sound):
    def fail_every_other_one():
        started.append(None)
        if len(started) > sound and len(started) % 2:
            raise OmdError("The provider is overloaded.")

    monkeypatch.setattr("omd_eval._dispatch._PAUSE_SECONDS", 0)
    started, workshop.before_trial = [], fail_every_other_one

    run = workshop.improve(trials=22)

    assert (run.status, run.proposal) == ("done", "") and "budget of" in " ".join(run.findings)
    assert run.trials == len(started) == (6 if sound == 2 else 22)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"suite": "suite/task-0"}, "Too few tasks"),
        ({"target": "skill:mistyped"}, "neither a loaded skill"),
        ({"trials": 10}, "can prove nothing"),
        ({"tokens": 0}, "must be positive"),
    ],
)
def test_a_hopeless_request_spends_nothing(workshop, given, message):
    with pytest.raises(OmdError, match=message):
        workshop.improve(**given)
    assert not workshop.prompts and not workshop.session.app.proposals.having()


def test_the_agent_the_chat_and_the_panel_can_only_propose_a_run(workshop, host):
    session, host.answer = workshop.session, Answer.REJECT
    chat = commands_of(session)["omd-improve"].load()

    asked = session.call_tool("improve_control", {"action": "prepare_run", "suite": "suite"})

    assert "at most 300 trials" in asked.data["proposal"]["effects"][0]
    assert "rejected" in chat(session, "--suite suite --trials 50")
    with pytest.raises(OmdError, match="history"):
        next(rows(session)).actions[0].run({"target": "", "trials": "50"})
    with pytest.raises(OmdError, match="no improvement yet"):
        chat(session, "show")
    assert not workshop.prompts


def test_a_task_keeps_its_side_and_its_tests_share_one_error_budget(app):
    store, tasks = Store(app), [TaskInfo(f"t{n}", f"{n * 7 % 30:02}", "") for n in range(30)]
    sides = [store.split(tasks[:count], keep=True) for count in (6, 9, 30)]
    for earlier, later in pairwise(sides):
        assert all(set(old) <= set(new) for old, new in zip(earlier, later, strict=True))
    assert list(map(len, sides[-1])) == [15, 15]

    levels = [store.error_level(["shared", f"own-{n}"], f"test-{n}") for n in range(20)]
    assert sum(levels) < ALPHA
    assert store.error_level(["shared", "own-1"], "test-1") == levels[1]
    assert store.error_level(["other"], "new") == levels[0]


@pytest.mark.parametrize("fence", ["```", "````", "~~~"])
def test_an_answer_may_hold_code_blocks_of_its_own(fence):
    text = "Run:\n```sh\nmake\n```\nThen stop.\n"
    assert new_text(f"Here:\r\n{fence}markdown\r\n{text}{fence}\nDone.") == text


def test_a_run_that_was_killed_while_mining_goes_on_though_it_left_too_few_tasks(workshop):
    plan = workshop.plan()
    unmined = attrs.evolve(plan.tasks, tasks=(), to_mine=9)
    Store(workshop.session.app).save(Run(plan, unmined), "running")
    shutil.rmtree(workshop.machine.workspace / "suite/task-0")

    assert workshop.plan() == attrs.evolve(plan, tasks=unmined)


def test_a_revised_skill_keeps_its_fields_and_files_and_gains_no_tools(workshop, machine):
    folder, app = machine.home.root / "skills/working-in-style", workshop.session.app
    old = "---\nname: working-in-style\ndescription: Old.\nlicense: MIT\n---\nGuess.\n"
    machine.write(folder / "SKILL.md", old), machine.write(folder / "notes.txt", "Notes.")
    workshop.session.refresh()
    workshop.answers = ["```\n---\ndescription: New.\nallowed-tools: bash\n---\nquirk-a\n```"] * 2

    run = workshop.improve(target="skill:working-in-style")
    done = workshop.approve(app.proposals.get(run.proposal))

    new = old.replace("Old", "New").replace("Guess.", "\nquirk-a")
    assert run.verdict == "helps" and (folder / "SKILL.md").read_text() == new
    assert [found.subject for found in app.events.read(Compared)] == [done.result["digest"]]
