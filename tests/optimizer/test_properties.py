import sqlite3
import threading
from contextlib import chdir, closing, suppress

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from omd_contracts.commands import commands_of
from omd_contracts.evidence import AssetUsed, GapSeen
from omd_contracts.hooks import omd_pages
from omd_contracts.session_events import TurnEnded, UserMessage
from omd_contracts.turns import TURNS, TurnRecorded
from omd_core import Call, OmdError, ToolFinished
from omd_optimizer._observe import observe
from omd_optimizer._optimizer import Optimizer
from omd_optimizer._policy import Policy
from omd_testing import ScriptedHost

SEEDED = settings(
    derandomize=True,
    phases=[Phase.generate],
    deadline=None,
    max_examples=4,
    suppress_health_check=list(HealthCheck),
)
EVIDENCE = st.tuples(st.sampled_from(["miss", "use"]), st.sampled_from("ab"))
WORDS = st.sampled_from(
    ["", "suggest", "show", "dismiss", "dismissed", "restore", "apply", "event-1", "proposal-1"]
)
WORDS |= st.text(max_size=8)
CALLS = st.tuples(st.sampled_from(["tool", "slash", "page", "turn"]), WORDS, WORDS)


def all_but_the_policy(machine):
    with closing(sqlite3.connect(machine.home.ledger)) as db:
        names = [row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type='table'")]
        others = [name for name in names if not name.startswith(("optimizer_", "turn", "sqlite_"))]
        tables = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in others}
    paths = (p for p in machine.folder.rglob("*") if not p.name.startswith("ledger.db"))
    return tables | {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def waiting_removal(project):
    for name in ("a", "b", "bad"):
        project.skill(name)
    project.measure("skill:bad")
    project.call("skill_control", {"action": "prepare_remove", "name": "bad"})
    project.suggest()


@pytest.mark.usefixtures("waiting_removal")
@SEEDED
@given(st.lists(st.tuples(EVIDENCE, CALLS), min_size=3, max_size=12))
def test_no_sequence_of_calls_changes_anything_but_the_policy(
    machine, app, session, project, steps
):
    slash, page = commands_of(session)["omd-opt"].load(), app.named(omd_pages)["/omd"].load()
    ran = ToolFinished(name="bash", arguments={"command": "make"}, exit_code=0)
    for event in (UserMessage("Go."), ran, TurnEnded(turn=1)):
        app.observers.deliver(session, event)
    turn = next(iter(app.service(TURNS).read()))
    for (what, name), (call, first, second) in steps:
        getattr(project, what)(name)
        app.observers.drain()
        before = all_but_the_policy(machine)
        with suppress(OmdError):
            if call == "tool":
                arguments = {"action": first or "suggest", "evidence": second}
                session.tools.find("opt_control").invoke(arguments, Call(session))
            elif call == "slash":
                slash(session, f"{first} {second}")
            elif call == "page":
                with chdir(machine.workspace):
                    page(app, {"project": first})
            else:
                observe(session, TurnRecorded(turn))
        assert all_but_the_policy(machine) == before
    assert session.host.reviews == [] and len(app.proposals.having("pending")) == 1


def test_sqlite_refuses_the_policy_any_other_table(app, project):
    project.miss()
    with pytest.raises(OmdError, match="not authorized"), Policy(app).changing():
        app.ledger.execute("DELETE FROM events")
    project.miss()
    assert len(list(app.events.read(GapSeen))) == 2


def test_readers_that_race_count_each_event_once(machine, app, project):
    project.skill("busy")
    project.use("busy")
    (use,) = app.events.read(AssetUsed)
    with app.ledger.transaction():
        for _ in range(2999):
            app.events.record(use)
    start, counts = threading.Barrier(3), []

    def count():
        with machine.app() as other:
            optimizer = Optimizer(other, other.open_session(ScriptedHost(), machine.workspace))
            start.wait(60)
            counts.append(optimizer.history.revisions[use.asset].uses)

    threads = [threading.Thread(target=count) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert counts == [3000] * 3
