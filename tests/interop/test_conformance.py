"""Every case of guard_cases.yml, through the real harness. Only the model is scripted."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from omd_core import Workspace

from .guard_table import CASES, TABLE, files_of, furnish, hook_file, lay_out, take_marks


class Denying(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"decision": "block", "reason": asked["tool_name"]}).encode())

    def do_GET(self):
        self.send_response(302)
        self.send_header("location", f"http://localhost:{self.server.server_port}/")
        self.end_headers()

    def log_message(self, *_):
        pass


def as_step(call):
    tool, arguments = call
    return tool, {"description": "A case", **arguments} if tool == "bash" else arguments


@pytest.fixture
def outcomes(machine, model, program):
    """One session. Between its steps, the last case's files give way to the next one's."""
    program("jq")
    seen, laid = [], []

    def respond(request):
        if request.step == 0:
            return "capability_search", {"action": "show", "ref": "tool:kernel"}
        if request.step > 1:
            news = json.dumps(request.body["messages"][-3:]).rpartition('"tool_result"')[2]
            seen.append((request.results[-1], news, take_marks(machine)))
        while laid:
            laid.pop().unlink()
        if request.step > len(CASES):
            return "done"
        case = CASES[request.step - 1]
        laid.extend(lay_out(machine, files_of(case), f"http://{host}"))
        if case.trusted:
            with machine.app() as app:
                workspace = Workspace.at(machine.workspace)
                app.trust.accept(workspace, app.trust.waiting(workspace))
        return as_step(json.loads(json.dumps(case.call).replace("SERVER", f"http://{host}")))

    with HTTPServer(("127.0.0.1", 0), Denying) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        model.respond = respond
        host = f"127.0.0.1:{server.server_port}"
        machine.configure(interop={"system_root": str(machine.folder)}, fetch={"allow": [host]})
        model.respond_plain = lambda _: '{"ok": false, "reason": "NO"}'
        furnish(machine)
        machine.headless()
        server.shutdown()
    return seen


def outcome_of(result, news, marks):
    if "requires approval" in result.text:
        return "ask"
    if re.match(r"Error: (The rule .* denies|The \w+ hook .* says|A Before)", result.text):
        return "deny"
    if "other" in marks:
        return "rewritten"
    if "says: NO" in news and "says: NO" not in result.text:
        return "told"
    if "SECRET" in news or "[exit code: 3]" in result.text:
        return "runs"
    return "broken" if re.search("unknown|not found|invalid|withheld", result.text) else "masked"


def test_every_guard_holds_as_in_its_own_agent(outcomes, subtests):
    expected_marks = {"runs": {"ran"}, "told": {"ran"}, "rewritten": {"other"}}
    for case, (result, news, marks) in zip(CASES, outcomes, strict=True):
        with subtests.test(f"{case.agent}: {case.name}"):
            assert case.source in TABLE["sources"]
            assert outcome_of(result, news, marks) == case.expects, result.text
            assert case.expects == "masked" or marks == expected_marks.get(case.expects, set())


def every_agent(machine, *hooks):
    """Give each agent its hooks, which say their place in the list."""
    for agent in {agent for agent, _ in hooks}:
        own = [
            json.loads(json.dumps(hook).replace("NO", f"NO-{index}-"))
            for index, (owner, hook) in enumerate(hooks)
            if owner == agent
        ]
        lay_out(machine, hook_file(agent, *own))
    return [f"NO-{index}-" for index in range(len(hooks))]


BLOCK = {"command": "echo NO >&2; exit 2"}
BLOCKED = {"answer": {"decision": "block", "reason": "NO"}}


def test_each_way_to_refuse_a_prompt_keeps_it_from_the_model(machine, model):
    """Sources: claude-hooks, codex-hooks, gemini-hooks and cursor-hooks in the table."""
    events = [
        *(("claude", "UserPromptSubmit"), ("claude", "UserPromptExpansion")),
        *(("codex", "UserPromptSubmit"), ("gemini", "BeforeAgent"), ("gemini", "BeforeModel")),
    ]
    reasons = every_agent(
        machine,
        *((agent, {"event": event, **way}) for agent, event in events for way in (BLOCK, BLOCKED)),
        ("gemini", {"event": "BeforeAgent", "answer": {"continue": False, "stopReason": "NO"}}),
        (
            "cursor",
            {"event": "beforeSubmitPrompt", "answer": {"continue": False, "user_message": "NO"}},
        ),
    )

    run = machine.headless("/deploy now", check=False)

    assert [reason for reason in reasons if reason not in run.out + run.err] == []
    assert model.requests == []


def test_each_way_to_refuse_a_stop_keeps_the_turn_going_and_a_halt_ends_it(machine, model):
    """Sources: claude-hooks, codex-hooks, gemini-hooks, copilot-hooks and cursor-hooks."""
    events = [
        ("claude", "Stop"),
        ("codex", "Stop"),
        ("gemini", "AfterAgent"),
        ("copilot", "agentStop"),
    ]
    *reasons, halted = every_agent(
        machine,
        *((agent, {"event": event, **way}) for agent, event in events for way in (BLOCK, BLOCKED)),
        ("cursor", {"event": "stop", "answer": {"followup_message": "NO"}}),
        ("claude", {"event": "PreToolUse", "answer": {"continue": False, "stopReason": "NO"}}),
    )
    model.play("done", as_step(("bash", {"command": "touch ran"})))

    run = machine.headless(check=False)

    assert [reason for reason in reasons if reason not in model.requests[1].text] == []
    assert (len(model.requests), take_marks(machine)) == (2, set())
    assert halted in run.err
