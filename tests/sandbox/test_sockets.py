"""Unix sockets from inside the sandbox. Every socket here is a stand-in that the test creates."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from ipaddress import ip_address
from pathlib import Path

import attrs
import pytest

from omd_core import Workspace
from omd_dsh import _visitors
from omd_sandbox import (
    backend,
    confine,
    is_sandboxed_socket,
    kernel_limits,
    marks_sockets,
    project_policy,
    run,
    spawn,
)
from omd_sandbox._runner import linux
from omd_testing.fixtures import missing

CLIENT = """
import json, os, socket, sys

def reaches(name):
    return socket.socket(socket.AF_UNIX).connect_ex(name.replace("@", "\\0")) == 0

def serve(name):
    server = socket.socket(socket.AF_UNIX)
    server.bind(name.replace("@", "\\0"))
    server.listen()
    return server

names = json.loads(sys.argv[1])
own = {"own file": "own", "own temp": os.environ["TMPDIR"] + "/s", "own name": names["name"] + "2"}
servers = [serve(name) for name in own.values()]
os.symlink(names["daemon"], "link")
reached = [key for key, name in (names | own | {"link": "link"}).items() if reaches(name)]
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.socket().connect(server.getsockname())
    socket.create_connection(server.getsockname(), timeout=60)
sys.exit(print(json.dumps(reached)) or 1)
"""
WITHOUT_LANDLOCK = """
import errno, os, sys
from omd_sandbox._runner import linux, seccomp

steps = *seccomp._this_architecture_only(), seccomp._refuse(linux.LANDLOCK_CREATE, errno.ENOSYS)
linux.add_filter(b"".join([*steps, seccomp._step(seccomp._RETURN, seccomp._ALLOW)]))
os.execv(sys.argv[1], sys.argv[1:])
"""
MARKED = """
import os, socket
server = socket.create_server(("127.0.0.1", 0))
clients = [socket.socket(), socket.socket(socket.AF_INET6)]
for client, host in zip(clients, ("127.0.0.1", "::ffff:127.0.0.1")):
    try:
        client.setsockopt(0, 26, 0)
    except OSError:
        pass
    client.connect((host, server.getsockname()[1]))
ends = [*clients, server.accept()[0]]
print([[s.getsockname()[1], s.getpeername()[1], os.stat(s.fileno())[1]] for s in ends], flush=True)
input()
"""


@pytest.fixture
def outside():
    """A folder that the sandbox shows, unlike one in /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def stand_ins(machine, outside):
    names = {key: str(outside / key) for key in ("daemon", "tmux", "agent", "opened")}
    names |= {"in workspace": "../project/s", "name": f"@{outside}", "opened name": f"@{outside}o"}
    machine.env |= {"TMUX": f"{names['tmux']},1,0", "SSH_AUTH_SOCK": names["agent"]}
    opened = [names[key] for key in ("opened", "opened name", "agent")]
    machine.configure(sandbox={"readable": {str(machine.workspace): opened}})
    with ExitStack() as servers, pytest.MonkeyPatch.context() as patch:
        patch.chdir(machine.workspace)
        for name in names.values():
            server = servers.enter_context(socket.socket(socket.AF_UNIX))
            server.bind(name.replace("@", "\0"))
            server.listen()
        yield names


def policy_of(machine, **options):
    with machine.app() as app:
        return project_policy(app, Workspace.at(machine.workspace), **options)


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("bubblewrap", []),
        ("landlock", []),
        ("bubblewrap", [sys.executable, "-c", WITHOUT_LANDLOCK]),
    ],
    ids=["bubblewrap", "landlock", "broker alone"],
)
def test_only_own_and_opened_sockets_are_reached(machine, stand_ins, name, before):
    if backend({"OMD_SANDBOX": name}) is None:
        missing(f"{name} does not work here")
    machine.env["OMD_SANDBOX"] = name
    argv = confine([sys.executable, "-ISc", CLIENT, json.dumps(stand_ins)], policy_of(machine))

    done = subprocess.run([*before, *argv], env=machine.env, capture_output=True, text=True)

    opened = ["agent", "opened", "in workspace", "opened name"]
    assert json.loads(done.stdout) == [*opened, "own file", "own temp", "own name"], done.stderr
    denied = ", ".join(stand_ins[key] for key in ("daemon", "tmux", "name"))
    assert f"denied the socket {denied}" in done.stderr and "prepare_open" in done.stderr


def test_a_later_command_reaches_the_abstract_socket_of_a_background_job(policy):
    start = f"import socket; s, name = socket.socket(socket.AF_UNIX), '\\0own-{os.getpid()}'"
    serve = f"{start}; s.bind(name); s.listen(); print(flush=True); s.accept()[0].send(b'own')"
    ask, guarded = f"{start}; s.connect(name); print(s.recv(3))", attrs.evolve(policy, sockets=())

    with spawn([sys.executable, "-ISc", serve], guarded, env={}, stdout=-1) as job:
        job.stdout.readline()
        done = run([sys.executable, "-ISc", ask], guarded, env={})
        job.stop()

    assert done.stdout == b"b'own'\n", done.stderr


def test_a_read_only_command_reaches_no_daemon(machine, stand_ins, each_backend):
    source = f"import socket; socket.socket(socket.AF_UNIX).connect({stand_ins['daemon']!r})"
    argv = confine([sys.executable, "-ISc", source], policy_of(machine, writing=False))

    assert b"denied the socket" in subprocess.run(argv, capture_output=True).stderr


def test_every_tcp_socket_made_inside_keeps_its_mark(policy, machine, monkeypatch):
    argv, local = [sys.executable, "-ISc", MARKED], ip_address("127.0.0.1")
    with spawn(argv, attrs.evolve(policy, sockets=()), env={}, stdin=-1, stdout=-1) as process:
        inside = json.loads(process.stdout.readline())
        with socket.create_connection(("127.0.0.1", inside[0][1])) as own:
            ours = [own.getsockname()[1], inside[0][1], os.fstat(own.fileno()).st_ino]
            marks = [is_sandboxed_socket((local, a), (local, b), n) for a, b, n in [*inside, ours]]
            # As root, a command can hide its socket and give it to another user.
            monkeypatch.setattr(_visitors, "_holder", lambda *_: None)
            with machine.app() as app, monkeypatch.context() as patch:
                patch.setattr(os, "getuid", lambda: -1)
                ends = [[(str(local), port) for port in end[:2]] for end in (inside[0], ours)]
                said = [_visitors.identify(app, {"client": a, "server": b}, None) for a, b in ends]
        process.communicate(b"\n")

    assert "in the sandbox" in said[0]["refusal"] and "refusal" not in said[1]
    assert marks_sockets() and marks == [True, True, True, False]


@pytest.mark.parametrize("folder", ["outside", "tmp_path"])
def test_a_hidden_file_that_is_saved_anew_stays_hidden(machine, each_backend, request, folder):
    folder = request.getfixturevalue(folder)
    secrets = [folder / "login/netrc", machine.workspace / "private"]
    machine.env |= {"NETRC": str(secrets[0]), "OMD_SANDBOX_HIDE": str(secrets[1])}
    for path in (*secrets, folder / "login/notes"):
        machine.write(path, path.name)
    policy = attrs.evolve(policy_of(machine), read=["/", folder / "login"])
    argv = ["sh", "-c", f"echo; read go; cat {secrets[0]} {secrets[1]} {folder}/login/notes"]

    with spawn(argv, policy, env=machine.env, cwd="/", stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        for path in secrets:
            machine.write(f"{path}.new", "secret").replace(path)

        assert process.communicate(b"\n")[0] == b"notes"


def test_what_landlock_cannot_hide_is_named(policy, monkeypatch):
    def said(version):
        monkeypatch.setattr(linux, "landlock_version", lambda: version)
        return " ".join(kernel_limits({"OMD_SANDBOX": policy.backend}))

    assert ("whose name it guesses" in said(9)) == (policy.backend == "landlock")
    assert "sockets" not in said(9) and "datagram sockets" in said(8)
    assert ("saved anew" in said(1)) == (policy.backend == "bubblewrap")
