import shlex
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omd_sandbox import shell

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def programs(text):
    return [invocation.program for invocation in shell.invocations(text)]


@pytest.mark.parametrize(
    "text",
    [
        *("cd x && rm y", "a | rm y", "a\nrm y", "a & rm y", "(rm y)", "{ rm y; }", "! rm y"),
        *("A=1 rm y", ">x rm y", "/bin/rm y", "\\rm y", "a\n\\rm y", "r''m y", "r\\\nm y"),
        *("$'\\x72m' y", "$HOME/bin/rm y", "é; rm y", "a\r#; rm y", "# a \\\nrm y"),
        *("a $(rm y)", 'a "`rm y`"', "a <(rm y)", "x=$(rm y)", "a ${x:-`rm y`}", "a >$(rm y)"),
        *("a `b \\`rm y\\``", "[[ $(rm y) ]]", "export x=$(rm y)", "a $((1 + $(rm y)))"),
        *("if a; then rm y; fi", "for x in a; do rm $x; done", "for x in $(rm y); do a; done"),
        *("case a in a) rm y;; esac", "f() { rm y; }", "while a; do rm y; done"),
        *("cat <<E\n`rm y`\nE", "cat <<E\na `rm y` $b\nE", "cat <<E\n$(rm y)\nE"),
        *("cat <<E | rm y\na\nE", "cat <<E && rm y\na\nE", "bash <<'E'\nrm y\nE", "sh <<<'rm y'"),
        *("sudo -u root env -i A=1 rm y", "timeout -s KILL 5 rm y", "nice -n5 rm y", "time rm y"),
        *("a | xargs -n 1 rm", "xargs -I{} rm {}", "find . -exec rm {} +", "command rm y"),
        *("bash -o pipefail -lc 'a; rm y'", "eval 'rm y'", "trap 'rm y' EXIT", "watch 'rm y'"),
        *("time (rm y)", "time { rm y; }", "env -S 'rm y'", "flock f -c 'rm y'"),
        *("fd a -x rm", "fd -HX rm {}", "parallel -j2 rm ::: y", "a | parallel 'b; rm {}'"),
    ],
)
def test_a_program_is_found_wherever_it_would_run(text):
    assert "rm" in programs(text)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "echo rm y",
            "echo 'a; rm y'",
            "a # ; rm y",
            "echo '$(rm y)'",
            "git rm y",
            "echo \\`rm\\`",
        ),
        *("cat <<'E'\n$(rm y)\nE", "cat <<E\nrm y\nE", "command -v rm", "bash rm", "[ -f rm ]"),
        *("git commit -m \"$(cat <<'E'\nDon't `rm`\nE\n)\"", "a \\\n  rm", "echo === rm ==="),
    ],
)
def test_a_name_that_is_only_mentioned_is_not_a_program(text):
    assert not {"rm", None} & set(programs(text))


@pytest.mark.parametrize(
    "text",
    [
        *("$x y", "$(a) y", "r? y", "{rm,y}", 'eval "$x"', 'bash -c "a $x"', "a | sh", "a 'b"),
        *("a\n\\\nrm y", "a == b; rm y ]", "cat <<E\n  $(rm y)\nE", "a\0"),
        pytest.param("a " * shell.MAX_CHARACTERS, id="long"),
        pytest.param("a $(" * 2000 + ")" * 2000, id="deep"),
        pytest.param("sudo " * 2000 + "a", id="wrapped"),
    ],
)
def test_what_cannot_be_told_is_never_taken_for_harmless(text):
    assert {"rm", None} & set(programs(text))


def test_redirects_and_operators_belong_to_the_right_command():
    first, second, third = shell.parse("A=1 a && b | c >out d 2>&1 || ! (e) <in &").pipelines

    assert [(p.then, p.negated) for p in (first, second, third)] == [
        ("&&", False),
        ("||", False),
        ("&", True),
    ]
    assert [(a.name, a.value.value) for a in first.stages[0].assignments] == [("A", "1")]
    assert [stage.argv for stage in second.stages] == [("b",), ("c", "d")]
    assert [r.target.value for r in second.stages[1].redirects if r.writes] == ["out"]
    assert (third.stages[0].kind, third.stages[0].redirects[0].operator) == ("subshell", "<")


def test_an_expansion_stays_as_written_and_words_know_their_place():
    text = 'é "$DIR/a b"/$(c "d") \'$e\''
    *_, command = shell.parse(text).commands()

    assert command.argv == ("é", '$DIR/a b/$(c "d")', "$e")
    assert [word.static for word in command.words] == [True, False, True]
    assert all(text[word.start : word.end] == word.text for word in command.words)


def test_a_long_list_is_read_whole():
    assert len(programs(" && ".join(["a"] * 3000))) == 3000


@quick
@given(st.lists(st.text(st.characters(exclude_characters="\0"), max_size=8), max_size=4))
def test_quoted_arguments_come_back_unchanged(arguments):
    script = shell.parse(shlex.join(["a", *arguments]))

    assert script.problem or [c.argv for c in script.commands()] == [("a", *arguments)]


PIECES = [*"ab \n;&|()'\"`\\#={}!", " m ", "$(", "$a", "\\\n", "<<E\n", "\nE\n", "&&", "==", "2>&1"]


@quick
@given(st.lists(st.sampled_from([*PIECES, *[" m "] * 6]), max_size=9).map("".join))
def test_a_command_that_bash_runs_is_found_or_reported_as_unknown(tmp_path_factory, text):
    ran = subprocess.run(
        ["bash", "-c", 'm() { echo RAN >&9; }; exec 9>&1; PATH=; eval "$1"', "bash", text],
        capture_output=True,
        cwd=tmp_path_factory.mktemp("bash"),  # ">&1a" writes a file.
        stdin=subprocess.DEVNULL,
        check=False,
    )

    assert b"RAN" not in ran.stdout or {"m", None} & set(programs(text))


def test_importing_the_parser_does_not_load_tree_sitter():
    code = "import sys, omd_sandbox.shell; sys.exit('tree_sitter' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
