"""What a session would not have run into is never scored. The harness is a stand-in."""

import pytest

from omd_contracts.evaluation import Transcript
from omd_mcp._link import ServerNotStarted
from omd_node._install import NotDownloaded


def failing_once(lab, cause):
    text = "The MCP server db did not start. pyright is not installed and OMD_OFFLINE=1."
    errors = [{"tool": "any", "arguments": {}, "text": text, "is_error": True, "causes": [cause]}]

    def agent(*given):
        return Transcript(entries=[errors.pop()]) if errors else lab.solves_with_the_skill(*given)

    lab.agent = agent
    lab.task()


@pytest.mark.parametrize(
    ("cause", "verdict"),
    [(ServerNotStarted.__name__, "passed"), ("OmdError", "failed")],
)
def test_a_server_that_does_not_start_earns_another_attempt(lab, cause, verdict):
    failing_once(lab, cause)
    assert lab.run("run").verdict == verdict


def test_a_missing_program_is_downloaded_before_the_next_attempt(lab, monkeypatch):
    downloads = []
    monkeypatch.setattr("omd_eval._bench._download", lambda app: downloads.append(app) or "")
    lab.session.app.environ = {**lab.session.app.environ, "OMD_OFFLINE": ""}
    failing_once(lab, NotDownloaded.__name__)

    assert (lab.run("run").verdict, len(downloads)) == ("passed", 1)
