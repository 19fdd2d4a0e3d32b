"""Real sandboxes, against files and loopback servers that the tests make."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from omd_core import Answer, Call
from omd_sandbox import backend
from omd_testing.fixtures import missing


@pytest.fixture(params=["bubblewrap", "landlock"])
def confined(request, machine, reopen):
    if backend({"OMD_SANDBOX": request.param}) is None:
        missing(f"{request.param} does not work here")
    machine.env |= {
        "OMD_SANDBOX": request.param,
        "OMD_WEB_FETCH_ALLOW_PRIVATE": "1",
        "COLOUR": "green",
        "SHOP_TOKEN": "tell-nobody-this",
    }
    return reopen()


@pytest.fixture
def site():
    visits = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            self.send_response(302 if self.path == "/away" else 200)
            self.send_header("location", f"http://localhost:{self.server.server_port}/other")
            self.send_header("content-type", "text/plain")
            self.end_headers()
            self.wfile.write(b"hello")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_port, visits
        server.shutdown()


def refused(result, declaration):
    return result.is_error and f"intended_effects.{declaration}" in result.text


def test_it_reads_only_what_it_declared_and_sees_later_saves(confined, machine):
    shown, secret = machine.write("shown.txt", "one"), machine.write("secret.txt", "private")
    confined.forge("return Path(x).read_text()", read=["shown.txt"])

    assert confined.probe("shown.txt").text == "one"
    assert refused(confined.probe(secret), "read")

    machine.write("draft", "two").replace(shown)
    assert confined.probe("shown.txt").text == "two"


def test_it_writes_only_what_it_declared_and_nothing_when_read_only(confined, machine, monkeypatch):
    kept = machine.write("data/kept.txt", "kept")
    confined.forge("return Path(x).write_text('new')", read=["data"], write=["out/"])

    assert not confined.probe("out/a.txt").is_error
    assert (machine.workspace / "out/a.txt").read_text() == "new"
    for path in (kept, machine.workspace / "b.txt", machine.folder / "c.txt"):
        assert refused(confined.probe(path), "write")
    assert kept.read_text() == "kept" and not (machine.folder / "c.txt").exists()

    monkeypatch.setattr(confined.session.host, "permission_mode", lambda _: "read-only")
    assert "the session is read-only" in confined.probe("out/d.txt").text
    assert not (machine.workspace / "out/d.txt").exists()


def test_its_environment_holds_only_declared_names_and_secrets_stay_out_of_results(confined):
    confined.forge("return sorted(os.environ) if x == '*' else os.environ[x]", env=["SHOP_TOKEN"])

    assert confined.probe("*").data == ["SHOP_TOKEN"]
    assert refused(confined.probe("COLOUR"), "env")
    assert "tell-nobody" not in confined.probe("SHOP_TOKEN").text


def test_it_starts_programs_only_if_it_said_so_and_they_are_confined_too(confined, machine):
    body = "return subprocess.run(['sh', '-c', x], capture_output=True, text=True).stdout"
    secret = machine.write("secret.txt", "private")
    confined.forge(body)
    assert refused(confined.probe("echo hi"), "subprocesses")

    confined.forge(body, subprocesses=True)

    assert confined.probe(f"echo hi; cat {secret}").text == "hi\n"


def test_it_has_no_sockets_even_with_a_declared_host(confined, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(path, family=socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        body = (
            f"if x == 'tcp': socket.socket().connect({tcp.getsockname()})\n"
            f"if x == 'udp': socket.socket(type=2).sendto(b'x', {udp.getsockname()})\n"
            f"if x == 'unix': socket.socket(socket.AF_UNIX).connect({path!r})"
        )
        confined.forge(body, hosts=["127.0.0.1"], read=[path])

        assert all(refused(confined.probe(kind), "hosts") for kind in ("tcp", "udp", "unix"))
        for server, receive in ((tcp, tcp.accept), (unix, unix.accept), (udp, lambda: udp.recv(1))):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()


def test_it_fetches_only_from_declared_hosts_also_after_a_redirect(confined, site):
    port, visits = site
    confined.forge("return call.app.service(FETCH).get(x).body.decode()", hosts=["127.0.0.1"])

    assert confined.probe(f"http://127.0.0.1:{port}/page").text == "hello"
    assert refused(confined.probe(f"http://localhost:{port}/other"), "hosts")
    assert refused(confined.probe(f"http://127.0.0.1:{port}/away"), "hosts")
    assert visits == ["/page", "/away"]


def test_declaring_a_folder_above_the_home_does_not_reach_state_or_credentials(confined, machine):
    notes = machine.write(machine.user / "notes.txt", "notes")
    credentials = machine.write(machine.home.root / ".credentials.yaml", "key: private")
    log = machine.write(machine.home.root / "sessions/log.jsonl", "private")
    confined.forge("return Path(x).read_bytes()[:5].decode()", read=["~"])

    assert confined.probe(notes).text == "notes"
    assert all(confined.probe(path).is_error for path in (credentials, log, machine.home.ledger))


def test_a_declared_folder_swapped_for_a_link_grants_nothing(agent, machine):
    outside = machine.write(machine.folder / "outside/secret.txt", "private").parent
    agent.forge("return Path(x).read_text()", read=["data"])

    (machine.workspace / "data").symlink_to(outside)

    assert "goes through the link" in agent.probe("data/secret.txt").text


def test_a_swallowed_refusal_is_still_told(agent, machine):
    machine.write("src/a.py", "")
    agent.forge("import glob\nreturn {'found': glob.glob('src/*')}")

    result = agent.probe()

    assert result.data == {"found": []} and "intended_effects.read" in result.text


def test_ordinary_library_use_draws_no_complaint(agent):
    body = (
        "import asyncio, csv, decimal, hashlib, sqlite3, uuid, zlib\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        "print('noise' * 100_000)\n"
        "asyncio.run(asyncio.sleep(0)); uuid.uuid4(); sqlite3.connect(':memory:')\n"
        "with ThreadPoolExecutor(4) as pool: return ''.join(pool.map(str.upper, x))"
    )
    agent.forge(body)

    assert agent.probe("naïve 中文").text == "NAÏVE 中文"


def test_a_crash_a_hang_or_an_excess_costs_one_call(machine, reopen):
    machine.configure(pluginforge={"seconds": 2, "memory_mb": 300, "output_kb": 8})
    agent = reopen()
    agent.forge(
        "if x == 'crash': os._exit(7)\n"
        "if x == 'hang': time.sleep(60)\n"
        "if x == 'memory': return len(bytes(10**9))\n"
        "if x == 'flood':\n    while True: os.write(4, b'Content-Length: 2\\r\\n\\r\\n{}' * 99)\n"
        "if x == 'set': return {'value': object()}\n"
        "return 'x' * int(x)"
    )
    cases = {
        "crash": "exit code 7",
        "hang": "after 2 seconds",
        "memory": "ran out of the memory",
        "9000": "output_kb",
        "9000000": "output_kb",
        "flood": "not a result",
        "set": "not JSON serializable",
        "oops": "ValueError: invalid literal for int() with base 10: 'oops' (line 25",
    }

    for x, message in cases.items():
        result = agent.probe(x)
        assert result.is_error and message in result.text
        assert agent.probe(2).text == "xx"


def test_a_cancelled_call_and_a_closed_session_leave_no_process(agent):
    before = set(psutil.Process().children(recursive=True))
    agent.forge("time.sleep(60)")
    call = Call(agent.session)
    threading.Timer(0.3, call.cancelled.set).start()

    assert "cancelled" in agent.session.call_tool("probe", {"x": "x"}, call).text
    assert agent.probe("").text == "ready"
    started = set(psutil.Process().children(recursive=True)) - before
    agent.session.close()

    assert started and not any(process.is_running() for process in started)


def test_without_a_sandbox_the_review_says_unconfined_first(agent, machine, reopen, monkeypatch):
    agent.session.host.answer = Answer.ALWAYS
    agent.forge()
    monkeypatch.setattr("omd_pluginforge._effects.backend", lambda _: None)
    bare = reopen()
    assert not bare.has()

    review = bare.do(action="prepare_load", name="probe").review

    assert review.as_text().startswith("Unconfined") and review.warnings[0].startswith("Unconfined")
    assert bare.probe("a").text == "A"


def test_a_declared_dotfile_is_a_file_and_mimetypes_works(confined, machine):
    body = "import mimetypes\nPath('.kind').write_text(mimetypes.guess_type(x)[0])\nreturn 'done'"
    confined.forge(body, write=[".kind"])

    assert confined.probe("a.txt").text == "done"
    assert (machine.workspace / ".kind").read_text() == "text/plain"


def test_a_read_that_an_imported_rule_denies_is_hidden_from_a_plugin(confined, machine):
    machine.write("open.txt", "open")
    machine.write("private.txt", "private")
    machine.write(".claude/settings.json", '{"permissions": {"deny": ["Read(./private.txt)"]}}')
    agent = confined.later()
    agent.forge("return Path(x).read_text()", read=["."])

    assert agent.probe("open.txt").text == "open"
    assert agent.probe("private.txt").is_error
