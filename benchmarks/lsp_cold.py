"""How often a cold server renames the sample projects exactly. Needs `omd setup` first."""

import argparse
import os
import tempfile
from pathlib import Path
from string import Template

from omd_core import read_yaml
from omd_testing import Machine, ScriptedHost

SAMPLES = read_yaml(Path(__file__).parent.parent / "tests/lsp/samples.yml")


def files_of(sample, **renamed):
    names = {name: name for name in sample["renames"]} | renamed
    return {path: Template(text).substitute(names) for path, text in sample["files"].items()}


def call(session, tool, **arguments):
    result = session.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.text)
    return result.data


def renames_exactly(machine, sample, symbol):
    for path, text in files_of(sample).items():
        machine.write(path, text)
    with machine.app() as app:
        session = app.open_session(ScriptedHost(), machine.workspace)
        asked = {"action": "prepare_rename", "new_name": "fresh", **sample["renames"][symbol]}
        proposal = call(session, "semantic_refactor", **asked)["proposal"]
        call(session, "proposal_control", action="apply", proposal_id=proposal["id"])
    found = {path: (machine.workspace / path).read_text() for path in sample["files"]}
    return found == files_of(sample, **{symbol: "fresh"})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    npm = os.environ.get("OMD_NPM_DIR") or str(Path.home() / ".cache/oh-my-dsh/npm")
    for language in ("python", "typescript"):
        sample = SAMPLES[language]
        with tempfile.TemporaryDirectory() as folder:
            machine = Machine(Path(folder))
            machine.env["OMD_NPM_DIR"] = npm
            for symbol in sample["renames"]:
                exact = sum(renames_exactly(machine, sample, symbol) for _ in range(runs))
                print(f"{language:11} {symbol:6} {exact} of {runs} exact", flush=True)


if __name__ == "__main__":
    main()
