import itertools
import signal
import subprocess
import sys
from pathlib import Path

from omd_contracts.evidence import AssetSaved

DYING_OMD = Path(__file__).parents[1] / "skillforge/dying_omd.py"


def test_a_kill_at_any_step_of_a_revision_leaves_the_old_plugin_or_the_new(agent, app, machine):
    current, states = agent.forge().result["digest"], set()
    for step in itertools.count():
        proposal = agent.propose(**agent.plugin(f"return 'step {step}'"))
        approve = ["proposals", "approve", proposal.id, "--digest", proposal.digest]
        argv = [sys.executable, "-PB", DYING_OMD, str(step), *approve]

        code = subprocess.run(argv, cwd=machine.workspace, env=machine.env).returncode
        with machine.app() as next_start:
            said = " ".join(next_start.start())

        assert code in (0, -signal.SIGKILL)
        (row,) = agent.attempt(action="list").data["plugins"]
        is_new, current = row["digest"] != current, row["digest"]
        assert row["state"] == "active"
        assert is_new == (app.proposals.get(proposal.id).status == "committed")
        assert next(app.events.read(AssetSaved, newest_first=True)).subject == current
        if said:
            states.add(is_new)
            assert f"The {'new' if is_new else 'old'} state" in said
        if code == 0:
            break
    assert states == {False, True}
