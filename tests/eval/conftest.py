"""A stand-in for the harness, so that scheduling and scoring are tested without booting one."""

import json

import pytest

from omd_contracts.evaluation import Asset, HarnessState, Transcript
from omd_core import Decider, Service, can_switch_off, digest, hookimpl, installed_points
from omd_eval._planning import make_plan
from omd_eval._plans import Request
from omd_eval._proposal import propose_run
from omd_eval._runs import carry_out

OPTIONAL = {point.name for point in installed_points("omd.plugins") if can_switch_off(point)}


class Lab:
    """``agent(prompt, workspace, has_skill)`` plays each trial, and may return its transcript."""

    def __init__(self, machine):
        self.machine, self.calls, self.config = machine, [], "[]"
        self.agent = self.solves_with_the_skill
        self.assets = [self.asset("key", "42")]

    @staticmethod
    def asset(name, text, **more):
        fields = {"kind": "skill", "installer": "operator:is_"} | more
        ref = f"{fields['kind']}:{name}"
        return Asset(ref, name=name, digest=digest(text), files={"a": text.encode()}, **fields)

    @staticmethod
    def solves_with_the_skill(prompt, workspace, has_skill):
        if has_skill:
            (workspace / "answer").touch()

    def task(self, name="one", *, suite="suite", **keys):
        task = {"prompt": name, "assertions": [{"file_present": "answer"}], **keys}
        return self.machine.write(f"{suite}/{name}/task.yml", json.dumps(task))

    def plan(self, mode="ablate", **given):
        defaults = {"suite": "suite", "target": "key", "concurrency": 1}
        return make_plan(self.session, Request(mode, **(defaults | given)))

    def run(self, mode="ablate", **given):
        plan = self.plan(mode, **given)
        proposal = propose_run(self.session, plan, background=False)
        self.session.app.shared(Decider).approve(proposal, via="a test")
        return carry_out(self.session.app, plan)

    def freeze(self):
        return HarnessState("1.0", "test/model", {"cordis.patch.yml": self.config}, {})

    def start(self, environ, folder, hide, read):
        self.started_with = (folder / "user/.dsh/cordis.patch.yml").read_text()
        return Runtime(self, (folder / "user/.dsh/installed").exists())

    @hookimpl
    def omd_services(self):
        yield Service("trials", lambda: self.create)

    def create(self, app):
        return self

    @hookimpl
    def omd_assets(self):
        return self.assets


class Runtime:
    alive = True

    def __init__(self, lab, has_skill):
        self.lab, self.has_skill = lab, has_skill

    def run(self, prompt, workspace, **limits):
        self.lab.calls.append((prompt, self.has_skill))
        load = {"tool": "skill", "arguments": {"name": "key"}, "text": "", "is_error": False}
        plain = Transcript(steps=1, tokens=100, entries=[load] * self.has_skill)
        return self.lab.agent(prompt, workspace, self.has_skill) or plain

    def close(self):
        pass


@pytest.fixture(autouse=True)
def plain_pytest(machine):
    """A task's pytest is this installation's, whose plugins take a second to load."""
    machine.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


@pytest.fixture
def lab(machine, host, monkeypatch):
    def install(home, assets, folder):
        if any(asset.name == "key" for asset in assets):
            (home.home.root / "installed").touch()
        return []

    monkeypatch.setattr("omd_eval._arms._install", install)
    monkeypatch.setattr("omd_eval._dispatch._PAUSE_SECONDS", 0)
    # Every trial's home loads the plugins anew, so those that play no part are off.
    machine.configure(plugins=dict.fromkeys(OPTIONAL - {"eval"}, False))
    made = Lab(machine)
    with machine.app(lab=made) as app:
        made.session = app.open_session(host, machine.workspace)
        yield made
