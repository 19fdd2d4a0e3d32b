"""What the sandbox adds to a forged tool: each warm call, and starting its worker.

The baseline for a call is the same source loaded in-process, called through the same session.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from types import ModuleType

from omd_contracts.turns import TURNS
from omd_core import Answer, Call
from omd_sandbox import backend
from omd_testing import Machine, ScriptedHost

SOURCE = '''
import attrs
from omd_core import Call, Tool, hookimpl

@attrs.frozen
class Arguments:
    text: str

def shout(arguments: Arguments, call: Call):
    """Upper-case a text."""
    return {"text": arguments.text.upper()}

@hookimpl
def omd_tools():
    yield Tool("NAME", "Upper-case a text.", lambda: shout)
'''
PLUGIN = {
    "action": "prepare_forge",
    "name": "shout",
    "summary": "Upper-cases a text.",
    "source": SOURCE.replace("NAME", "forged"),
    "intended_effects": {"read": ["."]},
    "examples": [{"arguments": {"text": "a"}, "expect": {"text": "A"}}],
}


def medians(arms, rounds):
    samples = {name: [] for name in arms}
    for _ in range(rounds):
        for name, arm in arms.items():
            samples[name].append(arm())
    return [statistics.median(values) * 1000 for values in samples.values()]


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def call(session, tool, text):
    result = session.call_tool(tool, {"text": text})
    assert not result.is_error, result.text


def settled_call(session, tool, text):
    """The call before it is stored first, as happens while a model thinks."""
    session.app.observers.drain()
    session.app.service(TURNS).read(session=session.id)
    return timed(call, session, tool, text)


def first_call(app, host, folder):
    session = app.open_session(host, folder)
    app.observers.drain()
    seconds = timed(call, session, "forged", "a")
    session.close()
    return seconds


def measure(machine, rounds):
    plain = ModuleType("plain")
    exec(SOURCE.replace("NAME", "plain"), vars(plain))
    host = ScriptedHost(Answer.ALWAYS)
    with machine.app(plain=plain) as app:
        session = app.open_session(host, machine.workspace)
        proposal = session.call_tool("plugin_forge", PLUGIN).data["proposal"]
        app.proposals.apply(Call(session), proposal["id"])
        for size in (10, 10_000, 100_000):
            arms = {t: partial(settled_call, session, t, "a" * size) for t in ("plain", "forged")}
            inside, confined = medians(arms, rounds * 10)
            print(f"  warm call, {size:>7,} bytes: adds {confined - inside:.2f} ms to {inside:.2f}")
        arms = {
            "python": partial(timed, subprocess.run, [sys.executable, "-c", "pass"]),
            "worker": partial(first_call, app, host, machine.workspace),
        }
        python, worker = medians(arms, rounds)
        print(
            f"  start and first answer: {worker:.0f} ms, {worker / python:.1f} times "
            f"python -c pass ({python:.1f} ms)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    for name in ("bubblewrap", "landlock"):
        if backend({"OMD_SANDBOX": name}):
            print(name)
            with tempfile.TemporaryDirectory() as folder:
                machine = Machine(Path(folder))
                machine.env["OMD_SANDBOX"] = name
                measure(machine, rounds)


if __name__ == "__main__":
    main()
