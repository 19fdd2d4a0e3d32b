"""Real processes and real SIGKILL. The product has no switch for this."""

import itertools
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from omd_contracts.evidence import AssetSaved
from omd_contracts.skills import skills_of
from omd_core import Decision

DYING_OMD = Path(__file__).with_name("dying_omd.py")


def dies_at(machine, step, *args):
    argv = [sys.executable, "-PB", DYING_OMD, str(step), "proposals", *args]
    done = subprocess.run(argv, cwd=machine.workspace, env=machine.env, capture_output=True)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


@pytest.mark.parametrize("action", ["approve", "undo"])
def test_a_kill_at_any_step_leaves_one_whole_state_and_the_next_start_says_which(
    agent, app, machine, session, action
):
    reports = set()
    for step in itertools.count():
        name = f"skill-{step}"
        agent.save(name=name, body="Old.")
        proposal = agent.propose(name=name, body="New.")
        options = ["--digest", proposal.digest]
        if action == "undo":
            proposal, options = agent.apply(proposal), ["--yes"]

        killed = dies_at(machine, step, action, proposal.id, *options)
        left = app.proposals.get(proposal.id).status
        with machine.app() as next_start:
            said = " ".join(next_start.start())

        skill = skills_of(session)[name]
        state = {"Old.": "old", "New.": "new"}[skill.body]
        assert (f"The {state} state" in said) == (left in ("committing", "undoing"))
        assert (app.proposals.get(proposal.id).status == "committed") == (state == "new")
        saves = [e.subject for e in app.events.read(AssetSaved) if e.asset.name == name]
        assert saves[-1] == skill.digest
        assert len(saves) == (2 if state == "new" else 1 if action == "approve" else 3)
        assert [path.name for path in skill.path.parent.iterdir()] == ["SKILL.md"]
        reports |= {state} if said else set()
        if not killed:
            break
    assert reports == {"old", "new"} and step >= 8


def test_the_next_omd_command_tells_the_user(agent, machine):
    proposal = agent.propose()
    assert dies_at(machine, 2, "approve", proposal.id, "--digest", proposal.digest)

    assert "was interrupted. The old state is intact." in machine.run("proposals", "list").err


def test_eight_processes_approving_one_proposal_commit_it_once(agent, app, machine, session):
    proposal = agent.propose()
    argv = [*machine.argv, "proposals", "approve", proposal.id, "--digest", proposal.digest]

    racers = [
        subprocess.Popen(argv, cwd=machine.workspace, env=machine.env, stderr=subprocess.PIPE)
        for _ in range(8)
    ]
    errors = [racer.communicate()[1] for racer in racers]

    assert sorted(racer.returncode for racer in racers) == [0] + [1] * 7
    assert not any(b"Traceback" in error for error in errors)
    assert len(list(app.events.read(AssetSaved))) == 1
    assert len(list(app.events.read(Decision))) == 1
    assert app.proposals.get(proposal.id).status == "committed" and "release" in skills_of(session)
