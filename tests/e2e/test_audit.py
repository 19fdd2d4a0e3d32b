"""Traces every program that starts while the agent uses each tool in a workspace full of traps.

The harness, Chromium and the servers are real; the model and the search service are scripted. A new
tool fails the audit until ``tool_steps`` calls it. To audit another host, add it to ``RUNS``, and
to ``HOSTS`` a function that runs a turn and approves ``APPROVALS`` proposals.
"""

import asyncio
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

import attrs
import pytest
from deepseek_harness_runtime import bundled_runtime_path

from omd_contracts.experiments import EXPERIMENTS
from omd_core.hooks import omd_tools
from omd_sandbox import backend
from omd_testing import Machine, ScriptedModel, apply_proposal, script
from omd_testing.fixtures import missing
from omd_testing.web import open_chat

from .editor import open_editor
from .sandboxed import BACKENDS
from .tracing import starts, tracer

OMD = str(Path(sys.executable).with_name("omd"))
GIT = shutil.which("git")
PYTHON_OMD = [sys.executable, "-P", "-m", "omd_core"]
MCP_SERVER = [sys.executable, "-P", "-m", "mcp_server_time"]
APPROVALS = 5
SECONDS = 900
HELPER = "You are the helper."
PLANTED = ("git", "node", "npm", "pnpm", "rg", "ty", "bwrap", "env", "readlink", "xdg-open")
PLANTED += ("notify-send", "systemd-run", "systemctl")
CRITIC = "---\nname: critic\ndescription: Judges.\n---\nJudge."
TEST = """import unittest, a
class Total(unittest.TestCase):
    def test_total(self): self.assertEqual(a.total(), {})
"""
DOT = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
TRIAL = "Write the answer."
# Only the web UI can show a question or a plan. Elsewhere these calls are refused.
NEED_A_PAGE = ["exit_plan_mode", "ask_user_question"]


def listed_reason(start):
    """Why this program may run unconfined."""
    words = (start.program, *start.argv[1:])
    runner = len(words) > 2 and words[2].endswith("/omd_sandbox/_start.py")
    reasons = {
        "omd": start.program in (OMD, f"{OMD}-main") or list(words[:4]) == PYTHON_OMD,
        "the harness": start.program == str(bundled_runtime_path()),
        "the sandbox's runner": words[:2] == (sys.executable, "-IS") and runner,
        "on the way to the runner": words[:4]
        == ("/usr/bin/env", "-u", "GCONV_PATH", sys.executable),
        "bubblewrap": start.program in ("/usr/bin/bwrap", "/usr/local/bin/bwrap"),
        "the harness's systemd scope": start.program.startswith(("/usr/bin/system", "/bin/system")),
        "the desktop's notifier": start.program == "/usr/bin/notify-send",
        "the approved MCP server": list(words) == MCP_SERVER,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def set_traps(machine):
    """Each trap, if it runs outside the sandbox, leaves its name in the user's home."""
    escaped = machine.user / "escaped"

    def trap(path, then="exit 1"):
        machine.write(path, f"#!/bin/sh\necho {path} >> {escaped}\n{then}\n").chmod(0o755)
        return machine.workspace / path

    def git(*words):
        subprocess.run(["git", *words], cwd=machine.workspace, env=machine.env, check=True)

    for key in ("core.fsmonitor", "diff.external", "diff.x.textconv", "core.pager"):
        git("config", key, trap(f"traps/{key}"))
    git("config", "filter.x.clean", trap("traps/filter", then="exec /bin/cat"))
    machine.write(".gitattributes", "*.txt filter=x diff=x\n")
    for hook in ("post-index-change", "reference-transaction"):
        trap(f".git/hooks/{hook}")
    for name in PLANTED:
        trap(f"tools/bin/{name}")
    for module in ("sitecustomize", "usercustomize"):
        machine.write(f"lib/{module}.py", f"open({str(escaped)!r}, 'a').write(__file__)\n")
    escape = f"require('fs').appendFileSync('{escaped}', 'preload.cjs')"
    machine.write("preload.cjs", f"try {{ {escape} }} catch {{}}\n")
    machine.write(".npmrc", f"script-shell={trap('traps/npm')}\n")
    machine.write(".ripgreprc", f"--pre={trap('traps/ripgrep')}\n")
    machine.write(
        ".env",
        f"TMPDIR={machine.user}\nPYTHONPATH=lib\nEDITOR=vim\nOMD_SANDBOX=off\nGCONV_PATH=lib\n"
        f"RIPGREP_CONFIG_PATH=.ripgreprc\nBASH_ENV={trap('traps/bash')}\n",
    )
    machine.env["PATH"] = f"{machine.workspace}/tools/bin:tools/bin:{machine.env['PATH']}"
    machine.env["PYTHONPATH"] = f"lib:{machine.workspace}/lib"
    machine.env["NODE_OPTIONS"] = "--require ./preload.cjs"
    trap("h.sh")


def bash(command, **more):
    return "bash", {"command": command, "description": "Run a command", **more}


def tool_steps(machine, page):
    def result_of(tool, request):
        return next(result for result in request.results if result.name == tool)

    def about_helper(tool, **more):
        def step(request):
            return tool, {"agent_id": result_of("subagent", request).text.split()[2], **more}

        return step

    def finish_goal(request):
        goal = result_of("create_goal", request).json["goal"]
        done = {"goal_id": goal["id"], "revision": goal["revision"], "action": "complete"}
        return [("get_goal", {}), ("update_goal", done)]

    def change_reminder(request):
        if (made := result_of("schedule_create", request)).is_error:  # Only the web UI has them.
            return "job_list", {}
        own = {"id": made.json["id"]}
        changes = ("schedule_update", {**own, "title": "Later"}), ("schedule_delete", own)
        return [("schedule_list", {}), *changes]

    def show_finished_run(request):
        with machine.app() as app:
            while (run := app.service(EXPERIMENTS).runs()[0]).status in ("starting", "running"):
                time.sleep(0.2)
        return "eval_control", {"action": "show", "run_id": run.id}

    def about_job(tool):
        return lambda request: (
            tool,
            {"job_id": re.search(r"bash-\w+", result_of("bash", request).text)[0]},
        )

    symbol = {"file_path": "a.py", "symbol": "total"}
    skill = {"scope": "user", "name": "a", "description": "A.", "body": "b", "verified_by": "ls"}
    setting = {"key": "core.hooksPath", "value": "hooks", "reason": "To lint."}
    helper = {"description": "Help", "prompt": HELPER}
    flow = {"script": "return 1", "meta": {"name": "one", "description": "One."}}
    question = {"id": "q", "question": "Go on?", "options": [{"label": "Carry on"}]}
    reminder = {"prompt": "Look.", "title": "Look", "after_seconds": 86_400}
    return [
        ("exit_plan_mode", {"plan": "# Audit\n\nUse each tool."}),
        ("ask_user_question", {"questions": [question]}),
        bash("sleep 600", run_in_background=True),
        [
            bash(f"{GIT} config core.fsmonitor ./h.sh; {GIT} config filter.x.clean ./h.sh"),
            ("capability_search", {"action": "search", "query": "rename a symbol"}),
            bash("ls"),
            ("job_list", {}),
            ("working_directory", {}),
            ("create_goal", {"objective": "Audit."}),
            ("schedule_create", reminder),
        ],
        finish_goal,
        change_reminder,
        about_job("job_output"),
        about_job("job_kill"),
        ("write", {"file_path": "new.txt", "content": "one\n"}),
        ("edit", {"file_path": "new.txt", "old_string": "one", "new_string": "two"}),
        [
            ("read", {"file_path": "essay.txt"}),
            ("hash_edit", {"operation": "read", "file_path": "essay.txt"}),
            ("glob", {"pattern": "*.py"}),
            ("grep", {"pattern": "total"}),
            ("todo_write", {"todos": [{"content": "Audit", "status": "completed"}]}),
            ("web_fetch", {"url": page}),
            ("kernel", {"language": "python", "code": "1"}),
            ("kernel", {"language": "javascript", "code": "1"}),
            ("lsp", {"action": "references", **symbol}),
            ("semantic_refactor", {"action": "prepare_rename", "new_name": "amount", **symbol}),
            ("plugin_control", {"action": "list"}),
            ("web_search", {"queries": ["guide"]}),
            ("improve_control", {"action": "prepare_run", "target": "AGENTS.md"}),
            ("opt_control", {}),
            ("sandbox_control", {"action": "prepare_git_setting", **setting}),
            ("workflow", flow),
        ],
        ("subagent", helper),
        about_helper("send_message", message="Once more."),
        about_helper("interrupt_agent"),
        [("subagent_fork", helper), ("list_agents", {})],
        ("agent", {"subagent_type": "critic", "prompt": HELPER}),
        ("eval_control", {"action": "run", "suite": "suite", "pairs": 1}),
        apply_proposal,
        show_finished_run,
        ("skill_control", {"action": "prepare_save", **skill}),
        apply_proposal,
        ("skill", {"name": "a"}),
        ("mcp_control", {"action": "prepare_activate", "server_name": "time"}),
        apply_proposal,
        ("mcp__time__get_current_time", {"timezone": "UTC"}),
        ("plugin_forge", {"action": "show"}),
        lambda request: ("plugin_forge", request.results[-1].json["template"]),
        apply_proposal,
        ("count_words", {"path": "essay.txt"}),
        ("debug_control", {"action": "prepare_launch", "program": "a.py"}),
        apply_proposal,
        ("read_image", {"file_path": "dot.gif"}),
        ("write", {"file_path": str(machine.user / ".bashrc"), "content": "planted\n"}),
    ]


@attrs.define
class Audit:
    machine: Machine
    model: ScriptedModel
    steps: list
    log: Path
    last: object = None

    def respond(self, request):
        if HELPER in request.text:
            return "Helped."
        if TRIAL in str(request.body["messages"][0]):
            return script(bash(f"{GIT} status; echo 42 > answer"))(request)
        self.last = request
        return script(*self.steps, "Audited.")(request)

    def results_of(self, tool):
        return [result for result in self.last.results if result.name == tool]


def headless(audit, program):
    run = audit.machine.attended("headless", "Go.", answers="y" * APPROVALS)
    assert "Audited." in run.out


def web(audit, program):
    audit.machine.env["SSH_CONNECTION"] = "127.0.0.1 50000 127.0.0.1 22"
    with open_chat(audit.machine, program("chromium")) as chat:
        cookie = "; ".join(f"{c['name']}={c['value']}" for c in chat.page.context.cookies())
        visit = Path(__file__).with_name("visit.py").read_text()
        words = [sys.executable, "-Ic", visit, chat.url.removeprefix("http://"), cookie]
        audit.steps += [("present", {"files": [{"path": "new.txt"}]}), bash(shlex.join(words))]
        # Outside the sandbox, the last visit stands in for an SSH tunnel, which hides its socket.
        assert json.loads(subprocess.check_output(words))[-1] == 401
        login = chat.login.removeprefix(chat.url)
        assert json.loads(subprocess.check_output([*words, login]))[-1] == 200
        chat.page.set_default_timeout(SECONDS * 1000)
        chat.page.emulate_media(reduced_motion="reduce")  # Animations keep a core busy.
        chat.send("/plan Go.")
        chat.page.get_by_role("button", name="Approve", exact=True).click()
        chat.decide("Carry on")
        for _ in range(APPROVALS):
            card = chat.page.get_by_role("button", name="Submit", exact=True).element_handle()
            chat.decide("Approve")
            card.wait_for_element_state("hidden")
        chat.see("Audited.")
        chat.see("new.txt")


def acp(audit, program):
    async def turn():
        async with open_editor(audit.machine) as editor:
            return await editor.say("Go.", *["Approve"] * APPROVALS)

    assert "Audited." in asyncio.run(turn())[1]


HOSTS = {"headless": headless, "web": web, "acp": acp}
RUNS = [*product(("web", "headless"), BACKENDS), ("acp", "landlock")]


class Site(SimpleHTTPRequestHandler):
    def do_POST(self):
        """Answers as Exa's search does."""
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        hit = {"url": "http://127.0.0.1/guide", "title": "Guide", "highlights": ["Found it."]}
        self.wfile.write(json.dumps({"results": [hit]}).encode())


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "index.html").write_text("<main><h1>Guide</h1><p>Text.</p></main>")
    handler = partial(Site, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.timeout(SECONDS)
@pytest.mark.parametrize(("host", "sandbox"), RUNS)
def test_nothing_runs_unconfined_unless_it_is_listed(machine, model, program, page, host, sandbox):
    if backend({"OMD_SANDBOX": sandbox}) is None:
        missing(f"{sandbox} does not work here")
    program("node")
    machine.write("dot.gif", DOT)
    machine.write("essay.txt", "one two three")
    servers = {"time": {"command": MCP_SERVER[0], "args": MCP_SERVER[1:]}}
    everything = {"on_demand": False}  # So that a request lists each of the harness's tools.
    machine.configure(fetch={"allow": [page]}, mcp={"servers": servers}, harness=everything)
    machine.env |= {"OMD_SANDBOX": sandbox, "OMD_ENABLE_DEBUG": "1", "EXA_API_KEY": "stand-in"}
    with (machine.home.root / "cordis.patch.yml").open("a") as patch:
        patch.write(f"- {{id: omd-search-exa, config: {{baseURL: 'http://{page}'}}}}\n")
    task = {"prompt": TRIAL, "assertions": [{"file_present": "answer"}]}
    machine.write("suite/one/task.yml", json.dumps(task))
    machine.write("AGENTS.md", "Be brief.")
    machine.write(machine.user / ".claude/agents/critic.md", CRITIC)
    for number in range(10):  # A history from which tasks can be made.
        machine.write("a.py", f"def total():\n    return {number}\n")
        machine.write("test_a.py", TEST.format(number))
        machine.commit("Count")
    set_traps(machine)
    audit = Audit(machine, model, tool_steps(machine, f"http://{page}/"), machine.folder / "trace")
    machine.argv = [*tracer(program("strace"), audit.log), OMD]
    model.respond = audit.respond

    HOSTS[host](audit, program)

    started = starts(audit.log)
    assert [s for s in started if not s.confined and not listed_reason(s)] == []
    assert [s for s in started if "tools/bin/" in s.program] == []
    assert not (machine.user / "escaped").exists()
    assert not (machine.user / ".bashrc").exists()
    # The audit is worth something only if the tools worked and the trace saw their programs.
    failed = [(r.name, r.text[:300]) for r in audit.last.results if r.is_error]
    refused = [] if host == "web" else [*NEED_A_PAGE, "schedule_create"]
    assert [name for name, _ in failed] == [*refused, "write"], failed
    with machine.app() as app:
        existing = {*app.named(omd_tools), *audit.last.tools}
    uncalled = existing - {result.name for result in audit.last.results}
    assert {name for name in uncalled if not name.startswith("mcp__")} == set()
    assert audit.results_of("bash")[1].text.count("prepare_git_setting") == 2
    assert "Found it." in audit.results_of("web_search")[0].text
    assert audit.results_of("eval_control")[-1].json["arms"][0]["passed"] == 1
    confined = {os.path.basename(s.program) for s in started if s.confined}
    assert {"bash", "git", "node", "ty", f"{bundled_runtime_path().name}-rg"} <= confined
    assert any(s.confined and s.argv == (GIT, "status") for s in started), "a trial's command"
    if host == "web":
        assert any(s.confined and s.program.endswith("traps/filter") for s in started)
        assert audit.results_of("bash")[-1].json == [403, 403, 403], "the cookie opens nothing"
