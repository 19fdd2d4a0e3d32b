"""What OMD adds to plain dsh: start-up, each tool call, memory and prompt size.

Every arm is the real harness with a scripted model, interleaved in one run.
"""

import argparse
import itertools
import json
import queue
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from operator import methodcaller
from pathlib import Path

import psutil
from deepseek_harness_runtime import bundled_runtime_path

from omd_testing import Machine, ScriptedModel

# OMD turns these uploads off, so plain dsh does not pay for them here either.
UPLOADS = ("session-log-deepseek", "plugin-package-inventory-deepseek")
TIMER = Path(__file__).resolve().with_name("overhead_timer.mjs")
# OMD starts a command's next sandbox while the model thinks. No real model is quicker than this.
THINKING_SECONDS = 0.2
CALLS = {
    "write": lambda file: {"file_path": file, "content": "old\n"},
    "read": lambda file: {"file_path": file},
    "edit": lambda file: {"file_path": file, "old_string": "old", "new_string": "new"},
    "grep": lambda file: {"pattern": "new", "path": file},
    "glob": lambda file: {"pattern": file},
    "bash": lambda file: {"command": f"test -f {file}", "description": "Check"},
    "job_list": lambda file: {},
    "todo_write": lambda file: {"todos": [{"content": file, "status": "pending"}]},
    "skill": lambda file: {"name": "plain"},
}
COMMANDS = {
    "--help": ["--help"],
    "next": ["next"],
    "call": ["call", "capability_search", '{"action": "search", "query": "rename a symbol"}'],
}


class Arm:
    """A program with a home, a project and a model of its own."""

    def __init__(self, program, sandbox, stack):
        self.program, self.model = str(program), stack.enter_context(ScriptedModel())
        self.machine = Machine(Path(stack.enter_context(tempfile.TemporaryDirectory())), self.model)
        self.machine.env["OMD_SANDBOX"] = sandbox
        skill = "---\nname: plain\ndescription: A skill.\n---\nText.\n"
        self.machine.write(self.machine.home.root / "skills/plain/SKILL.md", skill)
        self.calls = self.machine.folder / "calls.json"
        timer = {"id": "timer", "name": str(TIMER), "config": {"file": str(self.calls)}}
        with open(self.machine.home.root / "cordis.patch.yml", "a") as patch:
            patch.writelines(f"- {{id: {row}, disabled: true}}\n" for row in UPLOADS)
            patch.write(f"- {json.dumps({'insert': [timer]})}\n")

    def seconds(self, *words):
        started, machine = time.perf_counter(), self.machine
        argv = [self.program, *words]
        subprocess.run(
            argv, cwd=machine.workspace, env=machine.env, check=True, capture_output=True
        )
        return time.perf_counter() - started

    def cpu_seconds(self, *words):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        self.seconds(*words)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def turn(self):
        return self.seconds("headless", "Go.")

    def python_megabytes(self):
        sizes = []

        def measure(_request):
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if child.cmdline()[-1:] == ["Go."] and "omd" in child.cmdline()[1]:
                        sizes.append(child.memory_info().rss)
            return "done"

        self.model.play(("bash", {"command": "true", "description": "Nothing"}), measure)
        self.turn()
        return max(sizes) / 1e6


def in_turn(arms, number):
    """The arms' names, each first as often as the others."""
    names = list(arms)
    return names[number % len(names) :] + names[: number % len(names)]


def interleave(arms, rounds, measure):
    """Each arm's median. The first round, which fills the caches, is left out."""
    samples = {name: [] for name in arms}
    for number in range(rounds + 1):
        for name in in_turn(arms, number):
            samples[name].append(measure(arms[name]))
    return {name: statistics.median(values[1:]) for name, values in samples.items()}


def step_times(arms, count):
    """Milliseconds, by arm and tool. The harnesses stay up and take turns, so drift cancels."""
    arrived = {name: queue.Queue() for name in arms}
    replies = {name: queue.Queue() for name in arms}

    def respond(name, request):
        arrived[name].put((time.perf_counter(), request))
        return replies[name].get()

    times = {name: {tool: [] for tool in CALLS} for name in arms}
    with ThreadPoolExecutor() as pool, ExitStack() as endings:
        for name, arm in arms.items():
            arm.model.respond = partial(respond, name)
            pool.submit(arm.turn)
            endings.callback(replies[name].put, "done")
        for name in arms:
            arrived[name].get(timeout=120)
        for number, tool in itertools.product(range(count), CALLS):
            for name in in_turn(arms, number):
                started = time.perf_counter()
                replies[name].put((tool, CALLS[tool](f"{number}.txt")))
                ended, request = arrived[name].get(timeout=60)
                assert not request.results[-1].is_error, request.results[-1]
                times[name][tool].append((ended - started) * 1e3)
                # The shorter wait lets this arm finish writing its log.
                time.sleep(THINKING_SECONDS if tool in ("grep", "glob", "bash") else 0.02)
    return times


def added(times, name, tool):
    pairs = zip(times[name][tool], times["dsh"][tool], strict=True)
    return statistics.median(ours - plain for ours, plain in pairs)


def show(title, figures, form):
    print(f"{title}: {', '.join(f'{name} {value:{form}}' for name, value in figures.items())}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    # Single turns differ by a tenth, which moves the ratio of 11 by 0.05.
    parser.add_argument("--turns", type=int, default=60)
    parser.add_argument("--calls", type=int, default=25, help="of each tool")
    parser.add_argument("--sandbox", choices=["bubblewrap", "landlock"], default="bubblewrap")
    parser.add_argument("--released", type=Path, help="an earlier checkout with its own .venv")
    args = parser.parse_args()
    programs = {"omd": Path(sys.executable).with_name("omd")}
    if args.released:
        programs["released"] = args.released.resolve() / ".venv/bin/omd"
    with ExitStack() as stack:
        ours = {name: Arm(program, args.sandbox, stack) for name, program in programs.items()}
        if other := ours.get("released"):  # Its checkout may be read-only, and hold no bytecode.
            other.machine.env["PYTHONPYCACHEPREFIX"] = str(other.machine.folder / "bytecode")
        arms = {**ours, "dsh": Arm(bundled_runtime_path(), args.sandbox, stack)}

        turn = interleave(arms, args.turns, Arm.turn)
        ratios = {name: turn[name] / turn["dsh"] for name in ours}
        show(f"one turn, against dsh's {turn['dsh']:.2f} s (target 0.85)", ratios, ".2f")
        size = {name: arm.model.requests[-1].size for name, arm in arms.items()}
        ratios = {name: size[name] / size["dsh"] for name in ours}
        show(f"first request, against dsh's {size['dsh']} bytes", ratios, ".2f")

        steps = step_times(arms, args.calls)
        calls = {name: json.loads(arm.calls.read_text()) for name, arm in arms.items()}
        for part, times in (("call (target 6)", calls), ("step", steps)):
            for tool in CALLS:
                title = f"{tool}, ms added to dsh's {statistics.median(times['dsh'][tool]):.0f} ms"
                show(f"{title} {part}", {name: added(times, name, tool) for name in ours}, ".1f")

        memory = {name: arm.python_megabytes() for name, arm in ours.items()}
        show("Python process, MB resident (target 60)", memory, ".1f")

        for title, words in COMMANDS.items():
            used = interleave(ours, args.rounds, methodcaller("cpu_seconds", *words))
            show(f"omd {title}, CPU seconds", used, ".3f")
        starts = {"omd": ours["omd"], "python": Arm(sys.executable, args.sandbox, stack)}
        words = {starts["omd"]: ["--help"], starts["python"]: ["-c", "pass"]}
        start = interleave(starts, args.rounds * 2, lambda arm: arm.seconds(*words[arm]))
        print(f"omd --help: {start['omd'] / start['python']:.1f} times python -c pass (target 10)")


if __name__ == "__main__":
    main()
