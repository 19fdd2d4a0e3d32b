"""What is sent at first and what on demand, through the real harness with a scripted model."""

import asyncio
import json
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from omd_core._sessions.toolbox import ToolOffered
from omd_dsh._offering import GROUPS
from omd_testing import Machine, ScriptedModel, apply_proposal, script

from .editor import open_editor

PLUGIN = """
import sys
from omd_contracts.skills import Skill
from omd_core import Guard, Tool, Verdict, hookimpl

def run(arguments, call):
    return {"heavy": sorted({"numpy", "onnxruntime", "huggingface_hub"} & sys.modules.keys())}

@hookimpl
def omd_tools():
    crafts = {"kiln": "Fire pottery.", "loom": "Weave cloth.", "awl": "Pierce.", "axe": "Chop."}
    for name, summary in crafts.items():
        yield Tool(name, summary, lambda: run, schema={"type": "object"})

@hookimpl
def omd_skills(session):
    # Served from memory, as reading so many files takes seconds. benchmarks/request.py does that.
    marker = session.workspace.folder / "many-skills"
    for n in range(2000 if marker.exists() else 0):
        yield Skill(f"chore-{n}", "Do it with care. " * 12, f"Step {n}.", marker, "crafts", str(n))

@hookimpl
def omd_guards():
    yield Guard("no", lambda: lambda *_: Verdict("deny", "Not that."), ("axe",))
"""
RULE = 'Fire the kiln with "make fire", never by hand, and wait until it is cool.'
WITHHELD = {tool for group in GROUPS for tool in group.tools}
JOBS = {"job_output", "job_list", "job_kill"}
GOALS = {"create_goal", "get_goal", "update_goal"}
AGENTS = {"send_message", "list_agents", "interrupt_agent"}


def search(**arguments):
    return "capability_search", arguments


def bash(**more):
    return "bash", {"command": "true", "description": "Nothing", **more}


def output_of_last_job(request):
    return "job_output", {"job_id": request.results[-1].text.split()[-1], "wait": True}


def harness_tools(request):
    return WITHHELD & set(request.tools)


def readable_bytes(request):
    """Plain dsh also uploads a log that the model does not read; that must not count for it."""
    parts = [request.body.get(key) for key in ("system", "messages", "tools")]
    return len(json.dumps(parts, ensure_ascii=False, separators=(",", ":")).encode())


@pytest.fixture(scope="module")
def headless(tmp_path_factory):
    """The requests of plain dsh, of a session of OMD's and of that session resumed."""
    with ScriptedModel() as model:
        machine = Machine(tmp_path_factory.mktemp("headless"), model)
        machine.env["NODE_COMPILE_CACHE"] = str(machine.folder.parent / "node-compile-cache")
        machine.install("crafts", PLUGIN)
        servers = {f"server{n}": {"command": "never-started"} for n in range(200)}
        machine.write(machine.user / ".claude.json", json.dumps({"mcpServers": servers}))
        dsh = [Path(sys.executable).with_name("dsh"), "--profile", "headless", "Do the task."]
        subprocess.run(dsh, env=machine.env, cwd=machine.workspace, input=b"", check=True)
        [plain] = model.requests
        model.play(
            search(action="show", ref="tool:kiln"),
            [("kiln", {}), ("awl", {}), ("axe", {}), ("adze", {}), bash()],
            bash(run_in_background=True),
            lambda request: [output_of_last_job(request), ("get_goal", {})],
            search(action="show", ref="tool:workflow"),
            search(query="marinate tofu"),
            search(query="search file contents with a regular expression", limit=1),
            search(action="report_gap", query="weave a cloth basket"),
            search(query="weave a cloth basket"),
            ("skill_control", {"action": "prepare_rule", "text": RULE}),
            apply_proposal,
        )
        machine.headless()
        requests, gaps = list(model.requests), machine.run("gaps", "--json").json
        with machine.app() as app:
            session = next(app.events.read(ToolOffered)).session
        model.play()
        machine.run("headless", "--session-id", session, "Go on.")
        results = requests[-1].results
        yield SimpleNamespace(
            plain=plain, requests=requests, results=results, gaps=gaps, resumed=model.requests[0]
        )


def test_the_first_request_is_at_most_three_quarters_of_plain_dshs(headless):
    assert readable_bytes(headless.requests[0]) <= 0.75 * readable_bytes(headless.plain)


def test_the_core_tools_are_worded_as_upstream_has_them(headless):
    kept = [tool for tool in headless.plain.body["tools"] if tool["name"] not in WITHHELD]
    changed = [tool["name"] for tool in kept if tool not in headless.requests[0].body["tools"]]
    assert changed == ["web_fetch"]


def test_a_tool_is_named_at_first_and_offered_on_demand(headless):
    first, second, *_ = headless.requests
    assert "- kiln: Fire pottery." in first.text and "- subagent: " in first.text
    assert "schedule_create" not in first.text, "only the web profile has it"
    assert not {"kiln", "loom"} & set(first.tools)
    assert {"kiln", "loom"} & set(second.tools) == {"kiln"}


def test_an_unoffered_tool_can_be_called_but_gains_no_authority(headless):
    _, kiln, awl, axe, adze, *_ = headless.results
    assert kiln.json == awl.json == {"heavy": []}
    assert axe.is_error and "Not that." in axe.text
    assert adze.is_error and "unknown tool" in adze.text
    assert "awl" in headless.requests[2].tools


def test_the_harnesss_tools_come_with_their_paragraphs_when_they_matter(headless):
    steps = headless.requests[:6]
    grown = [set(), set(), set(), JOBS, JOBS | GOALS, JOBS | GOALS | {"workflow"}]
    assert [harness_tools(request) for request in steps] == grown
    for step, words in enumerate(["Track every", "create_goal may", "Use the workflow tool"], 3):
        assert words not in steps[step - 1].text and words in steps[step].text
    output, goal, workflow = headless.results[7:10]
    assert not output.is_error and not goal.is_error
    assert workflow.json["capability"]["status"] == "active"


def test_offering_only_appends_to_what_the_provider_has_cached(headless):
    def loaded_first(request):
        return [tool for tool in request.body["tools"] if not tool.get("defer_loading")]

    first, *later = [*headless.requests, headless.resumed]
    for before, after in zip(headless.requests, later, strict=True):
        assert after.body["system"] == first.body["system"]
        assert loaded_first(after) == first.body["tools"]
        assert after.body["messages"][: len(before.body["messages"])] == before.body["messages"]
    assert headless.resumed.text.count("You are an AI agent") == 1


def test_a_resumed_session_has_what_was_offered(headless):
    assert {"kiln", "loom"} <= set(headless.resumed.tools)
    assert harness_tools(headless.resumed) == harness_tools(headless.requests[-1])


def test_a_search_finds_the_harnesss_tools_or_records_a_gap(headless):
    missing, found = headless.results[10:12]
    assert missing.json["hits"] == []
    assert found.json["hits"][0]["ref"] == "tool:grep"
    weights = {gap["query"]: gap["weight"] for gap in headless.gaps}
    assert weights == {"marinate tofu": 1, "weave a cloth basket": 1.25}


def test_a_proposals_results_repeat_neither_its_text_nor_each_other(headless):
    prepared, applied = headless.results[-2:]
    assert prepared.json["proposal"]["title"] == "Add a project rule: <your text>"
    assert prepared.json["proposal"]["effects"] and "effects" not in applied.json["proposal"]
    assert "Nothing has changed yet" in applied.text and "kiln" not in applied.text


async def converse(machine, model):
    seen = {}
    async with open_editor(machine) as editor:

        async def chat(name, *texts, until=None):
            opened = await editor.agent.new_session(str(machine.workspace), mcp_servers=[])
            editor.session = opened.session_id
            model.requests.clear()
            for text in texts:
                await editor.say(text)
            if until:
                assert await asyncio.to_thread(until.wait, 120)
            seen[name] = list(model.requests)
            # Or a subagent's last notice could start a turn during the next chat.
            await editor.agent.close_session(editor.session)

        await chat("modes", "Hello.", "/plan Think.", "/plan off", "Use subagents.")
        asked = threading.Event()
        model.respond = lambda _: asked.set() or 400  # A failed round ends the goal's run.
        await chat("goal", "/goal Tidy up.", until=asked)

        delegate = "subagent", {"description": "Craft", "prompt": "CHILD: make something."}
        finished = threading.Event()
        parent = script(search(query="pottery"), delegate, lambda _: f"{finished.wait(120)}")
        calls = [("loom", {}), ("kiln", {})]
        child = script(search(query="cloth"), calls, lambda _: finished.set() or "Made.")
        model.respond = lambda request: (parent if "PARENT" in request.text else child)(request)
        await chat("team", "PARENT: delegate.")

        machine.write("many-skills", "")
        last = {"name": "chore-999"}
        model.play(search(query=last["name"], kinds="skill", limit=1), ("skill", last))
        await chat("skills", "Hello.")
    return seen


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    """The requests of several chats in one editor, by name."""
    with ScriptedModel() as model:
        machine = Machine(tmp_path_factory.mktemp("chats"), model)
        machine.env["NODE_COMPILE_CACHE"] = str(machine.folder.parent / "node-compile-cache")
        machine.install("crafts", PLUGIN)
        yield asyncio.run(converse(machine, model))


def test_a_mode_or_a_word_of_the_users_brings_its_tools(chats):
    plan, delegation = {"exit_plan_mode"}, {"subagent", "subagent_fork"}
    assert list(map(harness_tools, chats["modes"])) == [set(), plan, plan | delegation]
    assert harness_tools(chats["goal"][0]) == GOALS


def test_a_subagent_can_report_has_its_parents_tools_and_can_ask_for_more(chats):
    first, *_, last = (request for request in chats["team"] if "PARENT" not in request.text)
    parent = [request for request in chats["team"] if "PARENT" in request.text]
    assert harness_tools(first) == AGENTS
    assert harness_tools(parent[2]) == AGENTS | {"subagent", "subagent_fork"}
    assert "- loom: Weave cloth." in first.text
    assert {"kiln", "loom"} & set(first.tools) == {"kiln"}
    assert [(result.name, result.is_error) for result in last.results[1:]] == [
        ("loom", False),
        ("kiln", False),
    ]


def test_2000_skills_add_at_most_8_kb_and_an_unlisted_one_is_found(chats):
    first, *_, last = chats["skills"]
    assert 6000 < first.size - chats["modes"][0].size <= 8000
    assert "chore-999" not in first.text and "more are not listed" in first.text
    found, loaded = last.results
    assert found.json["hits"][0]["ref"] == "skill:chore-999"
    assert "Step 999." in loaded.text
    assert last.text.count("<available_skills>") == 1
