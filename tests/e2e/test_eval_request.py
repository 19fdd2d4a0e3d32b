"""From no tasks to a result with one approval, through the real harness and a scripted model."""

import json
import subprocess
import time

from omd_core import file_lock
from omd_eval._store import Store
from omd_testing import apply_proposal, script

TEST = """import unittest, sums
class Sums(unittest.TestCase):
    def test_zero(self): self.assertEqual(sums.double(0), 0)
"""
FIX = "echo 'def double(n): return 2 * n' > sums.py"


def commit(machine, message):
    command = f"git add -A && git -c user.name=t -c user.email=t@localhost commit -qm '{message}'"
    subprocess.run(command, shell=True, cwd=machine.workspace, env=machine.env, check=True)


def test_prove_that_it_helps_needs_no_tasks_and_one_yes(machine, model, omd):
    machine.configure(eval={"concurrency": 2})
    machine.write("sums.py", "def double(n): return n\n")
    machine.write("test_sums.py", TEST)
    commit(machine, "Start")
    machine.write("sums.py", "def double(n): return n + n\n")
    added = "    def test_two(self): self.assertEqual(sums.double(2), 4)\n"
    machine.write("test_sums.py", TEST + added)
    commit(machine, "Mend doubling")
    machine.write("AGENTS.md", "Doubling is MULTIPLICATION.\n")

    find = "capability_search", {"action": "show", "ref": "tool:eval_control"}
    ask = "eval_control", {"action": "compare", "target": "AGENTS.md", "pairs": 2}
    asker = script(find, ask, apply_proposal)
    solver = script(("bash", {"command": FIX, "description": "Fix it"}))

    def respond(request):
        if "Prove that it helps." in request.text:
            return asker(request)
        return solver(request) if "MULTIPLICATION" in request.text else "I do not know."

    model.respond = respond
    screen = machine.attended("headless", "Prove that it helps.").out

    review = screen[screen.index("Evaluate: ") : screen.index("Approve?")]
    assert screen.count("Approve?") == 1 and len(review.split("\n")) <= 20
    assert all(part in review for part in ("unittest", "up to 1 task", "up to 4 trials"))
    while (run := omd("eval", "show", "--json").json)["status"] == "starting":
        time.sleep(0.2)
    with machine.app() as app, file_lock(Store(app).lock(run["id"]), wait=240):
        pass
    run = omd("eval", "show", "--json").json
    assert (run["status"], run["pairs"], run["effect"]) == ("done", 2, 1), run["note"]
    assert run["suite_approved"] and run["suite_name"] == "history"

    asked = len(model.requests)
    again = machine.run("eval", "ablate", "AGENTS.md", "--pairs", "2", "--yes", check=False)
    assert again.code == 4 and "on history" in again.out and len(model.requests) == asked
    shown = omd("call", "eval_control", json.dumps({"action": "show", "failed": True}))
    assert "Mend doubling" in shown.json["transcript"]


def test_a_baseline_has_its_own_model_and_really_lacks_a_bundled_skill(machine, model, omd):
    task = {"prompt": "Answer.", "assertions": [{"file_present": "answer"}]}
    machine.write("suite/one/task.yml", json.dumps(task))
    bundled = omd("eval", "snapshot", "--json").json["assets"][0]["ref"]
    load = "skill", {"name": bundled.removeprefix("skill:")}
    able, other = script([load, ("write", {"file_path": "answer", "content": "42"})]), script(load)
    model.respond = lambda request: (able if request.body["model"] == "able" else other)(request)

    options = ("--model", "able", "--suite", "suite", "--concurrency", "2", "--yes", "--json")
    result = machine.run("eval", "diff", f"without:{bundled}", *options).json

    assert result["verdict"] == "improved" and result["arms"][1]["model"].endswith("/able")
    assert "/able against " in omd("eval", "list").out
    loads = {(r.body["model"] == "able", r.results[0].is_error) for r in model.requests if r.step}
    assert loads == {(True, False), (False, True)}
