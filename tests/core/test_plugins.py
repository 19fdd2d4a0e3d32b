import ast
import importlib
import subprocess
import sys
from inspect import signature
from pathlib import Path

import attrs
import pytest

import omd_core
from omd_console.hooks import omd_checks
from omd_console.terminal import TerminalHost

WORKING = """
import attrs
from omd_core import Tool, hookimpl

@attrs.frozen
class Arguments:
    n: int

def double(arguments: Arguments, call):
    return {"twice": arguments.n * 2}

@hookimpl
def omd_tools():
    yield Tool("double", "Doubles.", lambda: double)
"""
HOOK = "from omd_core import hookimpl\n@hookimpl\n"


@pytest.mark.parametrize(
    ("source", "needs", "cause"),
    [
        ("import no_such_module", "", "no_such_module"),
        ("raise SystemExit(3)", "", "SystemExit"),
        (HOOK + "def omd_toolz(): pass", "", "omd_toolz, which is not a hook"),
        (HOOK + "def omd_tools(colour): pass", "", "colour"),
        ("", "omd_core>=99", "needs omd-core>=99"),
    ],
)
def test_a_broken_plugin_is_named_and_does_not_hide_a_working_one(machine, source, needs, cause):
    machine.install("working", WORKING)
    machine.install("faulty", source, needs=needs)

    run = machine.run("call", "double", '{"n": 4}')

    assert run.json == {"twice": 8}
    assert "faulty" in run.err
    assert cause in run.err


def test_a_broken_guard_refuses_calls_until_it_is_disabled(machine):
    machine.install("working", WORKING)
    machine.install("warden", "import no_such_module", guards=True)

    refused = machine.run("call", "double", '{"n": 1}', check=False)
    doctor = machine.run("doctor", check=False)
    machine.run("plugins", "disable", "warden")

    assert (refused.code, doctor.code) == (1, 1)
    assert "guard plugin warden is broken" in refused.json["error"]
    assert "omd plugins disable warden" in doctor.out
    assert machine.call("double", n=1) == {"twice": 2}


def test_disabling_a_plugin_does_not_import_it(machine):
    marker = machine.folder / "imported"
    machine.install("fatal", f"import os; open({str(marker)!r}, 'w'); os._exit(9)")

    machine.run("plugins", "disable", "fatal")
    listed = {row["name"]: row["status"] for row in machine.run("plugins", "--json").json}

    assert listed["fatal"] == "disabled"
    assert not marker.exists()


def test_a_guard_that_raises_refuses_the_call(machine, host):
    class Plugin:
        @omd_core.hookimpl
        def omd_guards(self):
            yield omd_core.Guard("shaky", lambda: lambda session, request: 1 / 0)

    with machine.app(shaky=Plugin()) as app:
        session = app.open_session(host, machine.workspace)
        result = session.call_tool("proposal_control", {"action": "list"})

    assert result.is_error
    assert "shaky" in result.text


def test_a_name_claimed_twice_names_both_plugins(machine):
    machine.install("first", WORKING)
    machine.install("second", WORKING)

    assert "first and second both claim 'double'" in machine.run("doctor", check=False).out


def test_a_command_appears_as_soon_as_its_plugin_is_installed(machine):
    assert "greet" not in machine.run("--help").out
    source = (
        "def omd_cli():\n from omd_core import CliCommand\n yield CliCommand('greet', 'Hi', dict)"
    )
    machine.install("greeter", HOOK + source)

    assert "greet" in machine.run("--help").out


def test_every_lazy_target_of_every_installed_plugin_exists(session):
    given = {"session": session, "workspace": session.workspace, "name": "none"}

    hooks = [h for h in session.app.hookspecs() if set(signature(h).parameters) <= {"app", *given}]
    records = [record for hook in hooks for record in session.app.collect(hook, **given)]
    loaders = [r.load for r in records if "load" in attrs.fields_dict(type(r))]

    assert len(loaders) > 10
    assert all(load() is not None for load in loaders)


def test_loading_the_plugins_imports_nothing_heavy(machine):
    script = "import sys, omd_core; omd_core.App(); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], env=machine.env, capture_output=True)

    heavy = {"numpy", "httpx", "mcp", "onnxruntime", "asyncio", "lxml", "cattrs", "rich"}
    assert "pluggy" in done.stdout.decode().split()
    assert heavy.isdisjoint(done.stdout.decode().split())


def test_every_public_name_resolves():
    stub = ast.parse(Path(omd_core.__file__).with_suffix(".pyi").read_text())
    for line in stub.body:
        module = importlib.import_module(f"omd_core.{line.module}")
        for alias in line.names:
            assert getattr(omd_core, alias.name) is getattr(module, alias.name)
    typed = {line.names[0].name for line in stub.body}
    homes = {name: getattr(omd_core, name) for name in set(omd_core.__all__) - typed}
    assert not [name for name, value in homes.items() if value.__module__.startswith("omd_core")]


@pytest.mark.parametrize("words", [["nonsense"], ["call", "x", "{"], ["proposals", "approve"]])
def test_a_usage_error_exits_2_without_a_traceback(machine, words):
    run = machine.run(*words, check=False)

    assert run.code == 2
    assert "Traceback" not in run.err


def test_a_switch_takes_any_spelling_of_a_plugin_and_a_wrong_one_is_named(machine):
    machine.configure(plugins={"omd-edit": False, "SkillForge": False, "eidt": False})

    rows = machine.run("plugins", "--json", "list").json
    with machine.app() as app:
        session = app.open_session(TerminalHost(), machine.workspace)
        findings = list(app.named(omd_checks)["settings"].load()(session))

    assert [row["name"] for row in rows if row["status"] == "disabled"] == ["edit", "skillforge"]
    assert [finding.text for finding in findings] == ["plugins.eidt switches no installed plugin"]


def test_a_deleted_current_folder_is_named(machine):
    script = 'mkdir gone && cd gone && rmdir ../gone && exec "$@" log'
    argv = ["sh", "-c", script, "sh", *machine.argv]

    done = subprocess.run(argv, cwd=machine.folder, env=machine.env, capture_output=True, text=True)

    assert done.returncode == 1
    assert done.stderr == "omd: The current folder no longer exists. Change to another.\n"


def test_the_cache_of_entry_points_follows_what_is_installed(machine):
    def status():
        return next(row for row in machine.run("plugins", "--json").json if row["name"] == "acme")

    machine.install("acme", "")
    assert status()["status"] == "loaded"
    assert "acme" in (machine.home.cache / "entry-points.json").read_text()
    machine.install("acme", "", needs="OMD_core>=99")
    assert "needs omd-core>=99" in status()["problem"]
