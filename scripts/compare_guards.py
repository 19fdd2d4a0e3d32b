"""Runs the table of guards in the real Codex and Gemini CLI, and compares what they do with it.

    npm install --prefix FOLDER @openai/codex @google/gemini-cli
    python scripts/compare_guards.py FOLDER/node_modules/.bin [codex] [gemini]

Each agent gets a throwaway home and a scripted model on loopback. Its telemetry and update checks
are off. On Linux, put `bwrap --dev-bind / / --unshare-net` in front to leave it no other network.
Only the shell cases that need no system files are run. With nobody to ask, an agent refuses a call
that would ask, so the two count as one.
"""

import json
import runpy
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from omd_testing import Machine

ROOT = Path(__file__).parents[1]
TABLE = runpy.run_path(str(ROOT / "tests/interop/guard_table.py"))
GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "telemetry": {"enabled": False},
}
CODEX_SETTINGS = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, plugins = {plugins}, remote_plugin = false, shell_snapshot = false }}
model_providers.scripted = {{ name = "scripted", base_url = "{url}", wire_api = "responses" }}
"""


class Model(BaseHTTPRequestHandler):
    """Runs one command and then stops. ``results`` keeps the requests that carry its result."""

    shell = ""
    results: list[str]

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        is_codex = self.path.endswith("/responses")
        has_run = ('"function_call_output"' if is_codex else '"functionResponse"') in body
        Model.results += [body] * has_run
        events = self.codex(has_run) if is_codex else self.gemini(has_run)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def codex(self, has_run: bool) -> list[dict[str, Any]]:
        arguments = json.dumps({"cmd": self.shell, "login": False})
        call = {
            "type": "function_call",
            "call_id": "c",
            "name": "exec_command",
            "arguments": arguments,
        }
        text = [{"type": "output_text", "text": "done"}]
        item = {"type": "message", "role": "assistant", "content": text} if has_run else call
        return [
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]

    def gemini(self, has_run: bool) -> list[dict[str, Any]]:
        call = {"functionCall": {"name": "run_shell_command", "args": {"command": self.shell}}}
        content = {"role": "model", "parts": [{"text": "done"} if has_run else call]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]

    def log_message(self, format: str, *args: Any) -> None:
        pass


def run(case: Any, programs: Path, url: str, folder: Path) -> str:
    machine, files = Machine(folder), TABLE["files_of"](case)
    if case.agent == "gemini":
        name = "~/.gemini/settings.json"
        files = files | {name: files.get(name, {}) | GEMINI_SETTINGS}
        machine.env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "scripted"}
        machine.env |= {
            "GEMINI_CLI_NO_RELAUNCH": "1",
            "NODE_COMPILE_CACHE": str(folder.parent / "c"),
        }
        options = ["--yolo", "--model", "gemini-2.5-flash", "--prompt"]
    else:
        name = "~/.codex/config.toml"
        plugins = json.dumps(name in files)
        files = files | {
            name: CODEX_SETTINGS.format(url=url, plugins=plugins) + files.get(name, "")
        }
        options = ["exec", "--dangerously-bypass-hook-trust"]  # The hooks are the table's own.
    TABLE["furnish"](machine)
    TABLE["lay_out"](machine, files)
    Model.shell, Model.results = case.call[1]["command"], []
    done = subprocess.run(
        [programs / case.agent, *options, "Do the task."],
        cwd=machine.workspace,
        env=machine.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    marks = TABLE["take_marks"](machine)
    if not Model.results:
        return f"no result reached the model: {done.stderr[-600:]}"
    if marks == {"ran"}:
        return "runs" if "SECRET" in Model.results[0] else "masked"
    return "rewritten" if marks == {"other"} else "refused"


def main(programs: Path, agents: list[str]) -> int:
    cases = [
        case
        for case in TABLE["CASES"]
        if case.agent in agents
        and (case.call[0], *case.call[1]) == ("bash", "command")
        and not any(name.startswith("/") for name in case.files or ())
    ]
    differences = 0
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    with server, tempfile.TemporaryDirectory() as scratch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for index, case in enumerate(cases):
            here = "refused" if case.expects in ("deny", "ask") else case.expects
            there = run(
                case, programs, f"http://127.0.0.1:{server.server_port}", Path(scratch, str(index))
            )
            differences += there != (case.there or here)
            verdict = "agrees" if there == here else f"here {here}, there {there}"
            print(f"{case.agent}: {case.name}: {verdict}", flush=True)
        server.shutdown()
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute(), sys.argv[2:] or ["codex", "gemini"]))
