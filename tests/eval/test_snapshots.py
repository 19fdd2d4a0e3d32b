"""What a snapshot holds, with the real harness's state and no harness running."""

import json

import pytest

from omd_core import OmdError, canonical_json
from omd_eval._arms import Arm, Copies, make_home, with_instructions
from omd_eval._recipes import Recipe
from omd_eval._snapshots import Snapshot, Snapshots, sole_difference
from omd_eval._trees import File, pack

SKILL = "---\nname: deploy\ndescription: Use to deploy.\n---\nRun it.\n"
RULES = "Run the tests before you say that the work is done.\n"


@pytest.fixture
def opened(machine, host):
    """Reads the machine's set-up as it is when called."""
    apps = []

    def snapshots():
        apps.append(machine.app())
        return apps[-1], Snapshots(apps[-1].open_session(host, machine.workspace))

    yield snapshots
    for app in apps:
        app.close()


def arm_of(app, snapshot):
    return Arm(snapshot, [asset.thaw(app) for asset in snapshot.assets])


def test_secrets_reach_a_trials_home_but_not_the_store(machine, opened):
    server = {"command": "db", "args": ["hunter2one"], "env": {"PLAIN": "hunter2two"}}
    remote = {"url": "http://127.0.0.1:9/mcp", "headers": {"X-Auth": "hunter2three"}}
    machine.configure(mcp={"servers": {"db": server, "remote": remote}})
    row = "- {id: tools, disabled: !!js 'false', config: {env: {OTHER: hunter2four}}}"
    machine.write(machine.home.root / "profiles/omd-headless/cordis.patch.yml", row)
    machine.write(machine.home.root / "skills/deploy/SKILL.md", SKILL)
    machine.write(machine.home.root / "skills/deploy/.env", "PLAIN=hunter2five")
    machine.write(machine.user / ".claude/CLAUDE.md", f"Use sk-hunter2six{'a1' * 9}.")
    app, snapshots = opened()

    snapshot = Snapshot.load(app, snapshots.current().store(app))
    make_home(app, arm_of(app, snapshot), machine.folder / "trial/user", app.environ, [])

    assert app.decisions.grants() == []

    def held(*paths):
        return b"".join(path.read_bytes() for path in paths if path.is_file())

    state = machine.home.state
    assert b"hunter2" not in held(*state.glob("blobs/**/*"), *state.glob("ledger*"))
    trial = held(*machine.folder.glob("trial/user/.[cd][ls]*/**/*"))
    for number in ("one", "two", "three", "four", "five", "six"):
        assert f"hunter2{number}".encode() in trial


def test_a_snapshot_of_the_first_release_opens_under_its_own_digest(opened):
    app, snapshots = opened()
    asset = {
        "ref": "skill:a",
        "kind": "skill",
        "name": "a",
        "digest": "d",
        "scope": "user",
        "installer": "omd_skillforge._assets:install",
        "tools": [],
        "context_bytes": 9,
        "content": app.ledger.put_blob(pack({"SKILL.md": File(b"text")})),
    }
    old = {"harness": "0.2.1rc2", "model": "m", "environment": {}, "packages": {}, "version": 1}
    old |= {"files": {".claude/CLAUDE.md": "Be brief."}, "assets": [asset]}
    key = app.ledger.put_blob(canonical_json(old))

    assert Snapshot.load(app, key).store(app) == key
    assert snapshots.named(key[:8]).asset("a").thaw(app).files == {"SKILL.md": b"text"}


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("AGENTS.md", "AGENTS.md"),
        ("./docs/../docs/style.txt", "docs/style.txt"),
        ("{project}/sub/AGENTS.md", "sub/AGENTS.md"),
        ("instructions:AGENTS.md", "AGENTS.md"),
        ("~/.claude/CLAUDE.md", "~/.claude/CLAUDE.md"),
        ("{user}/.dsh/AGENTS.md", "~/.dsh/AGENTS.md"),
    ],
)
def test_an_instruction_file_is_named_by_its_path(machine, opened, typed, name):
    for path in ("AGENTS.md", "docs/style.txt", "sub/AGENTS.md"):
        machine.write(path, path)
    for path in (".claude/CLAUDE.md", ".dsh/AGENTS.md"):
        machine.write(machine.user / path, path)

    whole, asset = opened()[1].holding(typed.format(project=machine.workspace, user=machine.user))

    assert asset.ref == f"instructions:{name}"
    assert sole_difference(whole.without(asset.ref), whole) == asset


@pytest.mark.parametrize("typed", [".env", "LINK.md", "../outside.md", "missing.md"])
def test_a_secret_or_outside_file_is_not_measured(machine, opened, typed):
    machine.write(".env", "A=1")
    (machine.workspace / "LINK.md").symlink_to(machine.write("../outside.md", "private"))
    with pytest.raises(OmdError, match=typed):
        opened()[1].holding(typed)


def test_a_task_from_elsewhere_keeps_its_instructions_unless_they_are_measured(machine, opened):
    machine.write("AGENTS.md", RULES)
    app, snapshots = opened()
    whole, asset = snapshots.holding("AGENTS.md")
    task = Recipe({"AGENTS.md": File(b"its own"), "docs/copy.txt": File(RULES.encode())})

    def files(snapshot, own=False):
        arm, copies = arm_of(app, snapshot), Copies([asset.thaw(app)])
        made = with_instructions(task, arm.assets, snapshot.measured, copies, own)
        return {path: file.content.decode() for path, file in made.files.items()}

    assert files(snapshots.current()) == {"AGENTS.md": "its own"}
    assert files(whole) == files(snapshots.current(), own=True) == {"AGENTS.md": RULES}
    assert files(whole.without(asset.ref)) == {}


def test_a_skill_that_waits_for_review_is_measured_only_when_named(machine, opened):
    machine.write(".agents/skills/deploy/SKILL.md", SKILL)
    snapshots = opened()[1]
    whole, asset = snapshots.holding("deploy")
    assert whole.without(asset.ref) == snapshots.current() != whole


@pytest.mark.parametrize(
    ("typed", "route"),
    [
        ("large", "local/large"),
        ("vendor/large", "local/vendor/large"),
        ("other/vendor/large", "other/vendor/large"),
        ("deepseek-official/pro", "deepseek-official/pro"),
    ],
)
def test_another_model_stays_on_the_provider_unless_one_is_named(machine, opened, typed, route):
    rows = [
        {"id": "llm-pi-ai", "config": {"providers": {"local": {}, "other": {}}}},
        {"id": "agent-default-model", "config": {"provider": "local", "model": "tiny"}},
    ]
    machine.write(machine.home.root / "profiles/omd/cordis.patch.yml", json.dumps(rows))
    snapshots = opened()[1]
    current = snapshots.current()
    assert snapshots.with_model(current, typed).model == route
    assert snapshots.with_model(current, "tiny") == current
