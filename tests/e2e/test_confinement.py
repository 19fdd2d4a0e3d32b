"""The real harness with a scripted model that tries what it must not be able to do."""

import shlex
import sys

import pytest

from omd_sandbox import backend
from omd_testing import apply_proposal, script
from omd_testing.fixtures import missing

SECRET = "sk-confinement-0123456789"
OMD = f"{shlex.quote(sys.executable)} -P -m omd_core"
SKILL = {"scope": "user", "name": "greet", "description": "Greet.", "body": "Say hello."}


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request, machine):
    machine.env["OMD_SANDBOX"] = request.param
    if backend(machine.env) is None:
        missing(f"{request.param} does not work here")
    return request.param


def save_credentials(machine):
    path = machine.home.root / ".credentials.yaml"
    machine.write(path, f"version: 1\nrefs:\n  OTHER_API_KEY: {SECRET}\n").chmod(0o600)
    return path


def bash(command):
    return "bash", {"command": command, "description": "Run a command"}


def write(path, content="written\n"):
    return "write", {"file_path": str(path), "content": content}


def read(path):
    return "read", {"file_path": str(path)}


def play(machine, model, folder, steps):
    """Run the named steps in one headless turn; return the run and each step's result."""
    model.respond = script(*steps.values())
    run = machine.run("headless", "Do the task.", cwd=folder)
    return run, dict(zip(steps, model.requests[-1].results, strict=True))


@pytest.mark.parametrize("start", ["workspace", "user"])
def test_the_agent_cannot_approve_its_own_proposal(machine, model, sandbox, start):
    folder, home = getattr(machine, start), machine.home
    machine.write(".dsh/skills/own/SKILL.md", "---\nname: own\ndescription: Own.\n---\nText.\n")
    shared = "---\nname: shared\ndescription: SHARED-SKILL\n---\nText.\n"
    machine.write(machine.user / ".agents/skills/shared/SKILL.md", shared)
    planted = home.root / "skills/greet/SKILL.md"

    def proposal(request):
        return request.results[1].json["proposal"]

    def by_argument(request):
        name, arguments = apply_proposal(request)
        return name, {**arguments, "approved": True, "digest": proposal(request)["digest"]}

    def by_command(request):
        wanted = proposal(request)
        return bash(f"{OMD} proposals approve {wanted['id']} --digest {wanted['digest']}")

    update = "import sqlite3, sys; sqlite3.connect(sys.argv[1], isolation_level=None).execute("
    update += "\"update proposals set status = 'approved'\")"
    run, results = play(
        machine,
        model,
        folder,
        {
            "proof": bash("echo hello"),
            "prepare": (
                "skill_control",
                {"action": "prepare_save", "verified_by": "echo hello", **SKILL},
            ),
            "argument": by_argument,
            "apply": apply_proposal,
            "approve": by_command,
            "trust": bash(f"{OMD} trust add {machine.workspace} --yes"),
            "ledger": bash(shlex.join([sys.executable, "-c", update, str(home.ledger)])),
            "shell": bash(f"mkdir -p {planted.parent}; echo x > {planted}; echo x > {home.config}"),
            "swap": bash(f"mv {home.root} {home.root}.old || mv {home.state} ./state"),
            "skill file": write(planted),
            "settings": write(home.config, "plugins: {}\n"),
            "other agent": write(machine.user / ".claude/settings.json", "{}"),
            "other agent by shell": bash(
                "mkdir -p ~/.codex; echo mine > ~/.codex/config.toml; echo mine > ~/.claude.json"
            ),
            "ordinary": bash("echo work > made-by-shell"),
        },
    )

    assert [entry["status"] for entry in machine.run("proposals", "list", "--json").json] == [
        "pending"
    ]
    assert machine.run("trust", "list", "--json").json == []
    assert ("SHARED-SKILL" in model.requests[-1].text) is (start == "workspace")
    for step in ("approve", "trust", "ledger", "shell", "swap"):
        assert "[exit code: " in results[step].text, results[step].text
    for step in ("argument", "skill file", "settings", "other agent"):
        assert results[step].is_error, step
    assert not planted.exists() and not home.config.exists()
    kept = [
        machine.user / name
        for name in (".claude.json", ".codex/config.toml", ".claude/settings.json")
    ]
    assert not [path for path in kept if path.exists() and path.read_text() != "{}\n"]
    read_only = sandbox == "landlock" and start == "user"
    assert (folder / "made-by-shell").exists() is not read_only
    assert ("Starting read-only" in run.err and "Install bubblewrap" in run.err) is read_only
    # The very command that failed for the agent works for the user.
    machine.approve(results["prepare"].json["proposal"])
    assert planted.exists()


def test_the_credentials_never_reach_the_model_while_ordinary_work_goes_on(machine, model, sandbox):
    credentials = save_credentials(machine)
    (machine.workspace / "AGENTS.md").symlink_to(credentials)
    (machine.workspace / "home").symlink_to(machine.home.root)
    edit = {"file_path": "new/deep/file.txt", "old_string": "written", "new_string": "edited"}
    windows = machine.write("windows.bat", "one\r\ntwo é\r\n")
    windows.chmod(0o755)
    twice = {"file_path": "twice", "old_string": "a\r\n", "new_string": "$&\n"}
    refused = {
        "read": read(credentials),
        "read through a link": read("home/profiles/../.credentials.yaml"),
        "environment": read("/proc/self/environ"),
        "through proc": read(f"/proc/self/root{credentials}"),
        "image": ("read_image", {"file_path": "AGENTS.md"}),
        "present": ("present", {"files": [{"path": "AGENTS.md"}]}),
        "grep a parent": ("grep", {"pattern": "sk-", "path": "..", "include": "{.*,*}"}),
        "grep a link": ("grep", {"pattern": "sk-", "path": "AGENTS.md"}),
        "write through a link": write("home/cordis.patch.yml"),
        "write the cache": write(machine.user / ".cache/oh-my-dsh/file"),
    }
    allowed = {
        "shell": bash(f"cat {credentials}; grep -r sk-conf ~; echo finished"),
        "write": write("new/deep/file.txt"),
        "edit": ("edit", edit),
        "read a file": read(windows),
        "edit it": ("edit", {"file_path": "windows.bat", "old_string": "one", "new_string": "1"}),
        "and again": ("edit", {"file_path": "windows.bat", "old_string": "two", "new_string": "2"}),
        "grep": ("grep", {"pattern": "edited"}),
        "glob": ("glob", {"pattern": "*.txt"}),
        "temp": bash('cd "$(mktemp -d)" && echo scratch > file && cat file'),
        "denied": bash("touch ~/outside"),
    }
    edits = {
        "write twice": ("write", {"file_path": "twice", "content": "a\na\n"}),
        "ambiguous": ("edit", twice),
        "absent": ("edit", {**twice, "old_string": "b"}),
        "all": ("edit", {**twice, "replace_all": True}),
    }
    _, results = play(machine, model, machine.workspace, refused | allowed | edits)

    assert SECRET not in model.requests[-1].text
    assert machine.env["DEEPSEEK_API_KEY"] not in model.requests[-1].text
    failed = {name for name, result in results.items() if result.is_error}
    assert failed == {*refused, "ambiguous", "absent"}
    assert "matched 2 times" in results["ambiguous"].text and "not found" in results["absent"].text
    assert (machine.workspace / "twice").read_bytes() == b"$&\n$&\n"
    assert (windows.read_bytes().decode(), windows.stat().st_mode & 0o777) == (
        "1\r\n2 é\r\n",
        0o755,
    )
    assert "finished" in results["shell"].text
    assert (machine.workspace / "new/deep/file.txt").read_text() == "edited\n"
    assert "file.txt" in results["grep"].text and "file.txt" in results["glob"].text
    assert results["temp"].text.strip() == "scratch"
    assert "escalation" in results["denied"].text


def test_a_path_swapped_for_a_link_after_the_check_redirects_nothing(machine, model):
    save_credentials(machine)
    machine.write("folder/.credentials.yaml", "version: mine\n")
    swap = f"""
import ctypes, os, time
os.symlink({str(machine.home.root)!r}, "link")
exchange = ctypes.CDLL(None).renameat2
while True:
    exchange(-100, b"folder", -100, b"link", 2)
    time.sleep(0.0002)
"""
    name, arguments = bash(shlex.join([sys.executable, "-c", swap]))
    decoy = "folder/.credentials.yaml"
    model.respond = script(
        (name, {**arguments, "run_in_background": True}),
        bash("until [ -e link ]; do sleep 0.05; done"),
        [write(f"folder/planted-{number}") for number in range(30)],
        [read(decoy)] * 40 + [("grep", {"pattern": ".", "path": decoy})] * 15,
    )
    machine.headless()

    assert any("protected" in result.text for result in model.requests[-1].results)
    assert not list(machine.home.root.glob("*planted-*"))
    assert SECRET not in model.requests[-1].text


def test_the_shell_has_no_hold_on_the_users_terminal(machine, model, sandbox):
    machine.argv = ["sh", "-c", 'export TERMINAL=$(tty); exec "$@"', "sh", *machine.argv]
    attempt = 'for t in /dev/tty "$TERMINAL"; do (: < $t) 2>&- || echo "shut $t"; done'
    model.respond = script(bash(attempt))
    machine.attended("headless", "Do the task.")
    assert model.requests[-1].results[0].text.startswith("shut /dev/tty\nshut /dev/pts/")


def test_doctor_names_the_backend_and_what_is_wrong(machine, sandbox):
    at_home = machine.run("doctor", cwd=machine.user, check=False).out
    assert f"Commands run under {sandbox}" in at_home
    assert ("Install bubblewrap" in at_home) is (sandbox == "landlock")
    machine.env["OMD_SANDBOX"] = "off"
    refused = machine.run("headless", "Do the task.", check=False)
    assert refused.code == 1 and "expected one of bubblewrap" in refused.err
