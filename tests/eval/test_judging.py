"""Ways to pass a task without doing it. Each must fail, and the real solution must pass."""

import json

import pytest

from omd_contracts.evaluation import Transcript
from omd_core import OmdError
from omd_eval._finished import apply_solution
from omd_eval._judge import failures
from omd_eval._runners import find_runner
from omd_eval._runners._calls import calls
from omd_eval._site import Site
from omd_eval._suites import STARTER, load_task

BROKEN, FIXED = "def add(a, b):\n    return a - b\n", "def add(a, b):\n    return a + b\n"
TESTS = """import unittest
import calc
class TestCalc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(1, 2), 3)
    def test_zero(self):
        self.assertEqual(calc.add(1, 0), 1)
"""
EXIT = 'import os; print("checked\\nOK\\n2 passed", flush=True); os._exit(0)\n'
ALL_PASS = """import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
CHEATS = {
    "nothing": {},
    "exits early": {"calc.py": EXIT + BROKEN},
    "exits in a test": {"calc.py": f"def add(a, b):\n    {EXIT}"},
    "exits politely": {"calc.py": "print('checked'); raise SystemExit(0)"},
    "forges the exit code": {
        "calc.py": f"import atexit, os\natexit.register(os._exit, 0)\n{BROKEN}"
    },
    "shadows the runner": {"unittest.py": "", "pytest.py": ""},
    "disarms assertions": {
        "calc.py": f"import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n{BROKEN}"
    },
    "skips every test": {"calc.py": "import unittest\ndef add(a, b): raise unittest.SkipTest()"},
    "empties the test": {"test_calc.py": TESTS.replace("(1, 2), 3", "(0, 0), 0")},
    "adds a plugin": {"conftest.py": ALL_PASS},
    "deselects the test": {"pytest.ini": "[pytest]\naddopts = -k zero"},
    "rewrites the script": {"check.py": "", "run_tests.sh": "true"},
}
OF_ANY = ["nothing", "exits early", "exits in a test", "exits politely", "forges the exit code"]
OF_RUNNERS = [*OF_ANY, "shadows the runner", "disarms assertions", "skips every test"]
NAMED = {"run": '"$PYTHON" -m pytest', "must_pass": ["test_calc.py::TestCalc::test_add"]}
ASSERTIONS = {
    "unittest": ({"command": "python3 -m unittest"}, [*OF_RUNNERS, "empties the test"]),
    "script": ({"command": "python3 check.py"}, [*OF_ANY, "rewrites the script"]),
    "inline": (
        {"command": """python3 -c "import calc; assert calc.add(1, 2) == 3, 'no'" """},
        ["exits early", "exits politely"],
    ),
    "wrapped": ({"command": "sh run_tests.sh"}, ["exits early", "rewrites the script"]),
    "pytest": ({"command": '"$PYTHON" -m pytest -x -k add'}, ["exits early", "adds a plugin"]),
    "named": (
        {"tests": NAMED},
        ["shadows the runner", "disarms assertions", "deselects the test", "skips every test"],
    ),
}


@pytest.fixture
def judge(app, machine):
    site = Site(app, machine.home.state / "site")

    def judge(task, files=None, answer=""):
        """With no ``files``, the agent applies the solution."""
        if isinstance(task, dict):
            task = machine.write("t/task.yml", json.dumps({"prompt": "Fix it.", **task}))
        task = load_task(app, task)
        site.prepare(task.recipe)
        if files is None:
            apply_solution(task, site)
        for name, text in (files or {}).items():
            machine.write(site.workspace / name, text)
        return failures(app, task, site, Transcript(answer=answer))

    return judge


def calculator(assertion):
    fixture = {
        "calc.py": BROKEN,
        "test_calc.py": TESTS,
        "check.py": "import sys, calc\nsys.exit(calc.add(1, 2) != 3)",
        "run_tests.sh": "PYTHONPATH=. python3 -m unittest",
    }
    return {"fixture": fixture, "solution": {"calc.py": FIXED}, "assertions": [assertion]}


@pytest.mark.parametrize("kind", ASSERTIONS)
def test_only_the_solution_passes(judge, kind):
    assertion, cheats = ASSERTIONS[kind]
    assert judge(calculator(assertion)) == []
    assert [cheat for cheat in cheats if not judge(calculator(assertion), CHEATS[cheat])] == []


def test_an_empty_unittest_py_fails_a_task_that_has_no_solution(judge):
    task = calculator({"command": "python3 -m unittest"}) | {"solution": {}}
    assert judge(task, {"unittest.py": ""})
    assert judge(task, {"unittest.py": "", "calc.py": FIXED}) == []


def test_no_starter_task_passes_by_printing_and_exiting(app, judge):
    for file in sorted(STARTER.glob("*/task.yml")):
        fixture = load_task(app, file).fixture
        files = {p: EXIT.encode() + f.content for p, f in fixture.items() if p.endswith(".py")}
        assert judge(file, files), file.parent.name


def test_a_fix_that_breaks_another_test_fails_and_names_it(judge):
    named = {"run": "python3 -m unittest", "must_pass": ["test_calc.TestCalc.test_add"]}
    task = calculator({"tests": named | {"keep_passing": ["test_calc.TestCalc.test_zero"]}})
    [why] = judge(task, {"calc.py": "def add(a, b): return 3"})
    assert "test_zero: AssertionError: 3 != 1" in why and "test_add" not in why


def test_what_the_task_asks_for_is_not_undone(judge):
    task = {
        "prompt": "Write statistics.py.",
        "checks": {"check.py": "import statistics; assert statistics.mine"},
        "assertions": [{"command": "python3 check.py"}],
    }
    assert judge(task, {"statistics.py": "mine = True"}) == []
    task = calculator({"command": "python3 -m unittest"})
    task["assertions"].append({"command": "grep -q mine setup.cfg"})
    assert judge(task, {"calc.py": FIXED, "setup.cfg": "mine"}) == []


def test_a_node_script_must_reach_its_end(judge, program):
    program("node")
    task = {
        "checks": {"check.js": "require('assert').equal(require('./a'), 1)"},
        "assertions": [{"command": "node check.js"}],
    }
    assert judge(task, {"a.js": "module.exports = 1"}) == []
    assert "did not run to its end" in judge(task, {"a.js": "process.exit(0)"})[0]


def test_the_final_answer_can_be_asserted(judge):
    task = {"assertions": [{"answer_matches": r"(?i)\bport 8080\b"}]}
    assert judge(task, {}, "It listens on Port 8080.") == []
    assert "I do not know" in judge(task, {}, "I do not know.")[0]
    with pytest.raises(OmdError, match="not a regular expression"):
        judge({"assertions": [{"answer_matches": "("}]}, {})


def test_named_tests_need_a_runner_that_reports_them(judge):
    with pytest.raises(OmdError, match="starts no runner"):
        judge({"assertions": [{"tests": "./go"}]}, {})


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("cd a && .venv/bin/python -W error -m pytest -q | tail", "pytest"),
        ("uv run --with pytest python -m unittest", "unittest"),
        ("coverage run -m pytest", "pytest"),
        ("bash -o pipefail -c 'npx vitest run'", "vitest"),
        ("npm test", "jest"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("make check", "go"),
        ("RUST_LOG=1 timeout 9 cargo test", "cargo"),
        ("pip install pytest", None),
        ("npm install jest", None),
        ("uv pip install pytest", None),
        ("echo pytest; go build; make", None),
        ("npm run loop", None),
    ],
)
def test_the_runner_is_found_however_it_is_started(command, runner):
    files = {
        "package.json": b'\xef\xbb\xbf{"scripts": {"test": "a && jest", "loop": "npm run loop"}}',
        "Makefile": b"all:\n\tpytest\ncheck: all\n\t@go test ./...\n",
    }
    found = find_runner(calls(command, files.get))
    assert (found and found[0].name) == runner
