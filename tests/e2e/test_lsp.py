"""Navigation and rename through the real harness, with a scripted model, and over MCP."""

import asyncio
import json

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client, types

from omd_testing import apply_proposal

REFERENCES = {"action": "references", "file_path": "a.py", "symbol": "total"}
RENAME = {"action": "prepare_rename", "file_path": "a.py", "symbol": "total", "new_name": "amount"}


@pytest.fixture
def user(machine):
    machine.write("a.py", 'def total():\n    return 1\n\n\n__all__ = ["total"]\n')
    return machine.write("b.py", "from a import total\n\nprint(total())\n")


def test_the_agent_navigates_is_offered_rename_and_the_user_approves_the_diff(machine, model, user):
    def include_the_doubt(request):
        [doubt] = request.results[-1].json["doubtful"]
        return "semantic_refactor", RENAME | {"include": [doubt["id"]]}

    lookup = "for name in ['total']:\n    getattr(a, name)\n"
    model.play(
        ("write", {"file_path": "c.py", "content": f"import a\n\na.total()\n{lookup}"}),
        ("lsp", REFERENCES),
        ("semantic_refactor", RENAME),
        include_the_doubt,
        apply_proposal,
    )

    run = machine.attended("headless", "Rename total.", answers="y")

    first, *_, last = model.requests
    assert "lsp" in first.tools and "semantic_refactor" not in first.tools
    assert "semantic_refactor" in model.requests[2].tools
    assert "c.py:3:3: a.total()" in last.results[1].json["locations"]
    assert '+__all__ = ["amount"]' in run.out and "+for name in ['amount']:" in run.out
    assert last.results[-1].json["result"]["new_diagnostics"] == 0
    assert user.read_text() == "from a import amount\n\nprint(amount())\n"


def test_a_read_only_harness_session_navigates_and_is_refused_a_rename(machine, model, user):
    machine.env["DSH_PERMISSION_MODE"] = "read-only"
    model.play(("lsp", REFERENCES), ("semantic_refactor", RENAME))

    machine.headless()

    found, refused = model.requests[-1].results
    assert len(found.json["locations"]) == 3
    assert refused.is_error and "read-only" in refused.text


def test_an_mcp_client_renames_after_its_user_has_seen_the_diff(machine, user):
    shown = []

    async def ask(context, params):
        shown.append(params.message)
        return types.ElicitResult(action="accept", content={"approve": True})

    async def rename():
        program, *words = [*machine.argv, "mcp", "serve"]
        omd = StdioServerParameters(command=program, args=words, env=machine.env, cwd=user.parent)
        async with (
            stdio_client(omd) as streams,
            ClientSession(*streams, elicitation_callback=ask) as client,
        ):
            await client.initialize()
            prepared = await client.call_tool("semantic_refactor", RENAME)
            id = json.loads(prepared.content[0].text)["proposal"]["id"]
            await client.call_tool("proposal_control", {"action": "apply", "proposal_id": id})

    asyncio.run(rename())

    assert "+print(amount())" in shown[0]
    assert user.read_text() == "from a import amount\n\nprint(amount())\n"
