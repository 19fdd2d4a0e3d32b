"""omd works in the project and on the model that the user chose.

The real harness and Chromium; the model is scripted.
"""

import json

import pytest

from omd_testing import ScriptedModel
from omd_testing.web import open_chat


def bash(command):
    return "bash", {"command": command, "description": "Run a command"}


@pytest.mark.timeout(900)
def test_omd_opens_the_project_it_was_started_in(each_backend, machine, model, program):
    first, second, stored = machine.workspace, machine.folder / "second", None
    second.mkdir()

    for number, machine.workspace in enumerate((first, second, first)):
        model.play(bash("pwd"), f"Finished {number}.")
        with open_chat(machine, program("chromium"), storage=stored) as chat:
            chat.send("Where are you?")
            chat.see(f"Finished {number}.")
            stored = chat.page.evaluate("({...localStorage})")

        assert model.requests[-1].results[0].text.strip() == str(machine.workspace)


def test_a_headless_run_uses_the_model_chosen_in_the_web_ui(each_backend, machine, model):
    machine.run("setup", "profiles")
    with ScriptedModel() as chosen:
        provider = {"api": "anthropic-messages", "baseURL": chosen.url, "apiKeyEnv": "OWN_API_KEY"}
        provider["models"] = [{"id": "mine", "contextWindow": 64000, "maxTokens": 4096}]
        rows = [
            {"id": "llm-pi-ai", "config": {"providers": {"own": provider}}},
            {"id": "agent-default-model", "config": {"provider": "own", "model": "mine"}},
        ]
        # Where the web UI's model picker saves.
        machine.write(machine.home.root / "profiles/omd/cordis.patch.yml", json.dumps(rows))
        machine.env["OWN_API_KEY"] = "own-key"

        machine.headless()

    assert [request.body["model"] for request in chosen.requests] == ["mine"]
    assert model.requests == model.plain_requests == []
