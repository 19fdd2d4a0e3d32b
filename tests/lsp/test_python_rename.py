"""What a Python rename resolves, asks about and refuses, through the real server."""

from string import Template

import pytest

from omd_core import OmdError

# Each ${name} marks a place that renaming that name must change, and no other place may.
RESOLVED = {
    "pkg/__init__.py": "",
    "pkg/core.py": '''\
def ${tally}():
    """Counts, as tally always did.

    >>> ${tally}()
    >>> Box().${unpack}()
    """
class Box[T]:
    __slots__ = ("${lid}", "other")
    ${__own} = 1
    def __init__(self): self.${lid} = "😀"
    def ${unpack}(self): ...
    def ${go}(self, peer): return peer.${__own}
class Crate:
    def ${go}(self, peer): ...
class Jar:
    def go(self): ...
''',
    "use.py": """\
from unittest import mock
from pkg import core
def f(x, y: core.Box | core.Crate, jar: core.Jar):
    x.${unpack}(), f"é{x.${lid}}", getattr(x, "${unpack}")()  # x.unpack
    y.${go}(1), jar.go(), hasattr(jar, "go"), core.Box._Box${__own}
    mock.patch("pkg.core.${tally}"), mock.patch("pkg.core.Box.${unpack}")
    mock.patch.object(core, '${tally}')
""",
    "README.rst": "Use tally.\n\n>>> from pkg.core import ${tally}\n>>> ${tally}()\n",
    "pyproject.toml": '[project.scripts]\ntally = "pkg.core:${tally}"\n',
}
DOUBTFUL = """\
class Stack:
    def ${ours}(self, item): ...
    def peek(self): ...
class Heap:
    def ${rival}(self, item): ...
def f(either):
    either.${either}(1)
def g(mine):
    mine.${mine}(mine.peek())
def h(names):
    names.append(1), names.extend([])
    return {"append": 1}
"""
REFUSED = """\
import cmd, threading
class Job(threading.Thread):
    def run(self): ...
    def __len__(self): ...
    def above(self): ...
class Heir(Job):
    def below(self): ...
class Shell(cmd.Cmd):
    def do_quit(self, line): ...
class Leaf: ...
class Walker:
    def walk(self, node): return getattr(self, f"visit_{type(node).__name__}")()
    def visit_Leaf(self): ...
class Printer:
    def show(self, token={"kind": "heading"}): return getattr(self, token["kind"])()
    def heading(self): ...
class Sink:
    def flush(self): ...
    def get(self, key): ...
def f(x: Sink | dict): x.get(1)
"""


def test_what_can_mean_nothing_else_is_renamed_without_a_question(machine, agent):
    names = {name: name for name in ("tally", "unpack", "lid", "go", "__own")}
    files = {machine.write(p, Template(t).substitute(names)): t for p, t in RESOLVED.items()}
    warnings = {}

    for name in names:
        names[name] = f"{name}2"
        symbol = "Box.go" if name == "go" else name
        line = {"lid": 10, "__own": 9}.get(name)
        proposal = agent.propose("pkg/core.py", symbol, names[name], line=line)
        agent.apply(proposal)
        warnings[name] = proposal["warnings"]
        for file, text in files.items():
            assert file.read_text() == Template(text).substitute(names)

    assert warnings["go"][0] == "Also renamed in classes that share a use of go: pkg/core.py:13:7"
    assert "no other class in use has such a unpack: use.py:4:7" in warnings["unpack"][0]


def test_doubtful_places_are_shown_and_nothing_is_proposed_until_each_is_chosen(machine, agent):
    def text(*renamed):
        marks = dict.fromkeys(("ours", "rival", "either", "mine"), "append")
        return Template(DOUBTFUL).substitute(marks | dict.fromkeys(renamed, "fresh"))

    def ask(**choice):
        asked = {"file_path": "a.py", "symbol": "Stack.append", "new_name": "fresh"}
        return agent.call("semantic_refactor", "prepare_rename", **asked, **choice)

    def result_of(**choice):
        agent.apply(ask(**choice)["proposal"])
        renamed = file.read_text()
        file.write_text(text())
        return renamed

    file = machine.write("a.py", text())

    doubts = {int(each["at"][0].split(":")[1]): each for each in ask()["doubtful"]}
    ids = {line: each["id"] for line, each in doubts.items()}
    advice = {line: each["advice"] for line, each in doubts.items()}
    assert advice == {5: "include", 7: "check", 9: "include", 11: "leave", 12: "leave"}
    assert doubts[7]["at"] == ["a.py:7: either.append(1)"] and "Heap" in doubts[7]["why"]
    assert ask(include=[ids[5], ids[9]], leave=[ids[11], ids[12]])["doubtful"] == [doubts[7]]
    with pytest.raises(OmdError, match="Both included and left"):
        ask(include=[ids[5]], leave=[ids[5]])
    assert agent.session.app.proposals.having() == []

    chosen = {"include": [ids[5], ids[7], ids[9]], "leave": [ids[11], ids[12]]}
    assert result_of(**chosen) == text("ours", "rival", "either", "mine")
    assert result_of(include=["a.py:9"], leave=[*ids.values()]) == text("ours", "mine")
    assert result_of(include_untyped=True, leave=[ids[11]]) == text("ours", "either", "mine")
    file.write_text(f"{text()}def later(either):\n    either.append(2)\n")
    with pytest.raises(OmdError, match=f"Not among the doubtful places: {ids[7]}"):
        ask(**chosen)


def test_a_stand_in_a_repr_and_an_option_of_the_same_name_are_asked_about(machine, agent):
    machine.write(
        "a.py",
        "class Clock:\n    def tick(self): ...\n    dry_run = False\n"
        "class Fake:\n    def tick(self): ...\n"
        "def f(clock: Clock, args):\n    clock.tick(), '--dry-run', args.dry_run\n"
        "assert repr(f) != 'Clock()'\n"
        "class Bell:\n    def ring(self): ...\nMute = namedtuple('Mute', 'ring')\n",
    )
    machine.write(
        "a.md", "A Clock.\r\n\r\n>>> f()\r\nTraceback:\r\n...\r\nClock: late\r\n\r\nClock:"
    )

    for symbol, line in (("Clock.tick", 5), ("Clock.dry_run", 7), ("Clock", 8)):
        asked = {"file_path": "a.py", "symbol": symbol, "new_name": "fresh"}
        [doubt] = agent.call("semantic_refactor", "prepare_rename", **asked)["doubtful"]
        assert doubt["at"][-1].startswith(f"a.py:{line}: ")
    assert doubt["at"][0] == "a.md:6: Clock: late"
    asked["symbol"] = "Bell.ring"
    [doubt] = agent.call("semantic_refactor", "prepare_rename", **asked)["doubtful"]
    assert doubt["advice"] == "check" and "made by namedtuple" in doubt["why"]


def test_a_rename_that_cannot_be_right_is_refused_with_the_cause(machine, agent):
    machine.write("a.py", REFUSED)
    cases = [
        ("overrides Thread.run, which belongs to a library", "run", "fresh"),
        ("Python itself calls it", "__len__", "fresh"),
        ("already has below, at a.py:7:9", "above", "below"),
        ("already has above, at a.py:5:9", "below", "above"),
        ("its base class Cmd finds it", "do_quit", "fresh"),
        ("put together at run time: a.py:12", "visit_Leaf", "fresh"),
        ("visit_Leaf is found by this class's name", "Leaf", "fresh"),
        ("known only at run time: a.py:15", "heading", "fresh"),
        ("libraries call it by that name", "flush", "fresh"),
        ("can also mean dict.get", "Sink.get", "fresh"),
    ]

    for message, symbol, new_name in cases:
        with pytest.raises(OmdError, match=message):
            agent.propose("a.py", symbol, new_name)

    assert not agent.propose("a.py", "above")["warnings"]
