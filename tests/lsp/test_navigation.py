"""The ``lsp`` tool on the real language servers."""

import json
import subprocess
import sys

import psutil
import pytest

from omd_core import OmdError


def places(result):
    return [line.split(": ")[0] for line in next(iter(result.values()))]


def python_servers():
    return [child for child in psutil.Process().children(recursive=True) if child.name() == "ty"]


def test_each_action_answers_for_a_symbol_given_by_name(machine, sample, agent):
    sample("python")
    machine.write("bad.py", "from shop import total\ntotal([], nothing=1)\n")

    assert agent.lsp("definition", "shop/shapes.py", symbol="add") == {
        "locations": ["shop/core.py:1:5: def total(items, rate=1):"]
    }
    assert places(agent.lsp("references", "shop/core.py", symbol="Plot.total")) == [
        "shop/core.py:16:9",
        "shop/shapes.py:24:75",
    ]
    assert "shop/shapes.py:9:9" in places(
        agent.lsp("implementations", "shop/core.py", symbol="(*Shape)::area()")
    )
    assert "rate=1" in agent.lsp("hover", "bad.py", line=2, column=3)["hover"]
    assert "8:9: method Shape.area" in agent.lsp("document_symbols", "shop/core.py")["symbols"]
    assert places(agent.lsp("workspace_symbols", symbol="Square")) == ["shop/shapes.py:6:7"]
    assert places(agent.lsp("diagnostics", "bad.py")) == ["bad.py:2:11"]


def test_an_ambiguous_name_returns_the_candidates_and_a_line_settles_it(sample, agent):
    sample("python")

    with pytest.raises(OmdError, match=r"(?s)ambiguous.*:8:9.*Shape\.area.*:13:9.*Plot\.area"):
        agent.lsp("references", "shop/core.py", symbol="area")
    with pytest.raises(OmdError, match=r"(?s)not on line 2.*:8:9"):
        agent.lsp("references", "shop/core.py", symbol="area", line=2)
    with pytest.raises(OmdError, match=r"(?s)ambiguous.*:24:18.*:24:36.*:24:59"):
        agent.lsp("definition", "shop/shapes.py", symbol="area", line=24)

    found = agent.lsp("definition", "shop/core.py", symbol="area", line=17, column=1)
    assert places(found) == ["shop/core.py:13:9"]


def test_each_bundled_language_answers_a_real_request(with_npm, machine, agent):
    files = {
        "a.ts": ("export const count: number = 'x';", "diagnostics", "not assignable"),
        "b.js": ("function greet() {}", "document_symbols", "function greet"),
        "a.json": ('{"a": 1,, }', "diagnostics", "Property expected"),
        "tsconfig.json": ('// fine here\n{"files": []}', "diagnostics", '"diagnostics": []'),
        "a.html": ('<div id="top"><p>x</p></div>', "document_symbols", "div#top"),
        "a.css": ("a { colr: red }", "diagnostics", "Unknown property"),
        "a.scss": ("$gap: 1px; a { top: $gap }", "document_symbols", "$gap"),
        "a.less": ("@gap: 1px; a { top: @gap }", "document_symbols", "@gap"),
        "A.YML": ("a: 1\na: 2\n", "diagnostics", "keys must be unique"),
    }

    for path, (text, action, expected) in files.items():
        machine.write(path, text)
        assert expected in json.dumps(agent.lsp(action, path)), path

    machine.write("A.YML", "a: 1\n")
    assert agent.lsp("diagnostics", "A.YML") == {"diagnostics": []}
    assert places(agent.lsp("workspace_symbols", symbol="greet")) == ["b.js:1:10"]
    agent.rename("a.scss", "$gap", "$wide-gap")
    assert (machine.workspace / "a.scss").read_text() == "$wide-gap: 1px; a { top: $wide-gap }"


@pytest.mark.parametrize(
    ("end", "definition", "use"),
    [
        ("py", "def go(): ...\n", "from a import go\n"),
        ("ts", "export function go() {}\n", 'import { go } from "./a";\n'),
    ],
)
def test_a_warm_server_follows_edits_made_by_any_tool(
    with_npm, machine, agent, end, definition, use
):
    def lines():
        found = places(agent.lsp("references", f"a.{end}", symbol="go"))
        return [place.rpartition(":")[0].replace(f".{end}", "") for place in found]

    machine.write(f"a.{end}", definition)
    assert lines() == ["a:1"]
    user = machine.write(f"b.{end}", use)
    assert lines() == ["a:1", "b:1"]
    user.write_text(f"\n{use}")
    machine.write(f"a.{end}", f"\n\n{definition}")
    assert lines() == ["a:3", "b:2"]
    user.unlink()
    assert lines() == ["a:3"]


def test_imports_come_from_the_projects_own_environment(machine, agent):
    venv = machine.workspace / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    machine.write("a.py", "import attrs\nfrom library import helper\n")
    assert places(agent.lsp("diagnostics", "a.py")) == ["a.py:1:8", "a.py:2:6"]

    machine.write(next(venv.glob("lib/*/site-packages")) / "library.py", "def helper(): ...\n")

    assert places(agent.lsp("diagnostics", "a.py")) == ["a.py:1:8"]
    with pytest.raises(OmdError, match="installed library"):
        agent.propose("a.py", "helper")


def test_a_server_stays_warm_restarts_after_a_crash_and_stops_when_idle(machine, start):
    machine.write("a.py", "x = 1\n")
    agent = start(idle_seconds=1.5)
    assert python_servers() == []

    answer = agent.lsp("hover", "a.py", symbol="x")
    [first] = python_servers()
    assert agent.lsp("hover", "a.py", symbol="x") == answer
    assert python_servers() == [first]

    first.kill()
    assert agent.lsp("hover", "a.py", symbol="x") == answer
    [second] = python_servers()
    assert psutil.wait_procs([second], timeout=30) == ([second], [])


def test_long_answers_are_capped_and_say_how_much_is_left_out(machine, agent):
    machine.write("a.py", "x = 1\n" + "print(x)\n" * 149)

    found = agent.lsp("references", "a.py", symbol="x")

    assert (len(found["locations"]), found["omitted"]) == (100, 50)


def test_ignored_folders_are_skipped_unless_they_are_packages(machine, agent):
    machine.write(".gitignore", "\ufeffbuild/\r\n# output\r\n")
    machine.write("a.py", "def old(): ...\n")
    output = machine.write("build/b.py", "from a import old\n")
    package = machine.write("tool/build/__init__.py", "from a import old\n")

    agent.rename("a.py", "old")

    assert "old" in output.read_text() and "fresh" in package.read_text()


def test_the_first_request_pays_little_for_lsp(machine):
    code = (
        "import json, sys; from omd_core import App, hooks\n"
        "print(len(json.dumps(App().named(hooks.omd_tools)['lsp'].definition())))\n"
        "print(*sorted(m for m in sys.modules if m.startswith(('omd_lsp.', 'pathspec'))))"
    )

    out = subprocess.check_output([sys.executable, "-c", code], env=machine.env, text=True)

    size, *modules = out.split()
    assert int(size) <= 900
    assert modules == ["omd_lsp._lsp_arguments", "omd_lsp._lsp_tool", "omd_lsp._plugin"]


def test_a_file_that_an_imported_rule_denies_is_kept_from_the_server(machine, start):
    machine.write("a.py", "from private import KEY\ndef total(): ...\n")
    machine.write("private.py", "from a import total\nKEY = 'tell nobody'\ntotal()\n")
    agent = start()
    assert "tell nobody" in str(agent.lsp("hover", "a.py", symbol="KEY"))

    machine.write(".claude/settings.json", '{"permissions": {"deny": ["Read(./private.py)"]}}')
    agent = type(agent)(agent.session.app.open_session(agent.session.host, machine.workspace))

    assert "tell nobody" not in str(agent.lsp("hover", "a.py", symbol="KEY"))
    assert len(agent.lsp("references", "a.py", symbol="total")["locations"]) == 1
    proposal = agent.propose("a.py", "total")
    assert "a rule denies reading were not searched" in proposal["effects"][-1]
    assert "private.py" not in agent.review(proposal).replace("from private", "")
