"""``released_home.json`` holds the ledger and blobs of four runs that omd-eval 0.1.0 made."""

import base64
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from omd_core import digest
from omd_eval._listing import run_rows, transcript_of
from omd_eval._reports import html
from omd_eval._results import result_of
from omd_eval._runs import carry_out


def test_runs_of_the_first_release_open_and_keep_their_verdicts_and_approvals(machine, omd):
    stored = json.loads(Path(__file__).with_name("released_home.json").read_bytes())
    machine.home.create()
    with closing(sqlite3.connect(machine.home.ledger)) as ledger:
        ledger.executescript("\n".join(stored["ledger"]))
    for content in map(base64.b64decode, stored["blobs"]):
        machine.write(machine.home.blobs / digest(content)[:2] / digest(content), content)

    with machine.app() as app:
        outcomes = {row["id"]: row["outcome"] for row in run_rows(app)}
        result, revoked = (result_of(app, prefix) for prefix in ("01a3", "0786"))

        assert outcomes == {
            "01a3551a8bbb": "helps",
            "e2d95b38f4c6": "improved",
            "ef50fb1fbbbe": "passed",
            "07860d046d8d": "failed (0 of 60 pairs)",
        }
        assert result.suite_approved and not revoked.suite_approved
        assert [grant["digest"] for grant in app.decisions.grants()] == [result.plan.suite]
        assert "answer is missing" in transcript_of(result, 1)["transcript"]
        assert "helps" in html(result)
        assert carry_out(app, result.plan).as_data() == result.as_data()

    omd("eval", "revoke", "01a3")
    assert omd("proposals", "grants", "--json").json == []
