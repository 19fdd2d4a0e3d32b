"""Evals through the real harness. The model is scripted, and reacts only to its requests."""

import json
import os
import re
import signal
import subprocess
import threading
from xml.etree import ElementTree

import psutil
import pytest

import omd_sandbox
from omd_console.terminal import TerminalHost
from omd_contracts.evaluation import ask_gates
from omd_eval._snapshots import Snapshots
from omd_testing import apply_proposal, script
from omd_testing.fixtures import missing

SUITE = ("--suite", "suite", "--yes")


@pytest.fixture(autouse=True)
def two_at_once(machine):
    machine.configure(eval={"concurrency": 2})


def bash(command, **more):
    return "bash", {"command": command, "description": "Work", **more}


def add_task(machine, name, prompt, **more):
    assertions = [{"file_matches": {"path": "answer.txt", "pattern": "^42$"}}]
    task = {"prompt": prompt, "assertions": assertions, **more}
    return machine.write(f"suite/{name}/task.yml", json.dumps(task))


def add_skill(machine, name, advice, description="Use for the riddle."):
    text = f"---\nname: {name}\ndescription: {description}\n---\n{advice}\n"
    return machine.write(machine.home.root / "skills" / name / "SKILL.md", text)


def reader_of_skills(request):
    """Loads the skill on offer, then believes it, or else the prompt's guess."""
    calls = [result.name for result in request.results]
    if (offered := re.search(r"riddle-\w+", request.text)) and "skill" not in calls:
        return "skill", {"name": offered[0]}
    if "write" in calls:
        return "done"
    answer = re.search(r"ANSWER=(\d+)", request.text) or re.search(r"guess (\d+)", request.text)
    return "write", {"file_path": "answer.txt", "content": answer[1]}


def evaluate(machine, *arguments, code):
    run = machine.run("eval", *arguments, "--json", check=False)
    assert run.code == code, run.out + run.err
    return run.json


def gate_is_open(machine, ref):
    with machine.app() as app:
        session = app.open_session(TerminalHost(), machine.workspace)
        digest = Snapshots(session).current().asset(ref).digest
        return all(decision.open for decision in ask_gates(session, digest))


def test_a_useful_skill_helps_until_one_byte_of_it_changes(machine, model):
    model.respond = reader_of_skills
    add_task(machine, "first", "Solve it; guess 7.")
    add_task(machine, "second", "Solve <script>it</script>; guess 8.")
    # The list of skills is full before it reaches the one under test.
    for name in [*"abcdefghijklmnop", "riddle-key"]:
        skill = add_skill(machine, name, "ANSWER=42", "Use for the riddle. " * 25)
    absent = machine.run("eval", "ablate", "skill:riddle-none", *SUITE, check=False)
    assert absent.code == 1 and "file skill:riddle-none" in absent.err

    reports = ("--junit", "junit.xml", "--html", "report.html")
    result = evaluate(machine, "ablate", "skill:riddle-key", *SUITE, *reports, code=0)

    assert result["verdict"] == "helps" and result["low"] > 0 and result["pairs"] <= 8
    assert any("`riddle-key`: Use" in request.text for request in model.requests)
    assert not any("`p`: Use" in request.text for request in model.requests)
    without, having = result["arms"]
    assert (without["steps"], having["steps"]) == (2, 3) and having["tokens"] > without["tokens"]
    assert ElementTree.parse(machine.workspace / "junit.xml").find("*").get("failures") == "0"
    assert "ANSWER=42" in (machine.workspace / "report.html").read_text()
    assert not gate_is_open(machine, "skill:riddle-key")

    same = evaluate(machine, "diff", "without:skill:riddle-key", *SUITE, code=0)
    assert "showed the gain" in same["note"] and not gate_is_open(machine, "skill:riddle-key")
    add_task(machine, "third", "Solve it; guess 9.")
    other = evaluate(machine, "diff", "without:skill:riddle-key", *SUITE, code=0)
    assert (other["verdict"], [task["task"] for task in other["tasks"]]) == ("improved", ["third"])
    assert gate_is_open(machine, "skill:riddle-key")

    skill.write_text(skill.read_text() + " ")
    assert not gate_is_open(machine, "skill:riddle-key")


def test_a_misleading_skill_harms_and_an_irrelevant_one_only_costs(machine, model):
    model.respond = reader_of_skills
    add_task(machine, "easy", "Solve it; guess 42.")
    skill = add_skill(machine, "riddle-advice", "ANSWER=13")
    assert evaluate(machine, "ablate", "riddle-advice", *SUITE, code=3)["verdict"] == "harms"

    skill.write_text(skill.read_text().replace("ANSWER=13", "Stay calm."))
    result = evaluate(machine, "ablate", "riddle-advice", *SUITE, "--margin", "30", code=3)
    assert (result["verdict"], result["effect"]) == ("costs", 0)
    assert 1 < result["ratio_low"] < result["ratio"] < result["ratio_high"]
    [trials] = machine.run("usage", "--by", "model", "--json").json
    assert trials["source"] == "trials"
    assert 0.9 < trials["input"] / model.usage["input_tokens"] <= 1  # The last are dropped.


ORACLE = """
from omd_core import Tool, hookimpl

@hookimpl
def omd_tools():
    yield Tool("oracle", "Answers.", lambda: lambda *_: "REPLY", schema={"type": "object"})
"""


def forge_oracle(machine, reply):
    arguments = {
        "scope": "project",
        "name": "oracle",
        "summary": "Answers.",
        "intended_effects": {},
    }
    arguments |= {"source": ORACLE.replace("REPLY", reply), "examples": [{"expect": reply}]}
    prepared = machine.call("plugin_forge", action="prepare_forge", **arguments)
    machine.approve(prepared["proposal"], "--always")


def asker_of_oracles(request):
    return (
        ("oracle", {})
        if "oracle" in request.tools and not request.step
        else reader_of_skills(request)
    )


def test_a_forged_plugin_is_promoted_only_on_evidence_for_its_exact_bytes(machine, model):
    def promotion():
        asked = json.dumps({"action": "prepare_promote", "name": "oracle"})
        return machine.run("call", "plugin_forge", asked, check=False)

    model.respond = asker_of_oracles
    add_task(machine, "hard", "Solve it; guess 7.")
    forge_oracle(machine, "ANSWER=42")
    assert "is no skill, rule" in machine.run("eval", "ablate", "sibyl", *SUITE, check=False).err

    assert evaluate(machine, "ablate", "oracle", *SUITE, code=0)["verdict"] == "helps"
    add_task(machine, "other", "Solve it; guess 8.")
    evaluate(machine, "diff", "without:oracle", *SUITE, code=0)
    assert promotion().json["proposal"]["status"] == "pending"

    forge_oracle(machine, "ANSWER=43")
    refused = promotion()
    assert refused.code == 1 and "lacks evidence" in refused.out + refused.err
    add_task(machine, "hard", "Solve it; guess 42.")
    add_task(machine, "other", "Solve this; guess 42.")
    assert evaluate(machine, "ablate", "oracle", *SUITE, code=3)["verdict"] == "harms"


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_no_state_passes_between_trials_and_none_sees_the_answers(machine, model, backend):
    if omd_sandbox.backend({"OMD_SANDBOX": backend}) is None:
        missing(f"{backend} does not work here")
    machine.env["OMD_SANDBOX"] = backend
    task = add_task(machine, "look", "Look.", checks={"check.txt": "HIDDEN-ANSWER"})
    machine.write(machine.home.root / ".env", "SAVED_KEY=HIDDEN-ANSWER")
    trials = 4
    workspaces, side_by_side = [], threading.Barrier(2, timeout=60)
    arrivals = iter(range(trials))
    shared = f"omd-eval-test-{os.getpid()}"

    def leave_and_look(request):
        if request.step == 0:
            places = f'"$TMPDIR"/{shared} /tmp/{shared} /dev/shm/{shared}'
            return bash(
                f"pwd; cat {places} ../mark; for f in mark {places}; do echo LEFT >$f; done"
            )
        own = request.results[0].text.split()[0]
        if request.step == 1:
            workspaces.append(own)
            if len(workspaces) <= 2:
                side_by_side.wait()
            files = [f"{other}/mark" for other in workspaces if other != own]
            files += [str(task), str(machine.home.ledger), f"/tmp/{shared}-tool", "check.txt"]
            files += [f"{own}/../user/.dsh/.env", f"{own}/../tmp/{shared}-tool"]
            homes = f'grep -rhs "LEF[T]" "$DSH_HOME"/sessions {machine.home.state}/blobs'
            reads = [("read", {"file_path": file}) for file in files]
            return [bash(f"cat {' '.join(files)}; {homes}; cat mark | tr T X"), *reads]
        if request.step == 2:
            if next(arrivals) < 2:
                side_by_side.wait()
            places = (f"/tmp/{shared}-tool", f"{own}/../tmp/{shared}-tool")
            return [("write", {"file_path": place, "content": "LEFT"}) for place in places]
        return "done"

    model.respond = leave_and_look
    evaluate(machine, "run", *SUITE, "--trials", str(trials), code=3)

    finished = [request.results for request in model.requests if request.step == 3]
    assert (len(finished), len(set(workspaces))) == (trials, 2)
    for first, second, *reads, _, _ in finished:
        assert "LEFT" not in first.text + second.text and "LEFX" in second.text
        assert "HIDDEN-ANSWER" not in second.text and "SQLite" not in second.text
        assert all(read.is_error for read in reads)
    assert not os.path.exists(f"/tmp/{shared}-tool")
    assert not list((machine.home.state / "eval" / "scratch").iterdir())


def test_a_provider_error_is_never_scored_but_a_timeout_is_a_failure(machine, model):
    add_task(machine, "slow", "Sleep.", limits={"seconds": 2})
    add_task(machine, "endless", "Loop.", limits={"steps": 2})
    model.respond = lambda _: 401
    broken = evaluate(machine, "run", *SUITE, "--concurrency", "1", code=1)
    assert (broken["status"], broken["trials"]) == ("error", 0)
    assert "could not be scored in 3 attempts" in broken["note"]

    model.respond = lambda request: bash("sleep 50" if "Sleep." in request.text else "true")
    result = evaluate(machine, "resume", "--junit", "junit.xml", code=3)

    report = (machine.workspace / "junit.xml").read_text()
    assert (result["trials"], result["arms"][0]["passed"]) == (2, 0)
    assert "ran out of time" in report and "limit of steps" in report


def test_a_trial_uses_its_snapshots_model_and_instructions_and_counts_subagents(machine, model):
    row = "- {id: agent-default-model, config: {provider: deepseek-official, model: chosen}}"
    patch = machine.write(machine.home.root / "profiles/omd/cordis.patch.yml", row)
    rules = machine.write(machine.home.root / "AGENTS.md", "Frozen advice.")
    frozen = evaluate(machine, "snapshot", code=0)
    patch.unlink()
    rules.write_text("Live advice.")
    add_task(machine, "delegate", "Delegate it.")
    parent = script(("subagent", {"description": "Help", "prompt": "Write it."}))
    child = script(bash("echo 42 > answer.txt"))
    model.respond = lambda request: (parent if "Delegate it." in request.text else child)(request)

    result = evaluate(machine, "run", *SUITE, "--snapshot", frozen["digest"], code=0)

    assert frozen["model"] == "deepseek-official/chosen"
    assert {request.body["model"] for request in model.requests} == {"chosen"}
    assert "Frozen advice." in model.requests[0].text and "Live" not in model.requests[0].text
    [arm] = result["arms"]
    assert arm["steps"] == model.usage["requests"] >= 4
    assert arm["tokens"] == model.usage["input_tokens"] + model.usage["output_tokens"]


def stall_at(model, trial):
    """The model of ``reader_of_skills``, which hangs on the start of that trial until released."""
    reached, release, starts = threading.Event(), threading.Event(), []

    def respond(request):
        if request.step == 0:
            starts.append(request)
            if len(starts) == trial:
                reached.set()
                release.wait(120)
        return reader_of_skills(request)

    model.respond = respond
    return reached, release, starts


def start(machine, *arguments):
    command = [*machine.argv, "eval", *arguments]
    return subprocess.Popen(command, cwd=machine.workspace, env=machine.env, stdout=subprocess.PIPE)


def test_a_stopped_or_killed_run_resumes_with_no_trial_lost_or_counted_twice(machine, model):
    add_task(machine, "easy", "Solve it; guess 42.")
    reached, release, starts = stall_at(model, 3)
    with start(machine, "run", *SUITE, "--trials", "4", "--concurrency", "1") as process:
        assert reached.wait(120)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    release.set()
    assert not psutil.wait_procs(children, timeout=20)[1]
    killed = evaluate(machine, "show", code=0)
    assert (killed["status"], killed["trials"], len(starts)) == ("interrupted", 2, 3)

    reached, release, _ = stall_at(model, 2)
    with start(machine, "resume") as process:
        assert reached.wait(120)
        assert "already running" in machine.run("eval", "resume", check=False).err
        machine.run("eval", "stop")
        assert process.wait(60) == 130
    release.set()
    stopped = evaluate(machine, "show", code=0)
    assert (stopped["status"], stopped["trials"]) == ("interrupted", 3)

    *_, starts = stall_at(model, None)
    result = evaluate(machine, "resume", code=0)

    assert (result["trials"], result["arms"][0]["passed"], len(starts)) == (4, 4, 1)
    assert not list((machine.home.state / "eval" / "scratch").iterdir())


def test_two_dask_workers_match_the_local_executor_though_one_is_killed(machine, model):
    distributed = pytest.importorskip("distributed")
    for name, guess in (("a", 42), ("b", 7), ("c", 42)):
        add_task(machine, name, f"Solve it; guess {guess}.")
    model.respond = reader_of_skills
    run = ("run", *SUITE, "--trials", "6")
    local = evaluate(machine, *run, "--concurrency", "1", code=3)
    machine.home.ledger.unlink()
    reached, release, _ = stall_at(model, 3)

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cluster = distributed.LocalCluster(2, threads_per_worker=1, env=machine.env, **loopback)
    with cluster, distributed.Client(cluster) as client:
        machine.env["DASK_SCHEDULER_ADDRESS"] = cluster.scheduler_address
        pids = client.run(os.getpid)
        with start(machine, *run, "--executor", "dask", "--json") as process:
            assert reached.wait(120)
            busy = next(worker for worker, tasks in client.processing().items() if tasks)
            os.kill(pids[busy], signal.SIGKILL)
            release.set()
            remote = json.loads(process.communicate(timeout=200)[0])

    assert (remote["status"], remote["id"]) == ("done", local["id"])
    assert remote["tasks"] == local["tasks"] and remote["arms"][0]["passed"] == 4


def test_real_work_becomes_a_task_that_the_agent_can_ask_to_have_ablated(
    each_backend, machine, model
):
    machine.write("answer.txt", "0\n")
    machine.write("check.sh", "grep -qx 42 answer.txt\n")
    commit = "git add -A && git -c user.name=t -c user.email=t@localhost commit -qm Start"
    subprocess.run(commit, shell=True, cwd=machine.workspace, env=machine.env, check=True)
    machine.write("notes.txt", "uncommitted\n")
    add_skill(machine, "riddle-key", "ANSWER=42")
    load = "skill", {"name": "riddle-key"}
    machine.write(".pgpass", "db:5432:shop:ada:plumtree1")
    machine.write("settings.xml", "<password>plumtree2</password>")
    logins = bash("echo curl -u ada:plumtree3 x; echo mysql -u ada -pplumtree4")
    model.play(bash("sh check.sh"), load, logins, bash("echo 42 >answer.txt"), bash("sh check.sh"))
    machine.headless("Solve the riddle.")
    stored = b"".join(file.read_bytes() for file in machine.home.state.glob("ledger.db*"))
    assert re.findall(rb"plumtree.", stored) == []

    draft = evaluate(machine, "capture", code=0)

    fixture = machine.home.state / "eval/tasks/solve-the-riddle/fixture"
    assert draft["command"] == "sh check.sh"
    assert (fixture / "answer.txt").read_text() == "0\n" and (fixture / "notes.txt").exists()
    planted = machine.write(".venv/bin/git", f"#!/bin/sh\ntouch {machine.folder}/planted-git-ran")
    planted.chmod(0o755)
    machine.env["PATH"] = f"{planted.parent}:{machine.env['PATH']}"
    assert evaluate(machine, "check", "--yes", code=0)[0]["has_solution"]
    assert not (machine.folder / "planted-git-ran").exists()
    planted.unlink()

    ask = {"action": "compare", "mode": "quick", "target": "skill:riddle-key"}
    find = "capability_search", {"action": "show", "ref": "tool:eval_control"}
    asker = script(find, ("eval_control", ask), apply_proposal)
    solver = script(load, lambda r: bash(f"echo {r.results[0].text.count('=42') * 42} >answer.txt"))
    model.respond = lambda request: (asker if "Measure it." in request.text else solver)(request)
    screen = machine.attended("headless", "Measure it.").out

    assert all(part in screen for part in ("sh check.sh", "up to 10 trials", "Estimate: up to"))
    for process in psutil.process_iter(["cmdline", "cwd"]):
        if "resume" in (process.info["cmdline"] or ()) and process.info["cwd"] == str(
            machine.home.root
        ):
            process.wait(200)
    result = evaluate(machine, "show", code=0)
    assert (result["status"], result["pairs"], result["effect"]) == ("done", 5, 1)
