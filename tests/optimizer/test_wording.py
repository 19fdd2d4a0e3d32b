"""No message sends a person in the browser to a terminal for what the browser can do."""

import ast
import re
from pathlib import Path

import pytest

from omd_console.hooks import omd_cli
from omd_contracts.wording import for_the_chat, for_the_panel
from omd_testing import Machine

PACKAGES = Path(__file__).parents[2] / "packages"
# Their words reach only a terminal, an MCP client or the settings reference.
NEVER_IN_THE_BROWSER = re.compile(
    r"omd-(demo|portable|testing)/|/(_cli|_commands|_models|_install|template)/|/wording.py"
    r"|/(_?cli|_root|_actions|_adding|_terminal|_reports|_settings|_preset_cli)\.py|mcp/_host.py"
)
NOT_OFFERED_IN_THE_BROWSER = r"call`|memory |shell use|bundle use|model|eval (check|snapshot)`"
# These are chosen by host, or name the browser's way first.
BOTH_WAYS = r"^omd (next|lessons)$|in the chat, or omd "


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("wording")).app() as app:
        yield app


def strings_in(path):
    """Every string but the docstrings, with an id in the place of each formatted value."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(
                p.value if isinstance(p, ast.Constant) else "proposal-1" for p in node.values
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_every_terminal_command_in_a_message_has_a_form_for_the_browser(app):
    """If this fails, add the command to ``omd_contracts.wording``."""
    command = rf"(?<![\w/-])omd (?!{NOT_OFFERED_IN_THE_BROWSER})({'|'.join(app.named(omd_cli))})\b"
    named = [
        (path.name, text)
        for path in PACKAGES.glob("*/src/**/*.py")
        if not NEVER_IN_THE_BROWSER.search(str(path)) and "omd " in path.read_text("utf-8")
        for text in strings_in(path)
        if re.search(command, text) and not re.search(BOTH_WAYS, text)
    ]

    assert len(named) > 20
    shown = [(name, for_the_chat(app, text), for_the_panel(text)) for name, text in named]
    assert [each for each in shown if re.search(command, " ".join(each))] == []


@pytest.mark.parametrize(
    ("message", "chat", "panel"),
    [
        (
            "See: omd proposals approve proposal-3",
            "See: /omd-proposals proposal-3",
            "See: OMD > Inbox",
        ),
        ("Use `omd trust add`.", "Use `/omd-trust`.", "Use OMD > Inbox."),
        ("See `omd eval show run-1`.", "See `/omd-eval show run-1`.", "See OMD > Experiments."),
        ("omd improve --show", "/omd-improve show", "OMD > Experiments"),
        ("Or run: omd mcp allow docs", "Or run: /omd-mcp activate docs", "Or use OMD > Library"),
        ("See `omd next`.", "See `/omd-opt`.", "See OMD > Next."),
        ("Run `omd trust detach`.", "Use OMD > Health.", "Use OMD > Health."),
        ("bin/omd eval run", "bin/omd eval run", "bin/omd eval run"),
    ],
)
def test_a_message_names_the_nearest_way(app, message, chat, panel):
    assert (for_the_chat(app, message), for_the_panel(message)) == (chat, panel)


def test_without_the_panel_what_the_chat_cannot_do_keeps_its_terminal_form(machine):
    machine.configure(plugins={"panel": False})
    with machine.app() as app:
        assert for_the_chat(app, "See `omd doctor`.") == "See `omd doctor`."
