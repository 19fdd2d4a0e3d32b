import json
import subprocess

import pytest

from omd_core import Definition, Workspace

PLUGIN = """
from omd_core import Definition, hookimpl

@hookimpl
def omd_definitions(workspace):
    for path in sorted(workspace.root.glob("*.job")):
        yield Definition("command", path.name, files={path.name: path.read_bytes()}, sticky=True)
"""


@pytest.fixture(autouse=True)
def _jobs(machine):
    machine.install("jobs", PLUGIN)
    machine.write("a.job", "one\n")


def in_force(app, folder):
    present = [
        Definition("command", path.name, files={path.name: path.read_bytes()}, sticky=True)
        for path in folder.glob("*.job")
    ]
    active = app.trust.in_force(Workspace.at(folder), "command", present)
    return [content for definition in active for content in definition.files.values()]


def test_trust_shows_what_it_covers_and_needs_a_yes(machine, app):
    refused = machine.run("trust", "add", check=False)

    assert refused.code == 1
    assert "+one" in refused.err
    assert in_force(app, machine.workspace) == []
    machine.run("trust", "add", "--yes")
    assert in_force(app, machine.workspace) == [b"one\n"]
    machine.run("trust", "remove")
    assert in_force(app, machine.workspace) == []


def test_an_approved_revision_stays_in_force_until_its_change_or_removal_is_reviewed(machine, app):
    machine.run("trust", "add", "--yes")

    job = machine.write("a.job", "two\n")
    assert in_force(app, machine.workspace) == [b"one\n"]
    assert "-one" in machine.run("trust", "add", "--yes").err
    job.unlink()
    assert in_force(app, machine.workspace) == [b"two\n"]
    machine.run("trust", "add", "--yes")
    assert in_force(app, machine.workspace) == []


def test_trust_holds_in_a_worktree_but_not_in_a_folder_that_claims_to_be_one(machine, app):
    tree, impostor = machine.folder / "tree", machine.folder / "impostor"
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    for words in (["add", "."], ["commit", "-qm", "x"], ["worktree", "add", "-q", tree]):
        subprocess.run([*git, *words], cwd=machine.workspace, check=True)
    for name in (".git", "a.job"):
        machine.write(impostor / name, (tree / name).read_bytes())

    machine.run("trust", "add", "--yes")

    assert in_force(app, tree) == [b"one\n"]
    assert in_force(app, impostor) == []


def test_roots_that_the_original_trusted_are_adopted_once(machine, app):
    config = json.dumps({"presets": [], "trustedWorkspaces": [str(machine.workspace)]})
    machine.write(machine.home.original_config, config)

    assert machine.run("trust", "--json").json == [{"root": str(machine.workspace), "waiting": 0}]
    machine.write("b.job", "later\n")
    assert machine.run("trust", "--json").json[0]["waiting"] == 1
    machine.run("trust", "remove")
    assert machine.run("trust", "--json").json == []
    assert machine.home.original_config.read_text() == config


@pytest.mark.parametrize("content", [b"run this\0\0\0", b"#!/bin/sh\nrun this\n\xff\0\0"])
def test_nul_bytes_do_not_hide_a_text_from_the_review(machine, content):
    machine.write("a.job", content)

    assert "+run this" in machine.run("trust", "add", check=False).err


def test_a_malformed_or_unreadable_omd_json_is_named_and_trusts_nothing(machine, app):
    path = machine.home.original_config
    machine.write(path, json.dumps({"trustedWorkspaces": str(machine.workspace)}))
    assert app.start() == [f"{path}: trustedWorkspaces: expected a list, found str"]

    path.unlink()
    path.mkdir()
    assert str(path) in app.start()[0]
    assert app.trust.repositories() == []


def test_the_agent_cannot_read_files_through_a_trust_review(machine):
    machine.write("a.job", "private\n")
    assert "private" in machine.run("trust", "add", "--yes").err

    shown = machine.call("proposal_control", action="show", proposal_id="proposal-1")

    assert shown["proposal"]["kind"] == "trust"
    assert "private" not in json.dumps(shown)
    undo = machine.run("proposals", "undo", "proposal-1", "--yes", check=False)
    assert "omd trust remove" in undo.err
