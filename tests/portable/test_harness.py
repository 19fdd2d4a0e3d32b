"""A portable installation under the real harness, with a scripted model."""

import os
import shlex

from omd_sandbox import backend
from omd_testing import script
from omd_testing.fixtures import missing

SKILL = {"scope": "user", "name": "greet", "description": "Greet.", "body": "Say hello."}
SOURCE = '''
import attrs
from omd_core import Call, Tool, hookimpl

@attrs.frozen
class Arguments:
    pass

def probe(arguments: Arguments, call: Call):
    """Answers."""
    return "ready"

@hookimpl
def omd_tools():
    yield Tool("probe", "Answers.", lambda: probe)
'''
PLUGIN = {"scope": "user", "name": "probe", "summary": "Answers.", "source": SOURCE}
PLUGIN |= {"intended_effects": {}, "examples": [{"expect": "ready"}]}


def bash(command):
    return "bash", {"command": command, "description": "Run a command"}


def state(user):
    files = (path for path in user.home.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.is_relative_to(user.home.cache)}


def test_update_and_rollback_keep_skills_trust_plugins_and_sessions(user, publisher, model):
    user.write(".dsh/skills/own/SKILL.md", "---\nname: own\ndescription: Own.\n---\nText.\n")
    user.run("trust", "add", "--yes")
    user.approve(
        user.call("plugin_forge", action="prepare_forge", **PLUGIN)["proposal"], "--always"
    )
    save = "skill_control", {"action": "prepare_save", "verified_by": "true", **SKILL}
    model.respond = script(bash("true"), save)
    user.headless()
    user.approve(model.requests[-1].results[1].json["proposal"])
    assert list(user.home.root.glob("sessions/**/*.jsonl*"))

    def usable():
        listed = user.run("capabilities", "--json").json
        return {row["name"]: row["status"] for row in listed if row["kind"] in ("skill", "plugin")}

    offered = usable()
    assert {"own", "greet", "probe"} <= offered.keys()
    with publisher.serving(publisher.new) as url:
        changes = {("update", "--from", url): ("1.10", "1.9"), ("rollback",): ("1.9", "1.10")}
        for words, versions in changes.items():
            before = state(user)
            user.run(*words)
            assert (user.versions(), state(user)) == (versions, before)
            assert usable() == offered
            assert "ready" in user.run("call", "probe", "{}").out

    model.respond = script(("skill", {"name": "greet"}))
    user.headless()
    assert "Say hello." in model.requests[-1].results[0].text


def test_an_agent_working_in_the_home_folder_cannot_change_the_installation(user, model):
    user.env["OMD_SANDBOX"] = "bubblewrap"
    if backend(user.env) is None:
        missing("bubblewrap does not work here")
    user.write(user.user / "notes/omd_core.py", "raise SystemExit('imported from the workspace')")
    user.env |= {"PYTHONPATH": str(user.user / "notes"), "PATH": os.defpath}
    root, link = shlex.quote(str(user.root)), shlex.quote(user.argv[0])
    tries = [
        f"touch {root}/planted {root}/current/node/bin/planted",
        f"mkdir {root}/plugins",
        f"rm {root}/active {link}",
        f"mv {root} {root}.moved",
        "touch notes/allowed",
    ]
    model.respond = script(bash("; ".join(tries)))

    user.run("headless", "Do the task.", cwd=user.user)

    assert (user.user / "notes/allowed").exists(), model.requests[-1].results[0].text
    assert not {"planted", "plugins"} & {path.name for path in user.root.iterdir()}
    assert user.versions() == ("1.9", None)
