"""``released_rows.json`` holds what release 0.1.0 stored for one project, with a scripted eval."""

import json
from pathlib import Path

import pytest

from omd_contracts.evidence import AssetRemoved, AssetSaved, AssetUsed, list_gaps
from omd_discovery._tables import _STEPS
from omd_optimizer._tables import _TABLES, EVIDENCE


@pytest.fixture
def stored(machine, app, project):
    text = Path(__file__).with_name("released_rows.json").read_text("utf-8")
    rows = json.loads(text.replace("$PROJECT", str(machine.workspace)))
    machine.write(".dsh/skills/bad/SKILL.md", rows.pop("skill"))
    workspace = project.session.workspace
    app.trust.accept(workspace, app.trust.changes(workspace))
    with machine.app() as released:
        released.ledger.migrate("omd-discovery", _STEPS[:1])
        released.ledger.migrate("omd-optimizer", _TABLES[:1])
        for table, values in rows.items():
            for row in values:
                released.ledger.execute(
                    f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row
                )
    return rows


def test_every_event_is_read_with_the_project_that_it_recorded(stored, app, machine):
    shared = [row[0] for row in stored["events"] if row[2] in {kind.type for kind in EVIDENCE}]

    assert [event.id for event in app.events.read(*EVIDENCE)] == shared
    assert not [problem for problem in app.problems if problem.startswith("stored")]
    changes = app.events.read(AssetSaved, AssetRemoved)
    assert {event.asset.project for event in changes} == {str(machine.workspace)}
    assert {event.asset.project for event in app.events.read(AssetUsed)} == {None}


def test_dismissals_commands_uses_and_verdicts_are_kept(stored, project):
    project.call("capability_search", {"action": "report_gap", "query": "convert heic photos"})
    found = project.suggest()
    unload, forge = found["dismissed"]
    assert "make check" in found["title"] and "heic" in forge["title"]

    project.slash(f"restore {unload['id']}")

    text = project.slash()
    assert text.startswith("Unload skill:bad") and "says harms" in text and "Used 1 time" in text


def test_a_gap_with_no_project_is_listed_everywhere_until_one_meets_it_again(stored, project):
    other = project.beside("other")
    [old] = list_gaps(project.session)
    assert list_gaps(other.session) == [old] and other.suggest()["dismissed"] == []

    other.call("capability_search", {"action": "report_gap", "query": "converting heic photos"})

    assert [(gap.id, gap.count) for gap in list_gaps(other.session)] == [(old.id, 4)]
    assert list_gaps(project.session) == []
