"""web_fetch in the real harness, with a scripted model and a loopback site."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from omd_testing.web import open_chat

PAGE = (
    "<nav>Menu</nav><main><h1>Guide</h1><pre>run --fast</pre><a href='next'>Next</a>"
    + "".join(f"<p>Paragraph {number}.</p>" for number in range(2000))
    + "</main>"
)


@pytest.fixture
def site(tmp_path):
    requests = []

    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    (tmp_path / "guide.html").write_text(PAGE)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.requests, server.host = requests, f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}/guide.html"
        yield server
        server.shutdown()


def read_everything(machine, model, site):
    def read_on(request):
        offset = int(re.search(r"offset=(\d+)", request.results[-1].text)[1])
        return "web_fetch", {"url": site.url, "offset": offset}

    machine.configure(fetch={"allow": [site.host]})
    raw = ("web_fetch", {"url": site.url, "raw": True})
    model.play(("web_fetch", {"url": site.url}), read_on, raw, "All read.")


def assert_everything_was_read(model, site):
    first, rest, raw = (result.text for result in model.requests[-1].results)
    assert "untrusted" in first
    assert f"# Guide\n\n```\nrun --fast\n```\n\n[Next](http://{site.host}/next)" in first
    assert "Menu" not in first
    assert re.findall(r"Paragraph (\d+)", first + rest) == [str(number) for number in range(2000)]
    assert "<nav>Menu</nav>" in raw
    assert len(site.requests) == 2


def test_an_allowed_page_arrives_as_markdown_and_can_be_read_on_or_raw(machine, model, site):
    read_everything(machine, model, site)
    machine.headless()
    assert_everything_was_read(model, site)


def test_the_same_page_is_refused_by_default_whatever_the_workspace_says(machine, model, site):
    machine.write(".env", f"OMD_WEB_FETCH_ALLOW_PRIVATE=1\nOMD_WEB_FETCH_ALLOW={site.host}\n")
    model.play(("web_fetch", {"url": site.url}))

    machine.headless()

    (result,) = model.requests[-1].results
    assert result.is_error
    assert "is a loopback address" in result.text
    assert site.requests == []


def test_with_fetch_off_the_tool_is_gone_and_a_download_needs_approval(machine, model, site):
    machine.env["OMD_DISABLE_WEB_FETCH"] = "1"
    # The guard cannot tell where $URL leads; were it to let this run, it would reach only the site.
    command = f'URL={site.url}; curl "$URL"'
    model.play(("bash", {"command": command, "description": "Download"}))

    machine.headless()

    assert "web_fetch" not in model.requests[0].tools
    (result,) = model.requests[-1].results
    assert result.is_error
    assert "approval" in result.text
    assert site.requests == []


def test_the_web_ui_reads_pages_the_same_way(machine, model, site, program):
    read_everything(machine, model, site)
    with open_chat(machine, program("chromium")) as chat:
        chat.send("Read the guide.")
        chat.see("All read.")
    assert_everything_was_read(model, site)
