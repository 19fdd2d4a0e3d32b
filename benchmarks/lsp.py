"""References and rename beside Serena, both as MCP servers on standard input and output.

Install requirements/bench/lsp.txt in an environment of its own and give its folder. Serena runs
with its default Python server, pyright, and with ty, which is OMD's. Cold times run from the
start of the process. OMD's rename includes the approval, the synced writes and the diagnostics.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from lsp_cold import SAMPLES, files_of

from omd_testing import Machine

FILLER = "".join(
    f"class Item{n}:\n    def go(self, by: int) -> int:\n        return by + {n}\n\n\n"
    f"def use{n}(item: Item{n}) -> int:\n    return item.go(1)\n\n\n"
    for n in range(10)
)
FILE = "shop/money.py"


class Client:
    """An MCP client whose user approves at once."""

    def __init__(self, argv, machine):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(argv, cwd=machine.workspace, env=machine.env, **pipes)
        self.ids = itertools.count()
        hello = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "bench", "version": "1"}}
        self.request("initialize", hello | {"capabilities": {"elicitation": {}}})
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params):
        self.send(id=next(self.ids), method=method, params=params)
        while "method" in (message := json.loads(self.process.stdout.readline())):
            if "id" in message:
                self.send(
                    id=message["id"], result={"action": "accept", "content": {"approve": True}}
                )
        return message["result"]

    def call(self, tool, **arguments):
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise RuntimeError(result)
        return result["content"][0]["text"]

    def close(self):
        self.process.communicate(timeout=60)


class Omd(Client):
    def __init__(self, machine):
        super().__init__([*machine.argv, "mcp", "serve"], machine)

    def references(self, name):
        return self.call("lsp", action="references", file_path=FILE, symbol=name)

    def rename(self, name, new):
        asked = {"action": "prepare_rename", "file_path": FILE, "symbol": name, "new_name": new}
        proposal = json.loads(self.call("semantic_refactor", **asked))["proposal"]
        self.call("proposal_control", action="apply", proposal_id=proposal["id"])


class Serena(Client):
    def __init__(self, machine, venv, language, program):
        machine.env["SERENA_USAGE_REPORTING"] = "false"
        project = {"project_name": "shop", "language_servers": [language]}
        settings = {"projects": [], "web_dashboard": False, "log_level": 30}
        settings["ls_specific_settings"] = {language: {"ls_path": str(venv / "bin" / program)}}
        if not (machine.workspace / ".serena").exists():
            machine.write(".serena/project.yml", json.dumps(project))
            machine.write(machine.user / ".serena/serena_config.yml", json.dumps(settings))
        options = ["--project", machine.workspace, "--agent-interface", "tools"]
        super().__init__([venv / "bin/serena", "start-mcp-server", *options], machine)

    def references(self, name):
        return self.call("find_referencing_symbols", name_path=name, relative_path=FILE)

    def rename(self, name, new):
        self.call("rename_symbol", name_path=name, relative_path=FILE, new_name=new)


def write_project(machine, size):
    """The Python sample, filled up to ``size`` files. One filler in 50 uses the function."""
    files = files_of(SAMPLES["python"]) | {FILE: "def price(n: int) -> int:\n    return n\n"}
    use = "from shop.money import price\n\n\ndef cost() -> int:\n    return price(1)\n\n\n"
    users = [FILE]
    for number in range(size - len(files)):
        path, uses = f"shop/part{number // 20}/m{number}.py", number < 2 or number % 50 == 0
        files[path] = use + FILLER if uses else FILLER
        users += [path] * uses
    for path, text in files.items():
        machine.write(path, text)
    return [machine.workspace / path for path in users]


def one_round(machine, start, users, warm_calls):
    """Yield each measure's name, its seconds, and whether the result was complete."""
    originals = {path: path.read_text() for path in users}

    def references(client, name):
        found = client.references(name)
        return lambda: all(path.name in found for path in users[1:])

    def rename(client, old, new):
        client.rename(old, new)
        return lambda: all(p.read_text() == t.replace("price", new) for p, t in originals.items())

    def timed(label, began, complete):
        return label, time.perf_counter() - began, complete()

    began, client = time.perf_counter(), start(machine)
    yield timed("cold references", began, references(client, "price"))
    for _ in range(warm_calls):
        yield timed("warm references", time.perf_counter(), references(client, "price"))
    client.close()
    names = ["price", *(f"price{number}" for number in range(warm_calls + 1))]
    began, client = time.perf_counter(), start(machine)
    yield timed("cold rename", began, rename(client, *names[:2]))
    for old, new in itertools.pairwise(names[1:]):
        yield timed("warm rename", time.perf_counter(), rename(client, old, new))
    client.close()
    for path, text in originals.items():
        path.write_text(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path, help="the environment that holds Serena")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 2000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--warm-calls", type=int, default=4)
    args = parser.parse_args()
    arms = {
        "omd": Omd,
        "serena": lambda machine: Serena(machine, args.venv, "python", "pyright-langserver"),
        "serena+ty": lambda machine: Serena(machine, args.venv, "python_ty", "ty"),
    }
    for size in args.sizes:
        samples = defaultdict(lambda: defaultdict(list))
        with tempfile.TemporaryDirectory() as folder:
            machines = {arm: Machine(Path(folder, arm)) for arm in arms}
            users = {arm: write_project(machines[arm], size) for arm in arms}
            for _, (arm, start) in itertools.product(range(args.rounds), arms.items()):
                for label, *sample in one_round(machines[arm], start, users[arm], args.warm_calls):
                    samples[label][arm].append(sample)
        for label, by_arm in samples.items():
            medians = {arm: statistics.median(s for s, _ in by_arm[arm]) for arm in arms}
            for arm, median in medians.items():
                complete = f"{sum(ok for _, ok in by_arm[arm])}/{len(by_arm[arm])} complete"
                figures = f"{median * 1000:8.1f} ms {median / medians['omd']:6.1f}x"
                print(f"{size:5} files  {label:16} {arm:10} {figures}  {complete}", flush=True)


if __name__ == "__main__":
    main()
