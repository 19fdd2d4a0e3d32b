"""The harness's own tools, commands and skills, for the discovery hook."""

from collections.abc import Iterator

from omd_contracts.capabilities import Capability
from omd_contracts.commands import commands_of
from omd_contracts.harness import BUILT_IN_TOOLS
from omd_core import Session

from ._host import HarnessHost, state_of
from ._surface import by_harness_name


def built_in(session: Session) -> Iterator[Capability]:
    own_tools = {tool.name for tool in session.tools.all()}
    for name, summary in BUILT_IN_TOOLS.items():
        if name not in own_tools:
            yield _tool(name, summary, "harness-only")


def live(session: Session) -> Iterator[Capability]:
    host = session.host
    assert isinstance(host, HarnessHost)
    described, withheld = host.describe(session), host.request(session, "withheld")
    own_tools = {tool.name for tool in session.tools.all()}
    own_commands = by_harness_name(commands_of(session), commands=True)
    for entry in described.tools:
        if entry.name not in own_tools:
            status = "on-demand" if entry.name in withheld else "active"
            yield _tool(entry.name, entry.description, status)
    for entry in described.commands:
        if (name := entry.name) not in own_commands:
            call = {"command": f"/{name}"}
            ref = f"command:{name}"
            yield Capability(ref, "command", name, entry.description, "active", "dsh", call)
    for entry in described.skills:
        if (name := entry.name) not in state_of(session).skills:
            load = {"tool": "skill", "arguments": {"name": name}}
            ref = f"skill:{name}"
            yield Capability(ref, "skill", name, entry.description, "active", "dsh", load)


def _tool(name: str, summary: str, status: str) -> Capability:
    call = {"tool": name, "arguments": {}}
    return Capability(f"tool:{name}", "tool", name, summary, status, "dsh", call, tool=name)
