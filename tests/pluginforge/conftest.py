import textwrap

import pytest

from omd_core import Call

PROBE = '''
import ctypes, os, socket, subprocess, time
from pathlib import Path

import attrs

from omd_core import Call, Tool, hookimpl
from omd_core.contracts.fetch import FETCH

@attrs.frozen
class Arguments:
    x: str = ""

def probe(arguments: Arguments, call: Call):
    """Does one thing."""
    x = arguments.x
    if not x:
        return "ready"
BODY

@hookimpl
def omd_tools():
    yield Tool("probe", "Does one thing.", lambda: probe)
'''


class Agent:
    """Does in an in-process session what a model would."""

    def __init__(self, session):
        self.session = session

    @staticmethod
    def plugin(body="return x.upper()", **effects):
        """Arguments that forge the tool ``probe``, which runs ``body`` on its argument ``x``."""
        return {
            "action": "prepare_forge",
            "scope": "project",
            "name": "probe",
            "summary": "Does one thing.",
            "source": PROBE.replace("BODY", textwrap.indent(body, "    ")),
            "intended_effects": effects,
            "examples": [{"expect": "ready"}],
        }

    def attempt(self, tool="plugin_forge", /, **arguments):
        return self.session.call_tool(tool, arguments)

    def propose(self, tool="plugin_forge", /, **arguments):
        result = self.attempt(tool, **arguments)
        assert not result.is_error, result.text
        return self.session.app.proposals.get(result.data["proposal"]["id"])

    def apply(self, proposal):
        return self.session.app.proposals.apply(Call(self.session), proposal.id)

    def do(self, tool="plugin_forge", /, **arguments):
        done = self.apply(self.propose(tool, **arguments))
        assert done.status == "committed", done.error
        return done

    def forge(self, body="return x.upper()", **effects):
        return self.do(**self.plugin(body, **effects))

    def probe(self, x="x"):
        return self.session.call_tool("probe", {"x": str(x)})

    def has(self, tool="probe"):
        self.session.app.observers.drain()
        return tool in [offered.name for offered in self.session.tools.offered()]

    def later(self, folder=None):
        """Another session of the same user."""
        folder = folder or self.session.workspace.folder
        return Agent(self.session.app.open_session(self.session.host, folder))


@pytest.fixture
def agent(session):
    return Agent(session)


@pytest.fixture
def reopen(machine, host):
    """An agent in an app that sees the machine's environment and settings as they are now."""
    apps = []

    def open_agent(**plugins):
        apps.append(machine.app(**plugins))
        return Agent(apps[-1].open_session(host, machine.workspace))

    yield open_agent
    for app in apps:
        app.close()
