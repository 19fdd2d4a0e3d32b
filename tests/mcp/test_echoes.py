"""What an MCP client's model reads of a proposal that it has made."""

import pytest

from omd_contracts.echoes import without_echoes
from omd_core import Call, Tool, ToolResult
from omd_mcp._gateway import GATEWAY, call_tool

GIVEN = {"text": "Always fire the kiln twice before glazing any of the pots."}
DATA = {"proposal": {"id": "p", "title": f"Add: {GIVEN['text']}", "effects": [], "warnings": []}}


@pytest.mark.parametrize(
    ("name", "arguments"), [("add", GIVEN), (GATEWAY, {"tool": "add", "arguments": GIVEN})]
)
def test_the_text_leaves_out_what_was_sent(app, host, machine, name, arguments):
    session = app.open_session(host, machine.workspace)
    session.tools.add(Tool("add", "Add.", lambda: lambda *_: DATA, schema={"type": "object"}))

    result = call_tool(name, arguments, Call(session))

    assert "Add: <your text>" in result.text and result.data == DATA


def test_text_that_a_guard_replaced_stays(app, host, machine):
    session = app.open_session(host, machine.workspace)

    assert without_echoes(session, GIVEN, ToolResult("Withheld.", DATA)).text == "Withheld."
