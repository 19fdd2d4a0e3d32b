"""Trials per minute of `omd eval run` against one `omd headless` process per trial.

The model is scripted and answers at once. Both sides make a repository for each trial, take the
same two steps and check the same file. Every start-up is counted. `--recording` measures instead
what recording a turn's starting state costs that turn. `--files 40000` measures what preparing a
workspace costs on a repository of that size, against `git clone` of it from the same disk.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from omd_contracts.session_events import TurnEnded, TurnStarted, UserMessage
from omd_core import Session, SessionEnded, ToolFinished
from omd_eval._recipes import Recipe
from omd_eval._scratch import scratch_folder
from omd_eval._site import Site
from omd_testing import Machine, ScriptedHost, ScriptedModel, script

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
    """Timed in the observers: a few milliseconds vanish in the noise of a harness's start."""
    write = {"name": "write", "arguments": {}}
    with machine.app() as app:
        for title, works in (("no tool", False), ("a changed file", True)):
            during, closing = [], []
            for number in range(15):
                session = Session(app, ScriptedHost(), str(number), machine.workspace, None)
                started = time.perf_counter()
                app.observers.deliver(session, TurnStarted(turn=1))
                app.observers.deliver(session, UserMessage(text="Go."))
                if works:
                    app.observers.deliver(session, ToolFinished(**write))
                spent = time.perf_counter() - started
                if works:
                    time.sleep(0.5)
                    machine.write("answer.txt", str(number))
                started = time.perf_counter()
                app.observers.deliver(session, TurnEnded(turn=1))
                ended = time.perf_counter()
                app.observers.deliver(session, SessionEnded())
                during.append(1000 * (spent + ended - started))
                closing.append(1000 * (time.perf_counter() - ended))
            print(
                f"A turn with {title}: {statistics.median(during):.2f} ms in the turn (the first, "
                f"{during[0]:.2f}); {statistics.median(closing):.2f} ms if the session ends at once"
            )


def large_repository(machine: Machine, files: int) -> list[str]:
    """Folders of 20 source files of about 2 kB, then commits that each change five of them."""
    chance, stream = random.Random(0), []
    names = [f"pkg{n // 400}/mod{n // 20}/file{n}.py" for n in range(files)]
    for changed in (names, *(chance.sample(names, 5) for _ in range(3))):
        stream.append("commit refs/heads/main\ncommitter t <t@localhost> 0 +0000\ndata 0\n")
        for name in changed:
            text = "".join(f"value_{n} = compute({chance.random()})\n" for n in range(50))
            stream.append(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n")
    git(machine, "fast-import", "--quiet", given="".join(stream))
    return git(machine, "rev-list", "--reverse", "main").split()


def git(machine: Machine, *arguments: str, given: str = "") -> str:
    options = {"cwd": machine.workspace, "env": machine.env, "input": given, "text": True}
    return subprocess.run(["git", *arguments], capture_output=True, check=True, **options).stdout


def timed(work: Callable[..., object], *arguments: object) -> float:
    os.sync()
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def preparing_cost(machine: Machine, files: int, rounds: int) -> None:
    commits = large_repository(machine, files)
    first, second = (Recipe(commit=commit, origin=machine.workspace) for commit in commits[:2])
    times: dict[str, list[float]] = defaultdict(list)
    with machine.app() as app, scratch_folder(app) as scratch:
        for number in range(rounds):
            clone = ("clone", "-qb", "main", ".", f"{scratch}/clone{number}")
            times["git clone"].append(timed(git, machine, *clone))
            site = Site(app, scratch / f"site{number}")
            for title, recipe in (
                ("the first trial", first),
                ("the next trial", first),
                ("the first of another task", second),
                ("back to the earlier task", first),
            ):
                times[title].append(timed(site.prepare, recipe))
                for name in ("pkg0/mod0/file0.py", "pkg0/new.py", ".git/index"):
                    (site.workspace / name).write_text("The agent's work.")
    plain = statistics.median(times["git clone"])
    for title, seconds in times.items():
        median = statistics.median(seconds)
        print(f"{title}: {median:.2f} s, {median / plain:.2f} of a clone")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--concurrency", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--recording", action="store_true")
    parser.add_argument("--files", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(script(WORK)) as model:
        machine = Machine(Path(folder), model)
        if args.files:
            preparing_cost(machine, args.files, args.rounds)
            return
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
