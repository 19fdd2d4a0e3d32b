"""``omd eval mine`` on a small history, with the real unittest and cargo."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from omd_contracts.evaluation import Transcript
from omd_core import OmdError, canonical_json, digest, hookimpl
from omd_eval._judge import failures, flaws
from omd_eval._mining._command import find_test_command
from omd_eval._mining._mine import mine
from omd_eval._mining._order import prepare_mining
from omd_eval._mining._prompt import write_prompt
from omd_eval._site import Site
from omd_eval._suites import find_tasks, freeze_suite, load_task
from omd_eval.hooks import TaskSource
from omd_testing import Machine, ScriptedModel


def commit(machine, message, files):
    for name, text in files.items():
        machine.write(name, text)
    who = ("-c", "user.name=t", "-c", "user.email=t@localhost")
    for words in (("add", "-A"), ("commit", "-qm", message), ("rev-parse", "HEAD")):
        git = ["git", *who, *words]
        output = subprocess.check_output(git, cwd=machine.workspace, env=machine.env, text=True)
    return output.strip()


def cases(**bodies):
    methods = "".join(f"    def test_{name}(self): {body}\n" for name, body in bodies.items())
    return f"import unittest, calc\nclass T(unittest.TestCase):\n{methods}"


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    """A history of every kind of commit, mined once into the repository."""
    with ScriptedModel() as model:
        machine = Machine(tmp_path_factory.mktemp("mined"), model)
        add, one = "self.assertEqual(calc.add(1, 2), 3)", "self.assertEqual(calc.ONE, 1)"
        code = "ONE = 1\ndef add(a, b):\n    return sum([a, b])\n"
        start = {"calc.py": "ONE = 1\ndef add(a, b): return 0\n", ".gitignore": "made.txt\n"}
        tests = {"tests/test_one.py": cases(one=one, broken="self.fail()")}
        commit(machine, "Start", start | tests)
        message = "Fix (#12)\n\nAs in return sum([a, b])\n\nSigned-off-by: A <a@localhost>"
        ids = {
            "fix": commit(machine, message, {"calc.py": code, "tests/test_add.py": cases(add=add)})
        }
        ids["docs"] = commit(machine, "Docs", {"README.md": "", "tests/notes.txt": ""})
        tidy = {"calc.py": f"{code}# tidy\n", "tests/test_add.py": cases(add=add, more=add)}
        ids["tidy"] = commit(machine, "Tidy", tidy)
        machine.write("made.txt", "generated")
        machine.refused = machine.run("eval", "mine", check=False)
        machine.result = machine.run("eval", "mine", "--into", "suite", "--yes", "--json").json
        machine.ids = ids
        yield machine


def test_a_commit_whose_tests_fail_before_and_pass_after_becomes_a_task(mined):
    [task] = mined.result["tasks"]
    spec = yaml.safe_load(Path(task["file"]).read_text())
    [tests] = [assertion["tests"] for assertion in spec["assertions"]]

    assert task["commit"] == spec["fix"] == mined.ids["fix"]
    assert tests["must_pass"] == ["test_add.T.test_add"]
    assert tests["keep_passing"] == ["test_one.T.test_one"]
    assert "test_add" in spec["prompt"] and "0 != 3" in spec["prompt"]
    assert not any(secret in spec["prompt"] for secret in ("sum(", "#12", "Signed-off"))
    assert mined.refused.code == 1 and "--yes" in mined.refused.err


def test_every_other_commit_has_its_reason(mined):
    reasons = {each["commit"]: each["reason"] for each in mined.result["skipped"]}
    assert "no test fails before" in reasons[mined.ids["tidy"]]
    assert "both code and tests" in reasons[mined.ids["docs"]]


def test_a_second_run_runs_nothing_and_asks_nothing(mined):
    again = mined.run("eval", "mine", "--json").json
    assert again["skipped"] == mined.result["skipped"]
    assert again["tasks"] == [task | {"new": False} for task in mined.result["tasks"]]


def test_the_suite_is_small_and_runs_unedited_on_a_teammates_clone(mined, app, machine):
    [file] = [path for path in (mined.workspace / "suite").rglob("*") if path.is_file()]
    assert str(mined.folder) not in file.read_text()
    clone = shutil.copytree(mined.workspace, machine.folder / "clone")
    task, site = load_task(app, next(clone.glob("suite/*/task.yml"))), Site(app, machine.home.state)

    assert task.lent == {"made.txt": clone / "made.txt"}
    assert flaws(app, task, site) == []

    site.prepare(task.recipe)
    machine.write(site.workspace / "calc.py", "ONE = 2\ndef add(a, b): return a + b")
    machine.write(site.workspace / "tests/test_one.py", cases(one="pass"))
    assert "test_one" in failures(app, task, site, Transcript())[0]


def test_a_task_is_the_same_one_after_its_commit_is_rebased_or_amended(app, machine):
    def identity(base, code, test):
        start = commit(machine, "Start", {"a.py": base, "test_a.py": base})
        fix = commit(machine, "Fix", {"a.py": f"{base}{code}\n", "test_a.py": f"{base}{test}\n"})
        keys = {"prompt": fix, "commit": start, "fix": fix, "assertions": [{"command": "false"}]}
        file = machine.write(".dsh/t/task.yml", yaml.dump(keys))
        return fix, freeze_suite(app, [file]).identities(app)["t"]

    first, known = identity("", "code", "test")

    assert known == digest(canonical_json(first)), "what the ledger holds about it stays valid"
    assert identity("rebased\n", "amended", "test")[1] == known
    assert identity("again\n", "amended", "reformatted")[1] == known
    assert identity("", "other code", "other test")[1] != known


def test_an_absolute_link_from_another_machine_means_this_clones_folder(app, machine):
    machine.write(".venv/pyvenv.cfg", "")
    text = "prompt: x\nlinks: {.venv: /home/ada/shop/.venv}\norigin: /home/ada/shop\n"
    file = machine.write("t/task.yml", f"{text}assertions: [file_absent: .venv/pyvenv.cfg]")
    assert flaws(app, load_task(app, file), Site(app, machine.home.state)) == []


def test_a_command_with_no_known_runner_is_judged_whole_and_must_repeat(session, machine):
    commit(machine, "Start", {"a.c": "1"})
    good = commit(machine, "Two", {"a.c": "2", "tests/run": "grep -q 2 a.c"})
    once = "test ! -e $XDG_CACHE_HOME/seen && grep -q 3 a.c && touch $XDG_CACHE_HOME/seen"
    flaky = commit(machine, "Three", {"a.c": "3", "tests/run": once})
    with pytest.raises(OmdError, match="--command"):
        prepare_mining(session)
    seen = []

    order = prepare_mining(session, command=". tests/run")
    result = mine(session.app, order, lambda now: seen.append((now.done, now.total)))

    assert [task.commit for task in result.tasks] == [good] and seen[-1] == (2, 2)
    assert result.skipped[0].commit == flaky and "fails after" in result.skipped[0].reason
    assert find_tasks(session, "history") == result.files


def test_rust_tests_inside_the_source_file_are_checks(machine, host, program):
    program("cargo")
    machine.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    case = "#[test] fn is_two() { assert_eq!(super::n(), 2); }"
    tests = f"\n#[cfg(test)]\nmod tests {{\n    {case}\n}}\n"
    manifest = '[package]\nname = "n"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    commit(machine, "Start", {"Cargo.toml": manifest, "src/lib.rs": "pub fn n() -> u8 { 1 }\n"})
    commit(machine, "Two", {"src/lib.rs": f"pub fn n() -> u8 {{ 2 }}\n{tests}"})
    with machine.app() as app:
        result = mine(app, prepare_mining(app.open_session(host, machine.workspace)))
        assert result.files, result.skipped[0].reason
        task, site = load_task(app, result.files[0]), Site(app, machine.home.state)

        def judge(code):
            machine.write(site.prepare(task.recipe) / "src/lib.rs", code)
            return failures(app, task, site, Transcript())

        assert task.spec.assertions[0]["tests"]["must_pass"] == ["n::tests::is_two"]
        assert judge("pub fn n() -> u8 { 1 + 1 }") == []
        assert judge("pub fn n() -> u8 { std::process::exit(0) }")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            {"tests/test_a.py": "def test_a(): pass", ".venv/pyvenv.cfg": ""},
            ".venv/bin/python -m pytest -q",
        ),
        ({"a_test.go": "", "go.mod": ""}, "go test ./..."),
        ({"tests/a.rs": "", "Cargo.toml": "[workspace]"}, "cargo test --offline --workspace"),
        (
            {
                "a.test.ts": "",
                "node_modules/.bin/vitest": "",
                "package.json": '{"scripts": {"test": "a && TZ=UTC vitest --watch -c v.ts"}}',
            },
            "TZ=UTC node_modules/.bin/vitest run -c v.ts",
        ),
        (
            {"a.test.js": "", "node_modules/.bin/jest": "", "package.json": "{"},
            "node_modules/.bin/jest",
        ),
    ],
)
def test_the_test_command_is_found(session, machine, files, command):
    commit(machine, "Start", {"code.x": "1"})
    commit(machine, "Change", {"code.x": "2", **files})
    assert prepare_mining(session).command == command


def test_a_history_with_nothing_to_mine_says_so(session, machine):
    with pytest.raises(OmdError, match="could not be read"):
        prepare_mining(session)
    commit(machine, "Start", {"a.py": ""})
    with pytest.raises(OmdError, match="both code and tests"):
        prepare_mining(session)
    with pytest.raises(OmdError, match="omd eval mine"):
        find_tasks(session, "history")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Cap it (#3)\n\n```diff\n+x = min(x, 3)\n```", "Cap it"),
        ("Fix quotes\r\n\r\nEscaping them in from_raw keeps them.", "Fix quotes"),
        ("Fix quotes by escaping them first", "Fix quotes"),
        ("Call `min(x,3)` in from_raw", "Call [...] in from_raw"),
        ("from_raw: add strip_quotes", "from_raw: add [...]"),
    ],
)
def test_a_prompt_holds_the_subject_without_the_remedy(message, shown):
    fix = ["x = min(x, 3)", "return strip_quotes(from_raw(x))"]
    prompt = write_prompt(message, fix, {}, [], "make", known="def from_raw(x):")
    assert prompt.startswith(f"{shown}\n\nChange")


def test_unittest_is_used_when_only_tox_has_pytest(machine):
    machine.write(".venv/pyvenv.cfg", "")
    machine.write("tox.ini", "deps = pytest")
    machine.write("test_a.py", "import unittest")
    root = machine.workspace
    assert find_test_command(root, root, ["test_a.py"], {}) == ".venv/bin/python -m unittest"


def test_a_plugin_can_be_a_source_of_tasks(machine, host):
    def tickets(session):
        return machine.write(machine.folder / "made/t1/task.yml", "").parent.parent

    class Plugin:
        @hookimpl
        def omd_task_sources(self):
            yield TaskSource("tickets", lambda: tickets)

    with machine.app(extra=Plugin()) as app:
        [file] = find_tasks(app.open_session(host, machine.workspace), "tickets", for_agent=True)
    assert file.parent.name == "t1"
