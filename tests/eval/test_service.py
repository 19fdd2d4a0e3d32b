"""What other packages get from the experiments service. The harness is a stand-in."""

import pytest

from omd_contracts.experiments import EXPERIMENTS, Request
from omd_core import Decider, OmdError, ProposalHandler, ProposalKind, Review, hookimpl
from omd_eval._gate import decide

FIX = "return total // max(len(rows), 1)"


class Search(ProposalHandler):
    """Another package's proposal."""

    def review(self, job):
        return Review("Search")

    def grant(self, job):
        return job.payload["grant"]

    def check(self, job):
        pass

    def commit(self, job):
        return {}

    @hookimpl
    def omd_proposal_kinds(self):
        yield ProposalKind("search", lambda: Search, keeps_grant=True)


@pytest.fixture
def session(lab, machine, host):
    for name in "abc":
        lab.task(name)
    with machine.app(lab=lab, search=Search()) as app:
        yield app.open_session(host, machine.workspace)


def approved(session):
    evals = session.app.service(EXPERIMENTS)
    tasks = evals.tasks(session, "suite")
    proposal = session.app.proposals.prepare(session, "search", {"grant": tasks.grant})
    session.app.shared(Decider).approve(proposal, via="a test")
    return evals, tasks


def test_tasks_run_only_while_another_packages_proposal_approves_them(lab, session, omd):
    evals = session.app.service(EXPERIMENTS)
    tasks = evals.tasks(session, "suite")
    assert "3 tasks" in evals.review(tasks, evals.freeze(session)).as_text()
    for work in (evals.attempt, evals.compare):
        with pytest.raises(OmdError, match="not approved"):
            work(session, tasks, Request("run"))
    assert not lab.calls

    approved(session)
    run = evals.compare(session, tasks, Request("run"))
    assert run.verdict == "passed"

    omd("eval", "revoke", run.id)
    with pytest.raises(OmdError, match="not approved"):
        evals.attempt(session, tasks, Request("run"))


def test_attempts_reuse_finished_trials_and_keep_to_their_budget(lab, session):
    evals, tasks = approved(session)
    seen = []

    def attempt(names, repeat=0, **given):
        request = Request("run", tasks=tuple(names), concurrency=1, **given)
        return evals.attempt(session, tasks, request, seen.append, repeat=repeat)

    assert [(t.task, t.passed) for t in attempt("ba")] == [("b", True), ("a", True)]
    assert (seen[-1].trials, seen[-1].tokens) == (2, 200)
    assert len(attempt("bc")) == 2 and len(lab.calls) == 3
    assert len(attempt("abc", repeat=1, tokens=150)) == 2
    [failed] = attempt("a", candidate="without:key")
    assert "answer is missing" in failed.failures[0] and failed.transcript.tokens == 100
    assert not evals.runs()


def test_a_new_skill_is_compared_on_some_tasks_at_a_stricter_level(lab, session):
    evals, tasks = approved(session)
    lab.assets = [lab.asset("other", "1")]
    base = evals.freeze(session)
    skill = evals.rewritten(session, "skill:key", "Use the key.")
    candidate = evals.freeze(session, base, skill)
    given = {"target": skill.ref, "candidate": candidate, "tasks": ("a", "b"), "alpha": 0.001}

    early = evals.compare(session, tasks, Request("ablate", rounds=8, concurrency=1, **given))
    assert early.verdict == "inconclusive"
    assert decide(session, skill.digest).evidence["comparisons"][0]["verdict"] == "inconclusive"
    run = evals.compare(session, tasks, Request("ablate", concurrency=1, **given))

    assert run.gain and len(lab.calls) <= 2 * run.rounds + 2
    assert {prompt for prompt, _ in lab.calls} == {"a", "b"}
    assert evals.runs(session.workspace.root) == [run] and not evals.runs(lab.machine.user)
    pair = evals.pair(run.id, run.failed[0])
    assert {arm: trial.passed for arm, trial in pair.items()} == {"without": False, "with": True}
    assert "up to 0 trials" in evals.resume(session, run.id).review.as_text()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Write `return total//max(len(rows),\n  1)`.", ["d"]),
        ("It needs assert mean([]) == 0, too.", ["d"]),
        ("Start at def mean(rows, total=0): and mind empty lists.", []),
    ],
)
def test_a_text_that_quotes_a_solution_or_a_hidden_check_is_recognised(lab, session, text, found):
    start = "def mean(rows, total=0):\n"
    files = {"fixture": {"m.py": start}, "solution": {"m.py": f"{start}    {FIX}\n"}}
    lab.task("d", **files, checks={"check.py": "assert mean([]) == 0"})
    evals = session.app.service(EXPERIMENTS)
    assert evals.quoted(evals.tasks(session, "suite"), text) == found
