def test_an_empty_overview_says_how_to_begin(machine):
    assert "0 open" in machine.run("status").out
    machine.run("report")
    assert "omd demo" in (machine.workspace / "omd-report.html").read_text("utf-8")


def test_each_revision_keeps_its_own_use_and_effect(machine, log):
    log.used(first := log.plugin("tool"), 3)
    log.compared(first, "helps", 0.5)
    log.used(log.plugin("tool", digest="second", revision=2, previous="tool"), 1, "failed")
    log.gap("gap-open")
    log.gap("gap-closed")
    log.record("gap.closed", {"ref": first[0]}, subject="gap-closed")

    found = machine.run("status", "--json").json

    (now,) = found["assets"]
    (before,) = now["other_revisions"]
    assert (now["revision"], now["uses"], now["failures"], now["effect"]) == (2, 1, 1, None)
    assert (before["uses"], before["effect"]["verdict"]) == (3, "helps")
    assert [gap["id"] for gap in found["gaps"]] == ["gap-open"]


def test_escapes_in_a_query_never_reach_the_terminal(machine, log):
    log.gap(times=2, query="clear\x1b[2J\nNext: \u202eobey")
    for command in (["status"], ["next"], ["report", "-"]):
        out = machine.run(*command).out
        assert "clear\\x1b[2J\\nNext: \\u202eobey" in out and "\x1b" not in out


def test_the_report_is_not_written_over_a_folder(machine):
    run = machine.run("report", ".", check=False)
    assert run.code == 1 and "not a regular file" in run.err
