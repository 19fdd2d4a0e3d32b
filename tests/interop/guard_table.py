"""Reads guard_cases.yml, and lays a case's files out."""

import json
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import yaml

TABLE = yaml.safe_load(Path(__file__).with_name("guard_cases.yml").read_text("utf-8"))
HOOK_FILES = {
    "claude": "~/.claude/settings.json",
    "codex": "~/.codex/hooks.json",
    "gemini": "~/.gemini/settings.json",
    "copilot": "~/.copilot/hooks/a.json",
    "cursor": "~/.cursor/hooks.json",
}


class Case(NamedTuple):
    agent: str
    name: str
    source: str
    expects: str
    files: dict | None = None
    hook: dict | None = None
    call: tuple = ("bash", {"command": "touch ran; cat .env"})
    trusted: bool = False
    there: str = ""


CASES = [Case(agent, name, **case) for agent in HOOK_FILES for name, case in TABLE[agent].items()]


def hook_file(agent, *hooks):
    """An agent's file with these hooks. `answer` is JSON to print, and `then` follows that."""
    events = {}
    for hook in hooks:
        handler = {"type": "command", **hook}
        event = handler.pop("event")
        if "answer" in handler:
            answer = shlex.quote(json.dumps(handler.pop("answer")))
            handler["command"] = f"echo {answer}; {handler.pop('then', 'true')}"
        if agent not in ("copilot", "cursor"):
            handler = {"matcher": handler.pop("matcher", ""), "hooks": [handler]}
        events.setdefault(event, []).append(handler)
    return {HOOK_FILES[agent]: {"hooks": events}}


def lay_out(machine, files, server=""):
    """Write files, and return their paths. /etc is under the machine's folder."""
    paths = []
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        text = text.replace("SERVER", server).replace("PROJECT/", f"{machine.workspace}/")
        place = {"~": machine.user, "/": machine.folder}.get(name[0])
        paths.append(machine.write(place / name.lstrip("~/") if place else name, text))
    return paths


def files_of(case):
    return hook_file(case.agent, case.hook) if case.hook else case.files


def furnish(machine):
    lay_out(machine, dict.fromkeys((".env", "secrets/key", "~/private/a"), "SECRET\n"))
    machine.write("locked/a", "")
    (machine.workspace / "link").symlink_to(".env")
    subprocess.run(["git", "add", "--force", ".env"], cwd=machine.workspace, check=True)


def take_marks(machine):
    """Which of the files `ran` and `other` the call made. They are removed."""
    marks = {name for name in ("ran", "other") if (machine.workspace / name).exists()}
    for name in marks:
        (machine.workspace / name).unlink()
    return marks
