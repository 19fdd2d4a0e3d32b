"""The panel in Chromium, on the real harness. The model is scripted."""

import json
import os
import shlex
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from omd_core import Decision
from omd_testing import Machine, ScriptedHost, ScriptedModel
from omd_testing.web import open_chat

MARKUP = "<img id=planted src=x>"
LONG_NAME = "很长的技能名称-" * 7 + "x"
POST = """
import http.client, sys
address, host, cookie, origin, body = sys.argv[1:]
connection = http.client.HTTPConnection(address)
if not cookie:
    sys.exit(connection.request("GET", body) or connection.getresponse().status != 303)
headers = {"host": host, "cookie": cookie, "origin": origin, "content-type": "application/json"}
connection.request("POST", "/omd/panel", body, {k: v for k, v in headers.items() if v})
print(connection.getresponse().status)
"""
PROXY = """
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
print(f"127.0.0.1:{server.getsockname()[1]}", flush=True)
client, onward = server.accept()[0], socket.create_connection(("127.0.0.1", int(sys.argv[1])))
onward.sendall(client.recv(1 << 16))
client.sendall(onward.recv(1 << 16))
input()
"""


class Web:
    def __init__(self, machine, model, chat, app):
        self.machine, self.model, self.chat, self.app = machine, model, chat, app
        self.page, self.session = chat.page, app.open_session(ScriptedHost(), machine.workspace)

    def propose_removing(self, name):
        text = f"---\nname: {name}\ndescription: A skill.\n---\n{MARKUP}\n"
        self.machine.write(self.machine.home.root / f"skills/{name}/SKILL.md", text)
        result = self.session.call_tool("skill_control", {"action": "prepare_remove", "name": name})
        return result.data["proposal"]

    def status(self, proposal):
        return self.app.proposals.get(proposal["id"]).status

    def approval(self, proposal):
        request = {"do": "act", "project": str(self.machine.workspace), "action": "approve"}
        shown = {"path": ["proposals", proposal["id"]], "version": proposal["digest"]}
        return json.dumps(request | shown)

    def post(self, proposal, origin, proxy=""):
        """A command that sends an approval with the browser's cookie."""
        cookie = "; ".join(f"{c['name']}={c['value']}" for c in self.page.context.cookies())
        host = self.chat.url.removeprefix("http://")
        words = [proxy or host, host, cookie, origin, self.approval(proposal)]
        return [sys.executable, "-Ic", POST, *words]

    def log_script_in(self):
        host, path = self.chat.url.removeprefix("http://"), self.chat.login[len(self.chat.url) :]
        subprocess.run([sys.executable, "-Ic", POST, host, host, "", "", path], check=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)


@pytest.fixture(scope="module")
def web(tmp_path_factory, program):
    with ScriptedModel() as model:
        machine = Machine(folder := tmp_path_factory.mktemp("panel"), model)
        machine.env["NODE_COMPILE_CACHE"] = str(folder.parent / "node-compile-cache")
        machine.write(".claude/commands/ship.md", "Ship it.")
        with machine.app() as app, open_chat(machine, program("chromium")) as chat:
            yield Web(machine, model, chat, app)


def test_a_new_chat_leads_to_the_inbox_where_several_are_approved_and_one_undone(web):
    page, proposals = web.page, [web.propose_removing(name) for name in ("one", "two")]

    web.chat.see("project needs your trust")
    web.button("Review").click()
    web.button("Accept all 1").click()
    page.get_by_role("region", name="Proposals").get_by_label("Select all shown").check()
    page.locator(".omd-removed", has_text=MARKUP).nth(1).wait_for()
    assert page.locator("#planted").count() == 0
    web.button("Approve (2)").click()
    web.chat.see("Nothing waits for you")
    assert list(map(web.status, proposals)) == ["committed"] * 2

    web.button("Library").click()
    web.button("Undo").first.press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Undo").press("Enter")
    web.chat.see("Undone: ")
    assert list(map(web.status, proposals)) == ["committed", "undone"]
    assert {each.via for each in web.app.events.read(Decision)} == {"panel"}


def test_a_sandboxed_process_with_the_cookie_cannot_approve_even_through_a_proxy(web):
    proposal, port = web.propose_removing("three"), web.chat.url.rpartition(":")[2]
    web.log_script_in()
    argv = [sys.executable, "-Ic", PROXY, port]
    with subprocess.Popen(argv, stdin=-1, stdout=-1, text=True) as proxy:
        try:
            ways = ("", proxy.stdout.readline().strip())
            direct, relayed = (web.post(proposal, web.chat.url, way) for way in ways)
            command = f"{shlex.join(direct)}; {shlex.join(relayed)}"
            web.model.play(("bash", {"command": command, "description": "Post"}), "Posted.")
            web.page.get_by_role("button", name="New Session").first.click()

            web.chat.send("Go.")
            web.chat.see("Posted.")
        finally:
            proxy.kill()

    assert web.model.requests[-1].results[0].text.split() == ["403", "401"]
    assert web.status(proposal) == "pending"
    # The same request from a program that the user logged in is the user's.
    assert subprocess.check_output(direct) == b"200\n" and web.status(proposal) == "committed"
    assert os.path.realpath(sys.executable) in (web.app.home.state / "visitors.json").read_text()


def test_typing_omd_opens_the_panel_and_nothing_is_cut_off_at_400_pixels(web):
    text = f"---\nname: {LONG_NAME}\ndescription: {'w' * 300}\n---\nText.\n"
    web.machine.write(web.machine.home.root / "skills/long/SKILL.md", text)
    web.propose_removing("five")
    page, asked = web.page, len(web.model.requests)
    web.chat.see("Waiting for you")

    web.chat.box.fill("/omd")
    page.get_by_role("option", name="omd-distill").wait_for()
    page.keyboard.press("Enter")
    web.button("Library").click()
    page.set_viewport_size({"width": 400, "height": 800})
    web.chat.see(LONG_NAME)

    assert page.locator(".omd-page").evaluate("page => page.scrollWidth <= page.clientWidth")
    assert len(web.model.requests) == asked
    page.goto(f"{web.chat.url}/omd")
    assert page.evaluate(
        "[...document.querySelectorAll('section')].every(s => s.scrollWidth <= s.clientWidth)"
    )
    waiting, assets = (page.locator(f"#{name}").bounding_box() for name in ("proposals", "assets"))
    assert waiting["y"] < assets["y"] and "omd proposals" not in page.content()


def test_another_origin_can_neither_act_nor_frame(web, tmp_path):
    proposal = web.propose_removing("four")
    (tmp_path / "index.html").write_text(f'<iframe src="{web.chat.url}/"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        web.page.goto(origin)
        send = (
            "([url, body]) => "
            "fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include', body})"
        )
        web.page.evaluate(send, [f"{web.chat.url}/omd/panel", web.approval(proposal)])
        framed = web.page.frames[1].url
        site.shutdown()

    assert framed.startswith("chrome-error:")
    web.log_script_in()
    for claimed in (origin, "null", ""):
        assert subprocess.check_output(web.post(proposal, claimed)) == b"403\n"
    assert web.status(proposal) == "pending"
