import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omd_contracts.evaluation import AssertionKind, Transcript
from omd_core import OmdError, hookimpl
from omd_eval._judge import failures, flaws
from omd_eval._site import Site
from omd_eval._suites import Suite, freeze_suite
from omd_eval._tasks import read_task
from omd_eval._trees import EXECUTABLE, LINK, REGULAR, File, pack, unpack


def test_every_starter_task_fails_untouched_and_passes_when_solved(omd):
    rows = omd("eval", "check", "starter", "--json").json
    assert len(rows) >= 12 and all(row["ok"] and row["has_solution"] for row in rows)


def test_check_asks_first_and_rejects_tasks_that_prove_nothing(machine, omd):
    machine.write("suite/free/task.yml", "prompt: x\nassertions: [command: 'true']")
    machine.write("suite/unfair/task.yml", "prompt: x\nassertions: [file_present: a]")
    machine.write("suite/unfair/solution/b", "")
    assert "--yes" in omd("eval", "check", "suite", code=1).err

    run = omd("eval", "check", "suite", "--yes", code=1)

    assert run.code == 1
    assert "passes on its untouched fixture" in run.out and "fails on its solution" in run.out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected the keys"),
        ("prompt: x", "assertions: required"),
        ("prompt: x\nassertions: []", "at least one"),
        ("prompt: x\nassertions: [judge: good]", "unknown assertion 'judge'"),
        ("prompt: x\nassertions: [max_steps: few]", "expected a whole number"),
        ("prompt: x\nassertions: [command: {run: x, output: '('}]", "not a regular expression"),
        ("prompt: x\nassertions: [command: [a, b]]", "command"),
        ("prompt: x\nassertions: [command: x]\nlimit: 3", "unknown key limit"),
        ("prompt: x\nassertions: [command: x]\nlimits: {steps: 0}", "steps"),
        ("prompt: x\nassertions: [command: x]\nfixture: {../a: b}", "not a path inside"),
        ("prompt: x\nassertions: [command: x]\nfixture: {.git/config: b}", "cannot be part"),
        ("prompt: x\nassertions: [command: x]\nfixture: {a: b, a/c: d}", "a is both a file"),
    ],
)
def test_a_bad_task_names_its_file_and_the_cause(app, machine, text, cause):
    with pytest.raises(OmdError, match=rf"task\.yml.*{cause}"):
        freeze_suite(app, [machine.write("t/task.yml", text)])


def test_a_suites_digest_follows_its_content_and_not_how_it_was_saved(app, machine):
    text = "prompt: |\n  Do é.\nassertions:\n  - command: x\n"
    file = machine.write("t/task.yml", text)
    plain = freeze_suite(app, [file]).digest
    for saved in ("\ufeff# note\n\n" + text.replace("\n", "\r\n"), text.replace("pro", "Pro")):
        assert freeze_suite(app, [machine.write(file, saved)]).digest == plain
    machine.write("t/checks/a", "")
    assert freeze_suite(app, [file]).digest != plain


def score(app, machine, text, work=lambda _: None, transcript=None):
    task = read_task(machine.write("t/task.yml", f"prompt: x\n{text}"))
    site = Site(app, machine.home.state / os.urandom(4).hex())
    work(site.prepare(task.recipe))
    return failures(app, task, site, transcript or Transcript())


def test_each_kind_of_assertion_passes_and_fails(app, machine):
    pairs = [
        ("command: {run: 'echo hi; exit 2', exit: 2, output: ^hi$}", "command: 'false'"),
        ("command: head -c 9000000 /dev/zero", "command: {run: sleep 60, seconds: 0.2}"),
        ("command: test -f hidden", "command: {run: echo no, output: 'yes'}"),
        ("file_present: d/a", "file_present: hidden"),
        ("file_absent: c", "file_absent: b"),
        ("file_matches: {path: b, pattern: ^new$}", "file_matches: {path: b, pattern: old}"),
        ("file_unchanged: d", "file_unchanged: '*'"),
        ("tool_called: bash", "tool_called: read"),
        ("tool_not_called: read", "tool_not_called: bash"),
        ("max_steps: 3", "max_steps: 2"),
        ("max_tokens: 10", "max_tokens: 9"),
    ]
    files = "fixture: {d/a: same, b: old}\nchecks: {hidden: ''}\nassertions:\n"
    transcript = Transcript(steps=3, tokens=10, entries=[{"tool": "bash"}])

    def failed(side):
        text = files + "".join(f"- {pair[side]}\n" for pair in pairs)
        return score(app, machine, text, work, transcript)

    def work(workspace):
        (workspace / "hidden").unlink(missing_ok=True)
        (workspace / "b").write_bytes(b"new\r\n")

    assert failed(0) == []
    assert len(failed(1)) == len(pairs)


def test_neither_a_link_nor_a_command_reaches_outside_the_workspace(app, machine):
    outside = machine.write("outside/check", "mine")
    text = (
        "checks: {tests/check: theirs}\nassertions:\n- file_matches: {path: leak, pattern: mine}\n"
        f"- command: echo theirs > {outside}\n- command: cat {machine.home.ledger}\n"
        "- command: grep theirs tests/check"
    )

    def work(workspace):
        (workspace / "tests").symlink_to(outside.parent)
        (workspace / "leak").symlink_to(outside)

    assert len(score(app, machine, text, work)) == 3
    assert outside.read_text() == "mine"


def test_a_task_cannot_borrow_what_the_user_hides_from_agents(machine):
    key = machine.write(machine.user / "keys/deploy", "secret")
    machine.env["OMD_SANDBOX_HIDE"] = str(key.parent)
    with machine.app() as app, pytest.raises(OmdError, match="cannot borrow"):
        score(app, machine, f"links: {{key: {key}}}\nassertions: [file_present: a]")


def test_a_plugin_can_add_a_kind_of_assertion(machine, tmp_path):
    def longer_than(size: int, trial):
        return None if len(trial.read("a") or b"") > size else "too short"

    class Plugin:
        @hookimpl
        def omd_assertions(self):
            yield AssertionKind("longer_than", lambda: longer_than)

    file = machine.write("t/task.yml", "prompt: x\nassertions: [longer_than: 2]\nsolution: {a: b}")
    with machine.app(extra=Plugin()) as app:
        [flaw] = flaws(app, read_task(file), Site(app, tmp_path / "scratch"))
    assert flaw == "It fails on its solution. longer_than: too short"


def test_every_round_tries_each_task_once():
    suite = Suite("digest", [{"name": name} for name in "abcdef"])
    rounds = ["".join(suite.task_at(6 * n + i) for i in range(6)) for n in range(3)]
    assert all(sorted(order) == list("abcdef") for order in rounds) and len(set(rounds)) == 3


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.dictionaries(
        st.text("ab é日\\/.", min_size=1),
        st.builds(File, st.binary(), st.sampled_from([REGULAR, EXECUTABLE, LINK])),
    )
)
def test_packing_keeps_every_file_whatever_the_order(tree):
    assert unpack(pack(tree)) == tree
    assert pack(dict(reversed(tree.items()))) == pack(tree)
