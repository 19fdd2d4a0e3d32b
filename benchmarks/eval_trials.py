"""Trials per minute of `omd eval run` against one `omd headless` process per trial.

The model is scripted and answers at once. Both sides make a repository for each trial, take the
same two steps and check the same file. Every start-up is counted. `--recording` measures instead
what recording a turn's starting state costs that turn.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from omd_core import Session, SessionEvent, TerminalHost, lazy
from omd_testing import Machine, ScriptedModel, script

WORK = ("bash", {"command": "echo 42 > answer.txt", "description": "Answer"})
TASK = "prompt: Write the answer.\nassertions: [file_matches: {path: answer.txt, pattern: '42'}]\n"


def with_eval(machine: Machine, trials: int, concurrency: int, round_number: int) -> float:
    # A new suite each time, or the stored trials would be reused.
    machine.write("suite/answer/task.yml", f"{TASK}fixture: {{notes.txt: '{round_number}'}}\n")
    options = ("--trials", str(trials), "--concurrency", str(concurrency))
    started = time.perf_counter()
    result = machine.run("eval", "run", "--suite", "suite", "--yes", "--json", *options).json
    assert result["arms"][0]["passed"] == trials
    return time.perf_counter() - started


def with_processes(machine: Machine, trials: int, concurrency: int) -> float:
    def trial(_: int) -> None:
        with tempfile.TemporaryDirectory(dir=machine.folder) as folder:
            subprocess.run(["git", "init", "-q", folder], check=True, env=machine.env)
            # A session of its own, as each of eval's harnesses has: Linux shares CPU by session.
            command = [*machine.argv, "headless", "Write the answer."]
            quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "check": True}
            subprocess.run(command, cwd=folder, env=machine.env, start_new_session=True, **quiet)
            assert "42" in Path(folder, "answer.txt").read_text()

    started = time.perf_counter()
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(trial, range(trials)))
    return time.perf_counter() - started


def recording_cost(machine: Machine) -> None:
    """Timed in the observer itself: a few milliseconds vanish in the noise of a harness's start."""
    observe = lazy("omd_eval._recorder:observe")
    write = {"name": "write", "arguments": {}}
    with machine.app() as app:
        for title, works in (("no tool", False), ("a changed file", True)):
            during, closing = [], []
            for number in range(15):
                session = Session(app, TerminalHost(), str(number), machine.workspace, None)
                started = time.perf_counter()
                observe()(session, SessionEvent("turn.start", {"turn": 1}))
                observe()(session, SessionEvent("user.message", {"text": "Go."}))
                if works:
                    observe()(session, SessionEvent("tool.result", write))
                spent = time.perf_counter() - started
                if works:
                    time.sleep(0.5)
                    machine.write("answer.txt", str(number))
                started = time.perf_counter()
                observe()(session, SessionEvent("turn.end"))
                ended = time.perf_counter()
                observe()(session, SessionEvent("session.end"))
                during.append(1000 * (spent + ended - started))
                closing.append(1000 * (time.perf_counter() - ended))
            print(
                f"A turn with {title}: {statistics.median(during):.2f} ms in the turn (the first, "
                f"{during[0]:.2f}); {statistics.median(closing):.2f} ms if the session ends at once"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--concurrency", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--recording", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(script(WORK)) as model:
        machine = Machine(Path(folder), model)
        if args.recording:
            recording_cost(machine)
            return
        machine.configure(eval={"record_turns": False})
        machine.headless()
        for number in range(args.rounds):
            ours = with_eval(machine, args.trials, args.concurrency, number)
            theirs = with_processes(machine, args.trials, args.concurrency)
            print(
                f"omd eval: {60 * args.trials / ours:.0f} trials a minute; a process each: "
                f"{60 * args.trials / theirs:.0f}; ratio {theirs / ours:.1f}"
            )


if __name__ == "__main__":
    main()
