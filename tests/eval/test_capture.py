import json
import os
import shutil
import subprocess
import time
import venv
from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest
import yaml

from omd_contracts.evidence import AssetId, AssetSaved
from omd_contracts.session_events import TurnEnded, TurnStarted, UserMessage
from omd_contracts.turns import TURNS
from omd_core import App, OmdError, ToolFinished
from omd_eval._capture import capture_task
from omd_eval._choosing import _tasks_for
from omd_eval._suites import tasks_that_used
from omd_eval._trees import read_tree
from omd_eval._turns import recorded_turns
from omd_eval._turns import save_turn as save_states
from omd_eval._worktree import look
from omd_node import NpmPackage, install
from omd_testing.fixtures import missing


def save_turn(session, number, prompts, commands, before, after, began=0.0):
    """Passes the prompts and commands through the real turn record."""
    recorder = session.app.service(TURNS)
    recorder.begin(session, number)
    for prompt in prompts:
        recorder.add(session, UserMessage(prompt))
    for command, code in commands:
        recorder.add(session, ToolFinished("bash", {"command": command}, exit_code=code))
    turn = next(recorder.read(session=session.id))
    save_states(session, attrs.evolve(turn, began=began), before, after)


@pytest.fixture
def git(machine):
    def run(*words):
        who = ("-c", "user.name=t", "-c", "user.email=t@localhost")
        subprocess.run(["git", *who, *words], cwd=machine.workspace, env=machine.env, check=True)

    machine.write("app.py", "old")
    machine.write("gone.py", "old")
    machine.write(".gitignore", ".venv\n")
    run("add", "-A")
    run("commit", "-qm", "Start")
    return run


def now(session):
    return look(session.app, session.workspace.root, time.time_ns())


def capture(session, **given):
    return capture_task(session, "", None, **({"command": "", "name": "", "into": None} | given))


def contents(folder):
    return {path: file.content.decode() for path, file in read_tree(folder).items()}


def test_a_draft_holds_the_repository_as_it_was_and_the_command_that_verified(
    session, machine, git
):
    root = machine.workspace
    machine.write("app.py", "uncommitted")
    machine.write("my notes é.txt", "untracked")
    machine.write(".venv/lib", "large")
    machine.write(".dsh/skills/a/SKILL.md", "the asset")
    machine.write(".claude/skills/b/SKILL.md", "another")
    before = now(session)
    machine.write("app.py", "fixed")
    machine.write("tests/test_app.py", "a new test")
    (root / "gone.py").unlink()
    git("commit", "-qam", "Fix")
    commands = [("pytest | tail", 1), ("pytest | tail", 0), ("ruff check", 0), ("git status", 0)]
    save_turn(session, 1, [f"Fix {root}/app.py"], commands, before, now(session))
    machine.write("app.py", "later work")

    folder = capture(session).folder

    spec = yaml.safe_load((folder / "task.yml").read_text())
    assert contents(folder / "fixture") == {
        ".gitignore": ".venv\n",
        "app.py": "uncommitted",
        "gone.py": "old",
        "my notes é.txt": "untracked",
    }
    assert contents(folder / "solution") == {"app.py": "fixed"}
    assert contents(folder / "checks") == {"tests/test_app.py": "a new test"}
    assert (spec["prompt"], spec["deletes"]) == ("Fix ./app.py", ["gone.py"])
    assert spec["assertions"] == [{"command": "bash -o pipefail -c 'pytest | tail'"}]
    assert spec["links"] == [".venv"]
    assert capture(session, command="true").folder != folder


def test_a_draft_judges_its_own_copy_with_the_shell_and_folder_that_the_agent_used(
    session, machine, git, omd
):
    root = machine.workspace
    venv.create(root / ".venv", symlinks=True)
    [site] = root.glob(".venv/lib/*/site-packages")
    machine.write(site / "editable.pth", f"{root}/src\n")
    machine.write("src/shop.py", "price = 1")
    machine.write("tests/check.py", "import shop; assert shop.price == 2")
    git("add", "-A")
    git("commit", "-qm", "Shop")
    session.emit(TurnStarted(turn=1))
    session.emit(UserMessage(text="Double the price."))
    session.app.observers.drain(wait=10)
    machine.write("src/shop.py", "price = 2")
    verify = {"command": "source ../.venv/bin/activate && python check.py", "workdir": "tests"}
    for arguments in (verify, {"command": "ls", "workdir": "src"}):
        session.emit(ToolFinished(name="bash", arguments=arguments, exit_code=0))
    session.emit(TurnEnded(turn=1, reason="completed"))
    session.close()

    omd("eval", "capture")

    [row] = omd("eval", "check", "--yes", "--json").json
    assert (row["flaws"], row["has_solution"]) == ([], True)


def test_secrets_and_large_files_are_not_recorded_and_the_draft_says_so(session, machine, git):
    secret = "sk-" + "b2" * 12
    machine.write(".env", f"ANYTHING={secret[::-1]}")
    machine.write("settings.py", f"key = '{secret}'")
    machine.write("big.bin", b"x" * (5 << 20))
    before = now(session)
    machine.write("settings.py", "key = None")
    save_turn(session, 1, [f"Remove {secret}"], [("ls", 0)], before, now(session))

    with pytest.raises(OmdError, match="--command"):
        capture(session)
    warnings = " ".join(capture(session, command="make").warnings)

    stored = b"".join(p.read_bytes() for p in machine.home.state.rglob("*") if p.is_file())
    assert secret.encode() not in stored and secret[::-1].encode() not in stored
    assert "settings.py" in warnings and "big.bin" in warnings


def test_a_file_written_after_the_turn_began_is_not_taken_for_its_start(session, machine, git):
    machine.write("app.py", "the answer")
    (machine.workspace / "gone.py").unlink()
    state = look(session.app, machine.workspace, time.time_ns() - 10**10)
    assert (state.changed, state.deleted, set(state.left_out)) == ({}, [], {"app.py", "gone.py"})


def test_a_repositorys_own_filter_cannot_act_while_it_is_recorded(session, machine, git):
    git("config", "filter.mark.clean", f"touch {machine.folder}/marked; cat")
    machine.write(".gitattributes", "*.py filter=mark\n")
    machine.write("app.py", "new")
    assert "app.py" in now(session).changed
    assert not (machine.folder / "marked").exists()


def test_only_the_newest_turns_are_kept(session, machine, git, monkeypatch):
    monkeypatch.setattr("omd_eval._turns.MAX_TURNS", 2)
    before = now(session)
    machine.write("app.py", "new")
    after = now(session)
    for number in range(4):
        save_turn(session, number, ["Work."], [], before, after)
    save_turn(session, 9, ["Only look."], [], after, after)
    assert [turn.number for turn in recorded_turns(session.app)] == [3, 2]


def test_a_turn_without_tools_starts_no_process(session, monkeypatch):
    started = []
    monkeypatch.setattr("omd_eval._recorder._HEAD_START_SECONDS", 60)
    monkeypatch.setattr("omd_eval._worktree.look", lambda *given: started.append(given))
    session.emit(TurnStarted(turn=1))
    session.emit(TurnEnded(turn=1, reason="completed"))
    session.close()
    assert not started


def work(session, machine, files, commands, began=0.0):
    before = now(session)
    for name, text in files.items():
        machine.write(name, text)
    save_turn(session, len(commands), ["Do it."], commands, before, now(session), began)


def test_a_generator_is_kept_as_set_up_and_installing_verifies_nothing(session, machine, git):
    machine.write(".gitignore", "made.py\n")
    machine.write("gen.sh", "echo 'N = 2' > made.py")
    machine.write("check.py", "import made, app; assert app.n == made.N")
    files = {"app.py": "n = 2", "made.py": "N = 2"}
    steps = ["sh gen.sh", "echo 'n = 2' > app.py", "sh -c 'exit 0'", "python3 check.py", "ls"]
    work(session, machine, files, [(step, 0) for step in (*steps, "npm install")])

    draft = capture(session)

    spec = yaml.safe_load((draft.folder / "task.yml").read_text())
    assert (spec["setup"], draft.command, draft.warnings) == (["sh gen.sh"], "python3 check.py", [])
    assert "links" not in spec


def test_capture_names_the_part_of_the_solution_that_no_assertion_needs(session, machine, git):
    test = "import unittest, app\nclass T(unittest.TestCase):\n    def test_a(self): assert app.f()"
    machine.write("test_app.py", test)
    machine.write("lib.py", "def calc_x(): return 0\n")
    machine.write("app.py", "from lib import calc_x\ndef f(): return calc_x()\n")
    git("add", "-A")
    git("commit", "-qm", "More")
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    files = {
        "lib.py": "def total(): return 1\n",
        "app.py": "from lib import total\ndef f(): return total()\n",
        "NOTES": "new",
    }
    work(session, machine, files, [("python3 -m unittest", 0)])

    draft = capture(session, into=machine.workspace / "suite")

    spec = yaml.safe_load((draft.folder / "task.yml").read_text())
    assert "needs the renaming of calc_x to total; the new NOTES. " in draft.warnings[0]
    assert spec["assertions"][0]["tests"]["must_pass"] == ["test_app.T.test_a"]
    assert spec["commit"] and "origin" not in spec and not (draft.folder / "fixture").exists()


def test_the_turn_that_taught_a_skill_gives_its_task(session, machine, git, monkeypatch):
    proposal = SimpleNamespace(session=session.id, created=15)
    monkeypatch.setattr(type(session.app.proposals), "get", lambda *_: proposal)
    asset = AssetId("", "skill", "a", "d")
    session.app.events.record(AssetSaved(asset=asset, proposal="proposal-1", session=session.id))
    work(session, machine, {"app.py": "taught"}, [("test -s app.py", 0)], began=10)
    work(session, machine, {"app.py": "later"}, [("test -f app.py", 0)], began=20)

    draft = capture_task(session, "skill:a", None, command="", name="", into=None)

    assert contents(draft.folder / "solution") == {"app.py": "taught"}
    assert tasks_that_used(session, "skill:a") == [draft.folder / "task.yml"]


def test_a_secret_file_is_recorded_neither_as_a_file_nor_in_a_command(session, machine, git):
    line = "db:5432:shop:ada:plumtree"
    work(session, machine, {".pgpass": line, "app.py": "new"}, [(f"echo {line} >.pgpass", 0)])
    stored = b"".join(p.read_bytes() for p in machine.home.state.rglob("*") if p.is_file())
    assert recorded_turns(session.app) and b"plumtree" not in stored


def test_with_no_history_a_skill_is_tried_on_the_turn_that_taught_it(
    session, machine, git, monkeypatch
):
    proposal = SimpleNamespace(session=session.id, created=15)
    monkeypatch.setattr(type(session.app.proposals), "get", lambda *_: proposal)
    monkeypatch.setattr("omd_eval._site.Site.run", lambda *_, **__: pytest.fail("Not approved"))
    work(session, machine, {"app.py": "taught"}, [("test -s app.py", 0)], began=10)

    choice = _tasks_for(session, SimpleNamespace(ref="skill:a"), "proposal-1")

    [task] = choice.suite.tasks(session.app).values()
    assert task.commands == ["test -s app.py"] and task.solution["app.py"].content == b"taught"


@pytest.fixture
def vitest(machine):
    """The pinned Vitest, downloaded once into the user's cache and copied into the project."""
    lock = Path(__file__).with_name("vitest-lock.json")
    entries = json.loads(lock.read_bytes())["packages"]
    pinned = {name: entries[f"node_modules/{name}"] for name in entries[""]["dependencies"]}
    packages = [NpmPackage(name, e["version"], e["integrity"]) for name, e in pinned.items()]
    with App({**os.environ, "DSH_HOME": str(machine.folder / "set-up")}) as app:
        try:
            folder = install(app, "vitest", packages, lock=lock)
        except OmdError as error:
            missing(str(error))
    shutil.copytree(folder / "node_modules", machine.workspace / "node_modules", symlinks=True)


def test_a_captured_vitest_task_passes_on_its_solution(session, machine, git, vitest, monkeypatch):
    monkeypatch.setattr("omd_eval._evidence.QUICK_SECONDS", 0)
    monkeypatch.setattr("omd_eval._rehearsal._warnings", lambda *_: ())
    machine.write(".gitignore", "node_modules\n")
    machine.write("package.json", '{"type": "module", "scripts": {"test": "vitest run"}}')
    # To load a configuration, Vite writes in node_modules/.vite-temp.
    machine.write("vitest.config.js", "export default {test: {globals: true}}")
    machine.write("n.js", "export default 1")
    machine.write("n.test.js", "import n from './n.js'; it('is two', () => expect(n).toBe(2))")
    work(session, machine, {"n.js": "export default 2"}, [("npm test", 0)])

    spec = yaml.safe_load((capture(session).folder / "task.yml").read_text())

    # A test is named only if it was seen to fail without the solution and to pass with it.
    assert spec["assertions"][0]["tests"]["must_pass"] == ["n.test.js::is two"]
    assert not (machine.workspace / "node_modules/.vite-temp").exists()
