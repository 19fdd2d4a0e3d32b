"""Search quality, the relevance floor and speed, beside the original's search and FastMCP's.

    python benchmarks/search.py --original DIR --fastmcp PYTHON [PART...]

DIR is the unpacked npm package oh-my-dsh@0.1.7. PYTHON has requirements/bench/search.txt.
Every arm gets the same tools, of which the original reads no parameters. Ours is called
as the model calls it.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

import search_sets

from omd_console.terminal import TerminalHost
from omd_contracts.capabilities import Capability, CapabilitySource
from omd_core import App, ToolFinished, hookimpl
from omd_discovery._lessons import PastQueries
from omd_discovery._model import ModelFiles
from omd_discovery._setup import set_up
from omd_testing import Machine, ScriptedModel

HERE = Path(__file__).parent
DATA = HERE.parent.parent / "shared/data/retrieval"
QUERIES = json.loads((HERE / "search_queries.json").read_text())
cleanup = ExitStack()


def load(name):
    return json.loads((DATA / f"{name}.json").read_text())


def new_machine(model=None):
    return Machine(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), model)


class Ours:
    """A fresh home each time, but for the vectors. Only ``every_package`` lists more tools."""

    def __init__(self, tools, model="english", every_package=False):
        self.entries = [
            Capability(
                *(t["id"], "tool", t["name"], t["description"], "active", "set"),
                tool=t["id"],
                schema=t.get("input_schema"),
            )
            for t in tools
        ]
        machine = new_machine()
        names = [] if every_package else [plugin.name for plugin in machine.app().plugins]
        folder = ModelFiles.wanted(App()).folder
        machine.configure(
            plugins={name: False for name in names if name not in ("core", "discovery")},
            discovery={"model": model, "model_folder": str(folder)},
        )
        vectors = folder.parent.parent / "benchmark-vectors"
        vectors.mkdir(exist_ok=True)
        machine.home.cache.symlink_to(vectors)
        app = cleanup.enter_context(machine.app(benchmark=self))
        self.session = app.open_session(TerminalHost(), machine.workspace)

    @hookimpl
    def omd_capabilities(self):
        yield CapabilitySource("benchmark", lambda: self.entries, stamp=len(self.entries))

    def search(self, query, limit=5):
        started = time.perf_counter()
        result = self.session.call_tool("capability_search", {"query": query, "limit": limit})
        milliseconds = (time.perf_counter() - started) * 1000
        assert not result.is_error, result.text
        return [hit["ref"] for hit in result.data["hits"]], milliseconds


class Peer:
    def __init__(self, argv, tools):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = cleanup.enter_context(subprocess.Popen(argv, **pipes))
        self.ask(tools=tools)

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def search(self, query):
        return self.ask(query=query)


def arms(args, tools):
    found = {"omd": Ours(tools), "omd, no model": Ours(tools, "none")}
    if args.original:
        found["original"] = Peer(["node", HERE / "search_original.mjs", args.original], tools)
    if args.fastmcp:
        found["FastMCP"] = Peer([args.fastmcp, HERE / "search_fastmcp.py"], tools)
    return found


def score(label, arm, queries):
    results = [(arm.search(query["text"])[0], set(query["relevant"])) for query in queries]
    first, five = (100 * mean(bool(ok & set(hits[:k])) for hits, ok in results) for k in (1, 5))
    empty = 100 * mean(not hits for hits, _ in results)
    print(f"{label:58} hit@1 {first:5.1f}  hit@5 {five:5.1f}  no hit {empty:5.1f}", flush=True)


def quality(args):
    sets = {name: load(name) for name in ("metatool", "mcpproxy", "livemcp_tasks")}
    sets |= {"BFCL": search_sets.bfcl(args.bfcl)} if args.bfcl else {}
    sets |= {"Seal-Tools": search_sets.seal(args.seal)} if args.seal else {}
    for name, data in sets.items():
        for label, arm in arms(args, data["tools"]).items():
            score(f"{name}: {label}", arm, data["queries"])


def learning(args):
    data, usage = load("metatool"), load("metatool_usage")["usage"]
    arm = Ours(data["tools"])
    for ref, queries in usage.items():
        for query in queries:
            arm.session.app.shared(PastQueries).add(ref, query)
    score("metatool: all ten past uses stored", arm, data["queries"])

    arm = Ours(data["tools"])
    for turn in range(10):
        for ref, queries in usage.items():
            if turn < len(queries) and ref in arm.search(queries[turn], limit=12)[0]:
                arm.session.emit(ToolFinished(name=ref, is_error=False))
    score("metatool: past uses replayed, learnt only if a hit", arm, data["queries"])

    arm, used = Ours(data["tools"]), list(usage)[::2]
    unused = [query for query in data["queries"] if not set(query["relevant"]) & set(used)]
    score("metatool: half of the tools, before any use", arm, unused)
    for ref in used:
        for query in usage[ref]:
            arm.session.app.shared(PastQueries).add(ref, query)
    score("metatool: that half, after ten uses of each other tool", arm, unused)


def first_request(*argv):
    """What the real harness first sends to a scripted model."""
    model = cleanup.enter_context(ScriptedModel())
    machine = new_machine(model)
    options = {"env": machine.env, "cwd": machine.workspace, "stdin": subprocess.DEVNULL}
    subprocess.run([*argv, "Do the task."], capture_output=True, check=True, **options)
    return model.requests[0]


def plain_request():
    return first_request(Path(sys.executable).with_name("dsh"), "--profile", "headless")


def floor(args):
    data = load("mcpproxy")
    harness = [
        {"id": tool["name"], "name": tool["name"], "description": tool["description"]}
        for tool in plain_request().body["tools"]
    ]
    groups = {
        "missing": QUERIES["missing"],
        "missing, wordy": QUERIES["missing_wordy"],
        "mcpproxy's answerable": [query["text"] for query in data["queries"]],
        "development missing": QUERIES["development"]["missing"],
        "development answerable": QUERIES["development"]["answerable"],
    }
    for label, arm in arms(args, harness + data["tools"]).items():
        empty = (
            f"{group} {sum(not arm.search(query)[0] for query in queries)}/{len(queries)}"
            for group, queries in groups.items()
        )
        print(f"no hit, {label}: {'; '.join(empty)}", flush=True)


def large_catalog(size):
    """The public catalog, repeated under numbered names, and one last entry to look for."""
    public = load("mcpzero_catalog")["tools"]
    tools = []
    for at in range(size - 1):
        copy, position = divmod(at, len(public))
        name = public[position]["name"] + (f"_{copy}" if copy else "")
        tools.append({**public[position], "id": str(at), "name": name})
    return [*tools, {"id": "last", "name": "tune_harp", "description": "Tune a concert harp."}]


def speed(args):
    queries = [query["text"] for query in load("mcpproxy")["queries"]]
    small, large = large_catalog(3000), large_catalog(30000)
    timed = {f"3,000: {label}": arm for label, arm in arms(args, small).items()}
    timed["3,000: omd, every package"] = Ours(small, every_package=True)
    timed["30,000: omd"] = Ours(large)
    first = {label: arm.search("warm up")[1] for label, arm in timed.items()}
    times = {label: [] for label in timed}
    for start in range(0, len(queries), 12):
        for label, arm in timed.items():
            times[label] += [arm.search(query)[1] for query in queries[start : start + 12]]
    for label, arm in timed.items():
        found = arm.search("adjust the pitch of a string instrument, a harp")[0][:1] == ["last"]
        print(
            f"{label:28} median {median(times[label]):7.2f} ms  first {first[label]:7.0f} ms  "
            f"last entry found: {found}"
        )


def prompt(args):
    plain, ours = plain_request(), first_request(sys.executable, "-m", "omd_core", "headless")
    for label, request in (("plain dsh", plain), ("omd", ours)):
        read = {key: request.body.get(key) for key in ("system", "messages", "tools")}
        size = len(json.dumps(read, ensure_ascii=False, separators=(",", ":")).encode())
        print(f"{label}: {request.size:,} bytes, of which the model reads {size:,}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, learning, floor, speed, prompt)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--original")
    parser.add_argument("--fastmcp")
    parser.add_argument("--bfcl", help="a clone of ShishirPatil/gorilla")
    parser.add_argument("--seal", help="a clone of fairyshine/Seal-Tools")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"Skipped: the labelled sets are not in {DATA}.")
    set_up(App())
    for part in arguments.parts or parts:
        with cleanup:
            parts[part](arguments)
