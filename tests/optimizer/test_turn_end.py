import pytest

from omd_contracts.session_events import TurnEnded, UserMessage
from omd_core import ToolFinished
from omd_testing import ScriptedHost


@pytest.fixture
def work(app, machine):
    """One session of some turns. Each runs these commands, which end with these exit codes."""

    def run(*commands, turns=1, on=app):
        session = on.open_session(ScriptedHost(), machine.workspace)
        for turn in range(turns):
            on.observers.deliver(session, UserMessage("Go."))
            for command, code in commands:
                data = {"name": "bash", "arguments": {"command": command}, "exit_code": code}
                on.observers.deliver(session, ToolFinished(**data))
            on.observers.deliver(session, TurnEnded(turn=turn))
        return session.host.notices

    return run


def test_a_session_hears_of_one_suggestion_and_nobody_hears_of_it_twice(project, work):
    project.miss("first need", 3)
    project.miss("second need", 2)
    (notice,) = work(turns=3)
    assert "first need" in notice
    project.miss("first need")
    (notice,) = work(turns=3)
    assert "second need" in notice
    project.miss("first need")
    assert work() == []


def test_the_settings_turn_off_notices_and_the_noting_of_commands(project, work, machine):
    machine.configure(optimizer={"notify": False, "record_commands": False})
    project.miss(times=2)
    with machine.app() as quiet:
        assert work(("make", 0), on=quiet) == work(("make", 0), on=quiet) == []
    assert machine.run("status", "--json").json["procedures"] == []


def test_a_turn_takes_only_a_slice_of_a_backlog(app, project, work):
    project.miss(times=2)
    with app.ledger.transaction():
        for _ in range(4000):
            app.decisions.record("approved", "Something", via="a test")
    assert work(turns=2) == []
    assert len(work()) == 1


def test_a_command_that_was_hard_to_get_passing_becomes_a_skill(work, suggest, session):
    command = "cd api && make check"
    assert work((command, 2), (command, 0), turns=3) == []

    (notice,) = work((command, 0))

    found = suggest()
    assert command in notice and found["action"] == "save_skill"
    assert "2 sessions, 1 after failing" in found["reasons"][0]["text"]
    ran = {"name": "bash", "arguments": {"command": command}, "exit_code": 0, "text": ""}
    session.emit(ToolFinished(**ran, is_error=False))
    written = {"name": "check", "description": "Check.", "body": "Run it."}
    proposal = session.call_tool("skill_control", found["next"]["arguments"] | written).data
    apply = {"action": "apply", "proposal_id": proposal["proposal"]["id"]}
    session.call_tool("proposal_control", apply)
    assert suggest()["action"] == "nothing"


def test_no_skill_is_suggested_for_a_command_that_a_rule_covers(project, work, suggest):
    for _ in range(3):
        work(("make check", 0))
    assert suggest()["action"] == "save_skill"

    project.decide("skill_control", {"action": "prepare_rule", "text": "Test with `make check`."})

    assert suggest()["action"] == "nothing"


def test_only_commands_that_do_work_pass_and_hold_no_secret_are_kept(work, suggest, app):
    secret = "sk-" + "a1B2" * 8
    commands = [("git status | grep 'a|b' 2>&1", 0), ("make bad", 1), (f"deploy {secret}", 0)]
    for _ in range(3):
        work(*commands, ("sleep 9; make slow", None), ("make good", 0))

    found = suggest()

    assert (found["next"]["arguments"]["verified_by"], found["others"]) == ("make good", [])
    assert secret not in str([tuple(r) for r in app.ledger.query("SELECT * FROM optimizer_facts")])
