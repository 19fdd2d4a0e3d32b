"""Renames through the real language servers."""

import stat

import pytest

from omd_core import OmdError


@pytest.mark.parametrize("symbol", ["total", "rate", "area", "scale", "sides", "add"])
def test_a_cold_python_server_renames_exactly(sample, agent, symbol):
    project = sample("python")

    proposal = agent.propose(**project.renames[symbol])
    assert project.on_disk() == project.expected()
    result = agent.apply(proposal)

    assert project.on_disk() == project.expected(**{symbol: "fresh"})
    assert result["new_diagnostics"] == 0


@pytest.mark.parametrize("configured", [False, True])
def test_typescript_is_renamed_exactly_with_no_node_modules(
    with_npm, machine, sample, agent, configured
):
    project, done = sample("typescript"), {}
    if configured:
        machine.write("tsconfig.json", '{"include": ["src"]}')

    for symbol, asked in project.renames.items():
        done[symbol] = f"{symbol}2"
        result = agent.rename(**asked, new_name=done[symbol])
        assert project.on_disk() == project.expected(**done)
        assert result["new_diagnostics"] == 0


def test_a_shorthand_property_keeps_its_key(with_npm, machine, agent):
    file = machine.write("a.js", "const size = 1;\nexport const box = { size };\n")

    proposal = agent.propose("a.js", "size", line=1)
    agent.apply(proposal)

    assert file.read_text() == "const fresh = 1;\nexport const box = { size: fresh };\n"
    assert "a.js:2:22" in proposal["warnings"][0]


def test_clangd_on_path_renames_across_files(program, sample, agent):
    program("clangd")
    project = sample("c")

    result = agent.rename(**project.renames["total"])

    assert project.on_disk() == project.expected(total="fresh")
    assert result["notes"] == ["0 new diagnostics in 4 files checked."]


def test_the_review_is_a_diff_and_lists_every_remaining_mention(machine, sample, agent):
    sample("python")
    machine.write("dynamic.py", "import shop\nf = 'the grand total'  # total\nsubtotal = 1\n")
    machine.write("README.md", "Call `total`.\n")
    machine.write(".env", "total=hunter2\n")
    machine.write("old.txt", b"caf\xe9 total")

    proposal = agent.propose("shop/core.py", "total", line=1)

    review = agent.review(proposal)
    assert "-def total(items, rate=1):\n  | +def fresh(items, rate=1):" in review
    for place in ("dynamic.py:2:16", "dynamic.py:2:26", "README.md:1:7", "shop/core.py:16:9"):
        assert f"| {place}: " in review
        assert place in " ".join(proposal["warnings"])
    assert "| .env:1:1" in review and "| old.txt" in review
    assert "hunter2" not in review and "dynamic.py:3" not in review


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_bytes_outside_the_edits_and_modes_are_kept(machine, agent, ending):
    texts = {
        "a.py": "\ufeffdef {0}(): pass~__all__ = ['😀', '{0}']~",
        "b é#.py": "\ufefffrom a import {0}~x = '😀é'; {0}()\t ~y = '\x0c\u2028', {0}",
    }
    for path, text in texts.items():
        machine.write(path, text.format("old").replace("~", ending)).chmod(0o751)

    assert agent.lsp("references", "a.py", symbol="old")["locations"][1].startswith("b é#.py:1:15:")
    agent.rename("b é#.py", line=2, column=12, new_name="größe")

    for path, text in texts.items():
        file = machine.workspace / path
        assert file.read_bytes() == text.format("größe").replace("~", ending).encode()
        assert stat.S_IMODE(file.stat().st_mode) == 0o751


def test_only_diagnostics_that_the_rename_added_are_reported(machine, agent):
    machine.write("a.py", "def old(n: int): ...\ndef taken(): ...\nold(1)\nmissing_before\n")

    proposal = agent.propose("a.py", "old", "taken")
    result = agent.apply(proposal)

    assert proposal["warnings"] == ["taken is already used in edited files and may clash: a.py:2:5"]
    assert [line.split(": ")[0] for line in result["notes"][1:]] == ["a.py:3:7"]


@pytest.mark.parametrize("symbol", ["A.old", "A.old.by", "make.size", "make"])
def test_a_stub_file_and_the_subclasses_it_omits_follow_their_module(machine, agent, symbol):
    stub = "class A:\n    def old(self, by): ...\ndef make(size): ...\n"
    texts = {"m.pyi": stub, "m.py": f"{stub}class _B(A):\n    def old(self, by): ...\n"}
    texts["use.py"] = "from m import A, make\nA().old(by=make(size=1))\n"
    files = {machine.write(path, text): text for path, text in texts.items()}

    agent.rename("m.py", symbol)

    for file, text in files.items():
        assert file.read_text() == text.replace(symbol.split(".")[-1], "fresh")


def test_mentions_past_the_limit_are_flagged_and_never_guessed_at(machine, agent, monkeypatch):
    monkeypatch.setattr("omd_lsp._plan.MAX_RESOLVED", 1)
    machine.write("a.py", "class A:\n    def old(self): ...\nclass B:\n    old = 1\nB.old\n")

    proposal = agent.propose("a.py", "A.old", include_untyped=True)

    assert proposal["effects"] == ["Makes 1 edit in 1 file."]
    assert "too many to look up: a.py:5:3" in proposal["warnings"][0]


def test_a_module_is_refused_but_its_alias_is_renamed(machine, agent):
    machine.write("pack/__init__.py", "")
    machine.write("pack/old.py", "x = 1\n")
    machine.write("a.py", "import json, pack\nfrom pack import old\njson.loads(old.x)\n")
    aliased = machine.write("b.py", "import json as js\njs.loads('1')\n")

    for name in ("json", "pack", "old"):
        with pytest.raises(OmdError, match=f"{name} is a module"):
            agent.propose("a.py", name)
    agent.rename("b.py", "js")

    assert aliased.read_text() == "import json as fresh\nfresh.loads('1')\n"


def test_the_mark_before_a_name_is_never_dropped(with_npm, machine, agent):
    sheet = machine.write("a.scss", "$size: 1;\n.old { top: $size }\n.old a { top: 0 }\n")
    code = machine.write("a.ts", "export class A { #old = 1; f() { return this.#old } }\n")
    expected = {file: file.read_text().replace("old", "fresh") for file in (sheet, code)}

    agent.rename("a.scss", "old")
    agent.rename("a.ts", "old")

    assert {file: file.read_text() for file in expected} == expected
    with pytest.raises(OmdError, match=r"must start with \$"):
        agent.propose("a.scss", "$size")


def test_no_source_is_passed_over_in_silence(with_npm, machine, agent):
    use = 'import { old } from "./a"\nold("\0")\n'
    machine.write("a.ts", "export function old() {}\n")
    with_nul = machine.write("nul.ts", use)
    machine.write("wide.ts", "declare const other: any\nother.old()\n".encode("utf-16"))
    machine.write(".gitignore", "lib\n")
    machine.write("src/lib/b.ts", "")

    proposal = agent.propose("a.ts", "old")
    agent.apply(proposal)

    assert with_nul.read_text() == use.replace("old", "fresh")
    assert "not UTF-8: wide.ts" in proposal["warnings"][0]
    assert proposal["effects"][-1] == "Not searched, as .gitignore names them: src/lib/"


def test_an_override_is_found_through_an_aliased_base(machine, agent):
    machine.write("a.py", "class A:\n    def old(self): ...\n")
    heir = machine.write("b.py", "from a import A as Z\nclass B(Z):\n    def old(self): ...\n")

    agent.rename("a.py", "old")

    assert "def fresh" in heir.read_text()


def test_a_rename_spans_the_projects_of_a_monorepo(machine, agent):
    for name in ("one", "two"):
        machine.write(f"packages/{name}/pyproject.toml", f"[project]\nname = '{name}'\n")
    machine.write("packages/one/src/one/__init__.py", "def old(): ...\n")
    user = machine.write("packages/two/two/__init__.py", "from one import old\n")

    agent.rename("packages/one/src/one/__init__.py", "old")

    assert user.read_text() == "from one import fresh\n"


def test_what_cannot_be_renamed_is_an_error_that_names_the_cause(machine, agent):
    machine.write("a.py", "import json\nx = len([])  # a remark\njson.loads('1')\n")
    machine.write("latin.py", b"x = '\xe9'\n")
    outside = machine.write(machine.folder / "outside.py", "x = 1\n")
    (machine.workspace / "link.py").symlink_to(outside)
    machine.write(".git/hooks/x.py", "x = 1\n")
    cases = [
        ("nothing to rename", ("a.py", "remark")),
        ("installed library", ("a.py", "loads")),
        ("not a valid name", ("a.py", "x", "class")),
        ("not a valid name", ("a.py", "x", "a\nb")),
        ("already named", ("a.py", "x", "x")),
        ("does not occur", ("a.py", "y")),
        ("not UTF-8", ("latin.py", "x")),
        ("is not a file", ("absent.py", "x")),
        ("No language server handles", ("a.txt", "x")),
        ("outside the workspace", ("link.py", "x")),
        ("Git's own data", (".git/hooks/x.py", "x")),
    ]

    for message, arguments in cases:
        with pytest.raises(OmdError, match=message):
            agent.propose(*arguments)

    assert agent.session.app.proposals.having() == []


def test_omds_state_is_never_renamed_even_inside_the_workspace(machine, start):
    plugin = machine.write(machine.home.root / "forged-plugins/p.py", "from a import old\n")
    machine.write(machine.user / "a.py", "def old(): ...\n")
    agent = start(machine.user)

    for path in (str(plugin), "a.py"):
        with pytest.raises(OmdError, match="inside OMD's own state"):
            agent.propose(path, "old")


def test_a_read_only_session_can_navigate_but_not_rename(machine, sample, start):
    project = sample("python")
    earlier = start().propose("shop/core.py", "total", line=1)
    machine.env["DSH_PERMISSION_MODE"] = "read-only"
    agent = start()

    assert agent.lsp("definition", "shop/shapes.py", symbol="Plot")["locations"]
    with pytest.raises(OmdError, match="read-only"):
        agent.propose("shop/core.py", "total", line=1)
    with pytest.raises(OmdError, match="read-only"):
        agent.apply(earlier)
    assert project.on_disk() == project.expected()


@pytest.mark.parametrize("change", ["edited", "linked"])
def test_a_file_changed_after_the_review_makes_the_rename_stale(machine, agent, change):
    first = machine.write("a.py", "def old(): ...\n")
    second = machine.write("sub/b.py", "from a import old\n")
    proposal = agent.propose("a.py", "old")
    if change == "edited":
        second.write_text("from a import old  # mine\n")
    else:
        second.parent.symlink_to(second.parent.rename(machine.folder / "moved"))

    with pytest.raises(OmdError, match=r"stale.*sub/b\.py"):
        agent.apply(proposal)

    assert "old" in first.read_text() and "old" in second.read_text()


def test_the_command_line_proposes_applies_and_undoes_in_separate_processes(machine, sample):
    project = sample("python")
    asked = {"action": "prepare_rename", "new_name": "fresh", **project.renames["area"]}

    proposal = machine.call("semantic_refactor", **asked)["proposal"]
    assert "0 new diagnostics in 3 files" in machine.approve(proposal).out
    assert project.on_disk() == project.expected(area="fresh")

    machine.write("shop/core.py", "later work")
    refused = machine.run("proposals", "undo", proposal["id"], "--yes", check=False)
    assert refused.code == 1 and "shop/core.py" in refused.err
    machine.write("shop/core.py", project.expected(area="fresh")["shop/core.py"])
    machine.run("proposals", "undo", proposal["id"], "--yes")
    assert project.on_disk() == project.expected()


def test_a_rule_against_changing_any_of_its_files_stops_a_rename(machine, agent):
    machine.write("a.py", "def total():\n    pass\n")
    machine.write("locked/b.py", "from a import total\n")
    machine.write(".claude/settings.json", '{"permissions": {"deny": ["Edit(locked/**)"]}}')

    with pytest.raises(OmdError, match=r"also change locked/b\.py\. The rule Edit"):
        agent.propose("a.py", "total")
