"""Renames random symbols of real packages, and runs each package's own tests after each.

pip download --no-deps --no-binary cachetools,tomlkit cachetools==8.0.5 tomlkit==0.15.3
python benchmarks/lsp_sdists.py cachetools-8.0.5.tar.gz tomlkit-0.15.3.tar.gz

The libraries that a package's tests import must be installed.
"""

import argparse
import ast
import random
import subprocess
import sys
import tarfile
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from lsp_cold import call

from omd_core import Decider
from omd_testing import Machine, ScriptedHost


def symbols(root):
    """Every class, function and method of the package, special methods and tests aside."""
    name = root.name.rpartition("-")[0]
    folders = (root / name, root / name.removeprefix("py"), root / "src")
    package = next(folder for folder in folders if folder.is_dir())
    for path in sorted(package.rglob("*.py")):
        if "tests" in path.relative_to(package).parts:
            continue
        pending = list(ast.parse(path.read_bytes()).body)
        for node in pending:
            if isinstance(node, ast.ClassDef):
                pending += node.body
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.endswith("__"):
                yield {"file_path": str(path), "symbol": node.name, "line": node.lineno}


def tests_pass(machine, root):
    env = machine.env | {"PYTHONPATH": "src", "PYTHONDONTWRITEBYTECODE": "1"}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    argv = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider"]
    return subprocess.run(argv, cwd=root, env=env, capture_output=True).returncode == 0


def prepare(session, asked):
    """The scripted agent: the proposal, if it gets one, and how it went.

    It follows the tool's advice on each doubtful group, and sees neither code nor test results.
    Where the advice is to check, it cannot, and gives up.
    """
    chosen = {"include": [], "leave": []}
    while True:
        result = session.call_tool("semantic_refactor", asked | chosen)
        if result.is_error:
            return None, "refused", result.text
        if proposal := result.data.get("proposal"):
            how = "after a choice" if any(chosen.values()) else "at once"
            if any("stand in for each other" in each for each in proposal["warnings"]):
                how += " that took in other classes"
            return proposal, how, "\n".join(proposal["warnings"])
        for doubt in result.data["doubtful"]:
            if doubt["advice"] == "check":
                return None, "given up", result.text
            chosen[doubt["advice"]].append(doubt["id"])


def passes_with(machine, session, proposal):
    """Whether the tests pass after the rename, which is then undone."""
    call(session, "proposal_control", action="apply", proposal_id=proposal["id"])
    passed = tests_pass(machine, session.cwd)
    session.app.shared(Decider).undo(session.app.proposals.get(proposal["id"]), via="benchmark")
    return passed


def measure(archive, machine, args):
    with tarfile.open(archive) as tar:
        tar.extractall(machine.folder / "unpacked", filter="data")
    [root] = (machine.folder / "unpacked").iterdir()
    if not tests_pass(machine, root):
        sys.exit(f"The tests of {archive} fail before any rename.")
    # The server finds the libraries that the tests run with.
    machine.env["VIRTUAL_ENV"] = sys.prefix
    outcomes = Counter()
    with machine.app() as app:
        session = app.open_session(ScriptedHost(), root)
        for asked in random.Random(args.seed).sample(list(symbols(root)), args.symbols):
            asked |= {"action": "prepare_rename", "new_name": f"{asked['symbol']}_renamed"}
            proposal, outcome, said = prepare(session, asked)
            if proposal:
                passed = passes_with(machine, session, proposal)
                outcome = f"{'pass' if passed else 'FAIL'}, proposed {outcome}"
            outcomes[outcome] += 1
            print(f"  {asked['symbol']:32} {outcome}", flush=True)
            if not outcome.startswith("pass"):
                print(textwrap.indent(said[:1500], " " * 6))
    for outcome, times in sorted(outcomes.items()):
        print(f"{root.name}: {times:2} {outcome}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", nargs="+", help="source distributions")
    parser.add_argument("--symbols", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for archive in args.archives:
        with tempfile.TemporaryDirectory() as folder:
            measure(archive, Machine(Path(folder)), args)


if __name__ == "__main__":
    main()
