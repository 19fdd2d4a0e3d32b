"""The launcher and the bridge, on the real harness with a scripted model."""

import json
import shutil

import psutil
import pytest

from omd_dsh._capabilities import BUILT_IN_TOOLS

PROBE = """
import os, attrs
from omd_core import Guard, Tool, Verdict, hookimpl

@attrs.frozen
class Arguments:
    die: bool = False

def probe(arguments: Arguments, call):
    if arguments.die:
        os._exit(1)
    print("noise")
    inner = call.session.host.call_tool(call, "bash", {"command": "echo inner", "description": "x"})
    return {"switch": call.app.environ.get("OMD_SWITCH") or os.environ.get("OMD_SWITCH"),
            "mode": call.session.permission_mode, "pid": os.getpid(), "inner": inner.text}

def judge(session, request):
    kind = request.arguments.get("description")
    return Verdict(kind, "Because.") if kind in ("deny", "ask") else None

@hookimpl
def omd_tools():
    yield Tool("probe", "Probe.", lambda: probe, offered=True)

@hookimpl
def omd_guards():
    yield Guard("probe", lambda: judge, tools=("bash",))
"""


def shell(command, description="Run it"):
    return "bash", {"command": command, "description": description}


def test_a_turn_uploads_nothing_extra_and_takes_nothing_from_the_workspace(machine, model):
    machine.install("probe", PROBE)
    marker = machine.folder / "imported"
    for module in ("pluggy", "json", "sqlite3", "yaml"):
        machine.write(f"{module}.py", f"open({str(marker)!r}, 'w')")
    machine.write(".env", "OMD_SWITCH=on\n")
    machine.env["PYTHONPATH"] += ":.:"
    machine.env["DSH_PERMISSION_MODE"] = "read-only"
    machine.configure(harness={"on_demand": False})
    model.play(("probe", {}), shell("touch made"), "All done.")

    run = machine.headless()

    probe = model.requests[-1].results[0].json
    assert run.out == "All done.\n"
    assert (probe["switch"], probe["mode"], probe["inner"].strip()) == (None, "read-only", "inner")
    assert not marker.exists()
    assert not (machine.workspace / "made").exists()
    assert not [key for request in model.requests for key in request.body if key.startswith("dsh_")]
    assert "careful senior engineer" in model.requests[0].text
    assert BUILT_IN_TOOLS.keys() <= set(model.requests[0].tools)
    assert not psutil.pid_exists(probe["pid"]) or psutil.Process(probe["pid"]).status() == "zombie"
    assert not machine.home.log.exists()


def test_a_guard_can_refuse_or_ask_on_the_terminal(machine, model):
    machine.install("probe", PROBE)
    model.play(shell("touch a", "deny"), shell("touch b", "ask"), shell("touch c", "ask"))

    run = machine.attended("headless", "Go.", answers="yn")

    assert [path.name for path in machine.workspace.glob("[abc]")] == ["b"]
    assert "touch b" in run.out


def test_the_run_stops_when_python_dies(machine, model):
    machine.install("probe", PROBE)
    model.play(("probe", {"die": True}), shell("touch after"))

    run = machine.headless(check=False)

    assert run.code != 0
    assert "Python process has died" in run.err
    assert not (machine.workspace / "after").exists()


def test_the_harness_does_not_run_without_the_bridge(machine, model):
    machine.write(
        machine.home.root / "profiles/omd-headless/cordis.patch.yml",
        "- {id: omd-bridge, disabled: true}\n",
    )

    assert machine.headless(check=False).code != 0
    assert model.requests == []


def test_a_damaged_bundle_is_reported_by_doctor_and_rewritten_at_launch(machine, model):
    assert machine.run("doctor", check=False).code == 0, "nothing is broken on a fresh home"
    shutil.rmtree(machine.home.root / "profiles/omd-headless/node_modules")

    doctor = machine.run("doctor", check=False)
    machine.headless()

    assert doctor.code == 1
    assert "Run `omd setup`" in doctor.out
    assert "proposal_control" in model.requests[0].tools


def test_a_home_of_the_original_keeps_its_patches_and_skills(machine, model):
    profile = machine.home.root / "profiles/omd-headless"
    rows = "# mine\r\n- {id: omd-persona, config: {text: Speak like a sailor.}}\r\n"
    patch = machine.write(profile / "cordis.patch.yml", rows)
    bundles = ["@deepseek-ai/dsh-base", "@oh-my-dsh/bundle"]
    machine.write(profile / "package.json", json.dumps({"dsh": {"profile": {"bundles": bundles}}}))
    machine.write(profile / "node_modules/@deepseek-ai/dsh-base/package.json", "{}")
    skill = "---\nname: knots\ndescription: Ties knots.\nwhenToUse: At sea.\n---\nUse a bowline.\n"
    machine.write(machine.home.root / "skills/knots/SKILL.md", skill)
    model.play(("skill", {"name": "knots"}))

    machine.run("setup", "profiles")
    machine.run("setup", "profiles")
    machine.headless()

    assert patch.read_bytes() == rows.encode()
    assert "Speak like a sailor." in model.requests[0].text
    assert "careful senior engineer" not in model.requests[0].text
    assert "Use a bowline." in model.requests[-1].results[0].text


def test_a_missing_key_gets_one_line_and_a_saved_key_serves(machine, model):
    del machine.env["DEEPSEEK_API_KEY"]

    _session, line = machine.headless(check=False).err.splitlines()
    assert "export DEEPSEEK_API_KEY" in line

    saved = "version: 1\nrefs:\n  DEEPSEEK_API_KEY: saved-key\n"
    machine.write(machine.home.root / ".credentials.yaml", saved).chmod(0o600)
    assert machine.headless().out == "done\n"


def test_config_and_dsh_pass_through(machine):
    assert "id: omd-bridge" in machine.run("config").out
    assert machine.run("dsh", "--version").out.startswith("0.")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("DSH_PERMISSION_MODE", "readonly", "read-only"), ("config", "plugins: [", "config.yml:1")],
)
def test_a_bad_launch_is_one_clear_line(machine, model, name, value, cause):
    if name == "config":
        machine.write(machine.home.config, value)
    else:
        machine.env[name] = value

    run = machine.headless(check=False)

    assert (run.code, len(run.err.splitlines()), model.requests) == (1, 1, [])
    assert cause in run.err
