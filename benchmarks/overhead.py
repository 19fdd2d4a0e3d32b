"""What OMD adds to plain dsh: start-up, each tool call, memory and prompt size.

Both arms are the real harness with an instant scripted model, interleaved in one run.
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from deepseek_harness_runtime import bundled_runtime_path

from omd_testing import Machine, ScriptedModel

# OMD turns these uploads off, so plain dsh does not pay for them here either.
UPLOADS = ("session-log-deepseek", "plugin-package-inventory-deepseek")
CALLS = 60


def timed(argv, machine):
    started = time.perf_counter()
    subprocess.run(argv, cwd=machine.workspace, env=machine.env, check=True, capture_output=True)
    return time.perf_counter() - started


def interleave(arms, rounds, measure):
    samples = {name: [] for name in arms}
    for number in range(rounds + 1):
        for name in sorted(arms, reverse=number % 2 == 1):
            samples[name].append(measure(arms[name]))
    return {name: statistics.median(values[1:]) for name, values in samples.items()}


def seconds_per_step(argv, machine, model):
    """The median time from one model request to the next, with one tool call in between."""
    arrivals = []

    def respond(request):
        arrivals.append(time.perf_counter())
        number = request.step
        return ("read", {"file_path": f"{number}.txt"}) if number < CALLS else "done"

    model.respond = respond
    timed(argv, machine)
    return statistics.median(b - a for a, b in itertools.pairwise(arrivals))


def python_megabytes(argv, machine, model):
    sizes = []

    def measure(_request):
        children = psutil.Process().children(recursive=True)
        sizes.extend(c.memory_info().rss for c in children if c.cmdline()[-len(argv) :] == argv)
        return "done"

    model.play(("bash", {"command": "true", "description": "Nothing"}), measure)
    timed(argv, machine)
    return max(sizes) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        machine = Machine(Path(folder), model)
        with open(machine.home.root / "cordis.patch.yml", "a") as patch:
            patch.writelines(f"- {{id: {row}, disabled: true}}\n" for row in UPLOADS)
        for number in range(CALLS):
            machine.write(f"{number}.txt", "text\n")
        omd = str(Path(sys.executable).with_name("omd"))
        arms = {
            "omd": [omd, "headless", "Go."],
            "dsh": [str(bundled_runtime_path()), "headless", "Go."],
        }

        turn = interleave(arms, rounds, lambda argv: timed(argv, machine))
        print(f"one turn: omd {turn['omd']:.3f} s, dsh {turn['dsh']:.3f} s, ", end="")
        print(f"ratio {turn['omd'] / turn['dsh']:.2f} (target 1.05)")

        size = interleave(arms, 1, lambda argv: timed(argv, machine) and model.requests[-1].size)
        print(f"first request: {size['omd'] - size['dsh']:.0f} bytes added (target 6000)")

        step = interleave(arms, rounds // 2, lambda argv: seconds_per_step(argv, machine, model))
        print(f"one step: omd {step['omd'] * 1e3:.2f} ms, dsh {step['dsh'] * 1e3:.2f} ms, ", end="")
        print(f"{(step['omd'] - step['dsh']) * 1e3:.2f} ms added per tool call (target 2)")

        megabytes = python_megabytes(arms["omd"], machine, model)
        print(f"Python process: {megabytes:.0f} MB resident (target 60)")

        commands = {"help": [omd, "--help"], "bare": [sys.executable, "-c", "pass"]}
        start = interleave(commands, rounds * 2, lambda argv: timed(argv, machine))
        print(f"omd --help: {start['help'] * 1e3:.0f} ms, ", end="")
        print(f"{start['help'] / start['bare']:.1f} times python -c pass (target 10)")


if __name__ == "__main__":
    main()
