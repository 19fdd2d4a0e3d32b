"""The real eval and Skill Forge, with stand-ins for the harness's agent and for the reflector."""

import json

import pytest

from omd_contracts.completion import Completion
from omd_contracts.evaluation import HarnessState, Transcript
from omd_core import Decider, Service, can_switch_off, hookimpl, installed_points
from omd_improve._improving import carry_out
from omd_improve._planning import Wish, make_plan
from omd_improve._proposal import propose_run

SOLUTION = "return total // max(len(rows), 1)"

OPTIONAL = {point.name for point in installed_points("omd.plugins") if can_switch_off(point)}


class Workshop:
    """A task passes once the skill or AGENTS.md names every quirk. A trial shows only the next."""

    alive = True

    def __init__(self, machine):
        self.machine, self.quirks = machine, ["quirk-a"]
        self.prompts, self.questions, self.answers = [], [], []
        self.before_trial = lambda: None

    @hookimpl
    def omd_services(self):
        for name in ("trials", "completions"):
            yield Service(name, lambda: lambda app: self)

    def freeze(self):
        return HarnessState("1.0", "test/model", {}, {})

    def with_model(self, state, model):
        return HarnessState("1.0", f"test/{model}", {}, {})

    def start(self, environ, folder, hide, read):
        return Runtime(self, folder / "user/.dsh")

    def complete(self, session, question):
        self.questions.append(question)
        known = "\n".join(f"Mind {quirk}." for quirk in self.quirks if quirk in question.text)
        text = self.answers.pop(0) if self.answers else f"```\n{known}\n```"
        if isinstance(text, Exception):
            raise text
        return Completion(text, {"inputTokens": 7, "outputTokens": 3}, "test", "model")

    def tasks(self, count):
        for name in (f"task-{number}" for number in range(count)):
            task = {"prompt": name, "assertions": [{"file_present": "answer"}]}
            task["solution"] = {"answer": SOLUTION}
            self.machine.write(f"suite/{name}/task.yml", json.dumps(task))

    def plan(self, **given):
        return make_plan(self.session, Wish(**{"suite": "suite", "concurrency": 1} | given))

    def approve(self, proposal):
        return self.session.app.shared(Decider).approve(proposal, via="a test")

    def improve(self, **given):
        plan = self.plan(**given)
        self.approve(propose_run(self.session, plan, background=False))
        return carry_out(self.session, plan.id)


class Runtime:
    alive = True

    def __init__(self, workshop, home):
        self.workshop, self.home = workshop, home

    def run(self, prompt, workspace, **limits):
        self.workshop.before_trial()
        self.workshop.prompts.append(prompt)
        files = [*self.home.glob("skills/working-in-*/SKILL.md"), *workspace.glob("AGENTS.md")]
        told = "".join(file.read_text() for file in files)
        missing = [quirk for quirk in self.workshop.quirks if quirk not in told]
        if not missing:
            (workspace / "answer").touch()
        load = {"tool": "skill", "arguments": {"name": "working-in-project"}, "text": ""}
        entries = [load] * bool(files) + [{"text": f"Stuck at {quirk}"} for quirk in missing[:1]]
        return Transcript(steps=1, tokens=50 if "shortcut" in told else 100, entries=entries)

    def close(self):
        pass


@pytest.fixture
def workshop(machine, host):
    # Every trial's home loads the plugins anew, so those that play no part are off.
    machine.configure(plugins=dict.fromkeys(OPTIONAL - {"eval", "improve", "skillforge"}, False))
    made = Workshop(machine)
    made.tasks(6)
    with machine.app(workshop=made) as app:
        made.session = app.open_session(host, machine.workspace)
        yield made
