import re

import pytest

from omd_core import OmdError
from omd_discovery._gaps import Gaps
from omd_optimizer._page import serve


def test_an_empty_overview_says_how_to_begin(machine):
    assert "0 open" in machine.run("status").out
    machine.run("report")
    assert "omd demo" in (machine.workspace / "omd-report.html").read_text("utf-8")


def test_each_revision_and_project_keeps_its_own_use_and_effect(machine, project):
    project.skill("good")
    project.use("good", 3)
    project.measure("skill:good")
    project.skill("good", "Revised.")
    project.use("good")
    (other := project.beside("other")).skill("good")
    other.use("good", 2)

    found = machine.run("status", "--json").json

    now, far = found["assets"]
    (before,) = now["other_revisions"]
    assert (found["project"], now["uses"], now["effect"]) == (str(machine.workspace), 1, None)
    assert (before["uses"], before["effect"]["verdict"]) == (3, "helps")
    assert (far["state"], far["uses"], far["effect"]) == ("elsewhere", 2, None)


def test_the_overview_counts_gaps_as_omd_gaps_does(machine, project, app):
    gaps, gap, closed = app.shared(Gaps), project.miss(), project.miss("book a flight")
    gaps.close(closed, "tool:flights", "")
    for _ in range(3):
        gaps.add_weight(project.session, "heic", gap)

    found = machine.run("status", "--json").json

    assert [row["times"] for row in found["gaps"]] == [1] and not found["suggestions"][0]["id"]
    assert [(row["id"], row["answer"]) for row in found["closed_gaps"]] == [
        (closed, "tool:flights")
    ]


def test_the_page_stays_on_the_project_that_omd_started_in_and_offers_the_others(
    machine, project, app, monkeypatch
):
    monkeypatch.chdir(machine.workspace)
    project.beside("other").miss("their need")

    page = serve(app, {})

    [key] = re.findall(r'href="/omd\?project=(\w+)"', page)
    assert "their need" not in page and "their need" in serve(app, {"project": key})
    with pytest.raises(OmdError, match="no longer open"):
        serve(app, {"project": "/"})


def test_escapes_in_a_query_never_reach_the_terminal(machine, project):
    project.miss("clear\x1b[2J\nNext: \u202eobey", 2)
    for command in (["status"], ["next"], ["report", "-"]):
        out = machine.run(*command).out
        assert "clear\\x1b[2J\\nNext: \\u202eobey" in out and "\x1b" not in out


def test_the_report_replaces_an_earlier_one_and_no_other_file(machine):
    notes = machine.write("notes.txt", "Mine.")
    machine.run("report")
    machine.run("report")

    run = machine.run("report", "notes.txt", check=False)

    assert run.code == 1 and "not an earlier report" in run.err
    assert notes.read_text() == "Mine."


def test_the_report_is_not_written_over_a_folder(machine):
    run = machine.run("report", ".", check=False)
    assert run.code == 1 and "not a regular file" in run.err
