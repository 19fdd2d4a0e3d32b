"""What listing the skills costs in the first turn and in later ones, and what a save costs."""

import statistics
import tempfile
import time
from pathlib import Path

from omd_contracts.skills import skills_of
from omd_core import ToolFinished
from omd_testing import Machine, ScriptedHost

BODY = "Run the step, then check its result.\n" * 100
SAVE = {"action": "prepare_save", "description": "Ship it.", "body": "Go.", "verified_by": "make"}


def milliseconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - started) * 1000


def save(session, name):
    session.emit(ToolFinished(name="bash", arguments={"command": "make"}, exit_code=0))
    proposal = session.call_tool("skill_control", {**SAVE, "name": name}).data["proposal"]
    applied = session.call_tool(
        "proposal_control", {"action": "apply", "proposal_id": proposal["id"]}
    )
    assert not applied.is_error, applied.text


def measure(machine, count):
    for number in range(count):
        text = f"---\nname: skill-{number}\ndescription: Does job {number}.\n---\n{BODY}"
        machine.write(machine.home.root / f"skills/skill-{number}/SKILL.md", text)
    with machine.app() as app:
        session = app.open_session(ScriptedHost(), machine.workspace)
        first = milliseconds(lambda: skills_of(session))
        later = statistics.median(milliseconds(lambda: skills_of(session)) for _ in range(9))
        saving = statistics.median(milliseconds(save, session, f"new-{n}") for n in range(5))
    return f"first turn {first:.0f} ms, later turns {later:.1f} ms, a save {saving:.0f} ms"


if __name__ == "__main__":
    for count in (10, 100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            print(f"{count:>5} skills: {measure(Machine(Path(folder)), count)}")
