"""omd works in the project and on the model that the user chose.

The real harness and Chromium; the model is scripted.
"""

import pytest
import yaml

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


def test_a_headless_run_uses_the_model_chosen_in_the_web_ui(each_backend, machine, model, program):
    with ScriptedModel() as chosen:
        provider = {"api": "anthropic-messages", "baseURL": chosen.url, "apiKeyEnv": "OWN_API_KEY"}
        provider["models"] = [{"id": "mine", "contextWindow": 64000, "maxTokens": 4096}]
        rows = [
            {"id": "llm-pi-ai", "config": {"providers": {"own": provider}}},
            {"id": "ui-plugin-manager", "config": {"registryProbeEnabled": False}},
        ]
        saved = machine.home.root / "profiles/omd/cordis.patch.yml"
        machine.write(saved, yaml.safe_dump(rows))
        machine.env["OWN_API_KEY"] = "own-key"
        with open_chat(machine, program("chromium")) as chat:
            chat.page.get_by_role("button", name="Select model").click()
            chat.page.get_by_role("menuitem", name="Model").click()
            chat.page.get_by_role("menuitemradio", name="mine").click()
            while "agent-default-model" not in saved.read_text():
                chat.page.wait_for_timeout(50)

        machine.headless()

    assert [request.body["model"] for request in chosen.requests] == ["mine"]
    assert model.requests == model.plain_requests == []
