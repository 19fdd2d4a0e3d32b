"""Servers that are slow, wrong or overreaching. These are scripted."""

import json

import pytest

from omd_core import OmdError


def edit(start, end, text="fresh"):
    start, end = ({"line": line, "character": column} for line, column in (start, end))
    return {"range": {"start": start, "end": end}, "newText": text}


@pytest.fixture
def files(machine):
    return [machine.write(name, "é😀 old\r\n😀😀old") for name in ("a.toy", "b.toy")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_edits_land_right_in_any_negotiated_encoding(files, scripted, encoding):
    scripted(encoding=encoding).rename("a.toy", line=1, column=5)

    assert [file.read_bytes() for file in files] == ["é😀 fresh\r\n😀😀fresh".encode()] * 2


def test_a_rename_waits_until_the_server_has_indexed(files, scripted):
    proposal = scripted(index_seconds=1).propose("a.toy", "old", line=1)

    assert proposal["effects"][0] == "Makes 4 edits in 2 files."


def test_a_server_that_never_finishes_indexing_proposes_nothing(files, scripted):
    with pytest.raises(OmdError, match="still indexing"):
        scripted(index_seconds=600, timeout_seconds=3).propose("a.toy", "old", line=1)


def test_a_partial_rename_is_caught_by_the_references(files, scripted):
    [warning] = scripted(partial=True).propose("a.toy", "old", line=1)["warnings"]

    assert "referring to the renamed symbol" in warning and "b.toy:1:5, b.toy:2:5" in warning


def test_a_multi_line_edit_is_applied_as_sent_with_the_files_own_endings(files, scripted):
    changes = {files[0].as_uri(): [edit((0, 4), (1, 99), "fresh\n\n  fresh")]}

    scripted(rename={"changes": changes}).rename("a.toy", "old", line=1)

    assert files[0].read_bytes() == "é😀 fresh\r\n\r\n  fresh".encode()


def test_unsafe_answers_are_refused(machine, files, scripted):
    uri, old = files[0].as_uri(), edit((0, 4), (0, 7))
    link = machine.workspace / "link.toy"
    link.symlink_to(machine.write(machine.folder / "outside.toy", "é😀 old"))
    stale = {"textDocument": {"uri": uri, "version": 99}, "edits": [old]}
    answers = {
        "nothing to rename": {"changes": {uri: []}},
        "outside the workspace": {"changes": {link.as_uri(): [old]}},
        "overlap": {"changes": {uri: [old, edit((0, 3), (1, 0))]}},
        "would replace": {"changes": {uri: [edit((0, 3), (0, 6))]}},
        "inside a character": {"changes": {uri: [edit((0, 2), (0, 7))]}},
        "would delete a file": {"documentChanges": [{"kind": "delete", "uri": uri}]},
        "old version": {"documentChanges": [stale]},
    }

    for message, answer in answers.items():
        with pytest.raises(OmdError, match=message):
            scripted(rename=answer).propose("a.toy", "old", line=1)


def test_a_server_can_neither_push_an_edit_nor_write_the_workspace(files, scripted):
    agent = scripted(push={"changes": {files[0].as_uri(): [edit((0, 4), (0, 7))]}})

    facts = json.loads(agent.lsp("hover", "a.toy", symbol="old", line=1)["hover"])

    assert facts["reply"]["applied"] is False and facts["write"] == "refused"
    assert "fresh" not in files[0].read_text()


def test_a_server_that_dies_hangs_or_is_missing_gives_the_cause(files, scripted, start):
    absent = {"command": ["no-such-server"], "extensions": {".toy": "toy"}}
    agents = {
        "ended. no licence": scripted(die="no licence"),
        "did not answer initialize": scripted(ignore="initialize", timeout_seconds=0.2),
        "no-such-server is not on PATH": start(servers={"toy": absent}),
        "needs command and extensions": start(servers={"toy": {"command": ["x"]}}),
    }

    for message, agent in agents.items():
        with pytest.raises(OmdError, match=message):
            agent.lsp("hover", "a.toy", symbol="old", line=1)
