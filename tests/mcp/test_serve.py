"""The official SDK's client against `omd mcp serve`."""

import asyncio
import json

import pytest
from mcp import Client, MCPError, StdioServerParameters, types

SKILL = {"action": "prepare_save", "scope": "user", "description": "Ship it", "body": "Run make."}
PLUGIN = """
from omd_core import Guard, Tool, Verdict, hookimpl

@hookimpl
def omd_guards():
    def judge(session, request):
        return Verdict("ask", "It says so.") if request.arguments.get("text") == "ask" else None
    yield Guard("careful", lambda: judge)

def shout(arguments, call):
    print("not part of the protocol", flush=True)
    return arguments["text"].upper()

@hookimpl
def omd_tools():
    yield Tool("shout", "Shout.", lambda: shout, schema={"type": "object"})
    yield Tool("broken", "Cannot load.", lambda: 1 / 0)
"""
each_revision = pytest.mark.parametrize("mode", ["auto", "legacy"])


def connect(machine, mode, **options):
    command, *args = [*machine.argv, "mcp", "serve"]
    server = StdioServerParameters(
        command=command, args=args, env=machine.env, cwd=machine.workspace
    )
    return Client(server, mode=mode, **options)


async def propose_and_apply(client, tool, arguments):
    proposal = (await client.call_tool(tool, arguments)).structured_content["proposal"]
    applied = await client.call_tool(
        "proposal_control", {"action": "apply", "proposal_id": proposal["id"]}
    )
    assert "omd proposals" not in applied.content[0].text
    return applied.structured_content["proposal"]


@each_revision
def test_only_a_clear_yes_to_the_elicitation_saves_a_skill(machine, mode):
    replies = {
        "declined": ("decline", None),
        "dismissed": ("cancel", None),
        "empty": ("accept", {}),
        "saved": ("accept", {"approve": True}),
    }
    shown = []

    async def person(context, params):
        shown.append(params.message)
        action, content = list(replies.values())[len(shown) - 1]
        return types.ElicitResult(action=action, content=content)

    async def flow():
        async with connect(machine, mode, elicitation_callback=person) as client:
            assert (client.protocol_version >= "2026") == (mode == "auto")
            outcomes = [
                (await propose_and_apply(client, "skill_control", {**SKILL, "name": name}))[
                    "status"
                ]
                for name in replies
            ]
            return outcomes, await client.call_tool("skill", {"name": "saved"})

    outcomes, loaded = asyncio.run(flow())

    assert outcomes == ["rejected", "pending", "pending", "committed"]
    assert "Run make." in shown[-1]
    assert "Run make." in loaded.content[0].text
    assert [path.name for path in (machine.home.root / "skills").iterdir()] == ["saved"]


@each_revision
def test_without_elicitation_only_a_person_at_a_terminal_approves(probe, machine, mode):
    async def flow():
        async with connect(machine, mode) as client:
            skill = await propose_and_apply(client, "skill_control", {**SKILL, "name": "ship"})
            by_script = ("proposals", "approve", skill["id"], "--digest", skill["digest"])
            assert machine.run(*by_script, check=False).code == 1
            assert machine.attended("proposals", "approve", skill["id"]).code == 0
            activate = {"action": "prepare_activate", "server_name": "probe"}
            server = await propose_and_apply(client, "mcp_control", activate)
            machine.attended("proposals", "approve", server["id"])
            echo = await client.call_tool("mcp__probe__echo", {"text": "hi"})
            return echo, await client.call_tool("skill", {"name": "ship"})

    echo, loaded = asyncio.run(flow())

    assert echo.content[0].text == "hi"
    assert "Run make." in loaded.content[0].text


@each_revision
def test_a_strangers_tool_and_a_lazy_server_are_reachable(probe, machine, mode, eventually):
    machine.install("stranger", PLUGIN)
    asked = []

    async def flow():
        changed = asyncio.Event()

        async def on_message(message):
            if isinstance(message, types.ToolListChangedNotification):
                changed.set()

        async def person(context, params):
            asked.append(params.message)
            return types.ElicitResult(action="accept", content={"approve": True})

        options = {"elicitation_callback": person, "message_handler": on_message, "cache": None}
        async with connect(machine, mode, **options) as client:

            async def names():
                return {tool.name for tool in (await client.list_tools()).tools}

            assert {"shout", "omd_call", "mcp_control"} <= await names()
            assert (await client.call_tool("shout", {"text": "hi"})).content[0].text == "HI"
            activate = {"action": "prepare_activate", "server_name": "probe"}
            if mode == "legacy":
                await propose_and_apply(client, "mcp_control", activate)
                await changed.wait()
            else:
                async with client.listen(tools_list_changed=True) as changes:
                    await propose_and_apply(client, "mcp_control", activate)
                    await anext(changes)
                with pytest.raises(MCPError, match="expired"):
                    await client.call_tool("shout", {}, request_state="invented")
            assert "mcp__probe__echo" in await names()
            through = {"tool": "mcp__probe__echo", "arguments": {"text": "hi"}}
            assert (await client.call_tool("omd_call", through)).content[0].text == "hi"
            described = await client.call_tool("omd_call", {**through, "describe": True})
            assert described.structured_content["description"] == "Repeat a message"
            guarded = await client.call_tool("mcp__probe__echo", {"text": "ask"})
            assert (guarded.content[0].text, "It says so." in asked[-1]) == ("ask", True)
            assert (await client.call_tool("mcp__probe__fail", {})).is_error
            with pytest.raises(MCPError):
                await client.call_tool("mcp__probe__hang", {}, read_timeout_seconds=0.3)
            await asyncio.to_thread(eventually, (probe.folder / "cancelled").exists)

    asyncio.run(flow())

    eventually(lambda: not probe.processes)


def test_lines_that_are_not_messages_get_errors_and_the_end_of_input_ends_it(machine):
    done = machine.run("mcp", "serve", stdin='not json\n\n{"id": 7, "method": 1}\n')

    replies = [json.loads(line) for line in done.out.splitlines()]

    assert [(each["id"], each["error"]["code"]) for each in replies] == [
        (None, -32700),
        (7, -32600),
    ]
