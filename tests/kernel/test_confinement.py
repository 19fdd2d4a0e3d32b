import psutil
import pytest

from omd_core import Guard, Tool, Verdict, hookimpl


class Echo:
    """A tool, and a guard that refuses some calls of it."""

    def __init__(self):
        self.calls = []

    def run(self, arguments, call):
        self.calls.append(arguments)
        return arguments

    @hookimpl
    def omd_tools(self):
        yield Tool("echo", "Echo.", lambda: self.run, schema={"type": "object"})

    @hookimpl
    def omd_guards(self):
        def judge(session, request):
            return Verdict("deny", "Not that.") if "bad" in request.arguments else None

        yield Guard("picky", lambda: judge, tools=("echo",))


@pytest.fixture
def echo():
    return Echo()


@pytest.fixture
def app(machine, echo):
    with machine.app(echo=echo) as opened:
        yield opened


def test_kernels_write_the_workspace_only_and_see_no_secrets(each_backend, py, js, machine):
    credentials = machine.write(machine.home.root / ".credentials.yaml", "hunter2")
    outside = machine.user / "outside"

    assert not py("open('py', 'w').close()").is_error
    assert not js("require('fs').writeFileSync('js', '')").is_error
    py(f"open('{outside}', 'w').close()")
    js(f"require('fs').writeFileSync('{outside}', '')")

    assert {path.name for path in machine.workspace.iterdir()} == {".git", "py", "js"}
    assert not outside.exists()
    assert "hunter2" not in py(f"open('{credentials}').read()").text
    assert py("import os; 'DEEPSEEK_API_KEY' in os.environ").text == "False"


def test_a_kernel_follows_the_permission_mode(each_backend, py, js, host, machine):
    host.permission_mode = lambda _: "danger-full-access"
    py(f"x = open('{machine.user}/allowed', 'w')"), js("1")

    host.permission_mode = lambda _: "read-only"
    refused = [py("open('a', 'w')"), js("require('fs').writeFileSync('a', '')")]

    assert (machine.user / "allowed").exists()
    assert all(r.is_error and "the permission mode changed" in r.text for r in refused)
    assert not (machine.workspace / "a").exists()
    host.permission_mode = lambda _: "workspace-write"
    assert not py("open('a', 'w')").is_error


def test_cells_call_tools_through_the_guards(py, js, echo):
    threaded = """
from concurrent.futures import ThreadPoolExecutor
sum(ThreadPoolExecutor(4).map(lambda n: tool('echo', {'n': n})['n'], range(20)))"""
    together = "(await Promise.all(['é', 'b'].map(n => tool('echo', {n})))).map(r => r.n).join('')"

    assert py(threaded).text == "190"
    assert js(together).text == "'éb'"
    echo.calls.clear()
    for cell in (py, js):
        assert "ToolError: Not that." in cell("tool('echo', {'bad': 1})").text
        assert "cannot call the kernel" in cell("tool('kernel', {})").text
        assert "an object of arguments" in cell("tool('echo', 1)").text
    assert echo.calls == []


def test_no_tool_runs_between_cells(py, machine, echo):
    py("""
import os, threading
os.mkfifo('go'); os.mkfifo('said')
def later():
    open('go').read()
    with open('said', 'w') as said:
        try: tool('echo', {})
        except ToolError as error: said.write(str(error))
threading.Thread(target=later).start()""")

    (machine.workspace / "go").write_text("")

    assert "only while a cell runs" in (machine.workspace / "said").read_text()
    assert echo.calls == []


@pytest.mark.parametrize(
    "junk", [b"Content-Length: 2\r\n\r\n{}", b"Content-Length: 999999999999\r\n\r\n"]
)
def test_junk_on_the_channel_ends_only_that_kernel(py, junk):
    result = py(f"import os, time; os.write(tool.__self__._descriptor, {junk!r}); time.sleep(60)")

    assert "its channel failed" in result.text
    assert py("1").text == "1"


def test_no_process_outlives_the_session(each_backend, py, js, session):
    before = set(psutil.Process().children(recursive=True))
    py("import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)")
    js("require('child_process').spawn('sleep', ['600'], {detached: true}).pid")
    started = set(psutil.Process().children(recursive=True)) - before
    assert [process.name() for process in started].count("sleep") == 2

    session.close()

    assert psutil.wait_procs(started, timeout=10)[1] == []
