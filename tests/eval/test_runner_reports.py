"""The reports of runners that CI does not install. The texts follow those that they write."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omd_eval._runners import RUNNERS, find_runner
from omd_eval._runners._calls import calls

RUNNER = {runner.name: runner for runner in RUNNERS}


def test_vitest_and_jest_name_a_test_by_its_file_and_titles():
    def case(title, status, *messages):
        names = {"ancestorTitles": ["sum"], "title": title}
        return names | {"status": status, "failureMessages": messages}

    cases = [case("a", "passed"), case("b", "failed", "1 is not 2\n    at x"), case("c", "todo")]
    files = [
        {"name": "/w/a.test.ts", "status": "failed", "assertionResults": cases},
        {"name": "/w/b.test.ts", "status": "failed", "assertionResults": [], "message": "no x"},
    ]
    assert list(RUNNER["jest"].results(json.dumps({"testResults": files}), Path("/w"))) == [
        ("a.test.ts::sum > a", "passed", ""),
        ("a.test.ts::sum > b", "failed", "1 is not 2"),
        ("a.test.ts::sum > c", "skipped", ""),
        ("", "failed", "b.test.ts: no x"),
    ]


def test_a_pytest_test_that_started_and_never_ended_has_failed():
    report = '["a", "started", ""]\n["a", "passed", ""]\n["b", "started", ""]\n'
    outcomes = [result[:2] for result in RUNNER["pytest"].results(report, Path())]
    assert outcomes == [("a", "passed"), ("b", "failed")]


def test_go_counts_a_subtest_with_its_parent_and_keeps_build_errors():
    events = [
        {"Action": "output", "Test": "TestA/x", "Output": "    a_test.go:3: wrong\n"},
        {"Action": "fail", "Test": "TestA/x"},
        {"Action": "fail", "Test": "TestA"},
        {"Action": "pass", "Test": "TestB"},
        {"Action": "pass"},
    ]
    lines = [json.dumps({"Package": "p", **event}) for event in events]
    assert list(RUNNER["go"].results("\n".join([*lines, "q/b.go:1:2: undefined: X"]), Path())) == [
        ("p::TestA", "failed", "a_test.go:3: wrong\n"),
        ("p::TestB", "passed", ""),
        ("", "failed", "q/b.go:1:2: undefined: X\n"),
    ]


@pytest.mark.parametrize(
    ("command", "reporting"),
    [
        ("npm test", 'npm test -- --json --bail=0 --outputFile="$OMD_REPORT"/report'),
        (
            "npx vitest run  a | tail",
            'npx vitest run a --reporter=json --bail=0 --outputFile="$OMD_REPORT"/report | tail',
        ),
        ("cargo test -q -- --nocapture", 'cargo test --no-fail-fast -- >"$OMD_REPORT"/report 2>&1'),
        ("npm run both", None),
    ],
)
def test_a_command_is_changed_only_to_report(command, reporting):
    package = b'{"scripts": {"test": "jest", "both": "jest && eslint ."}}'
    runner, call = find_runner(calls(command, {"package.json": package}.get))
    assert runner.reporting(command, call) == reporting


JSON = st.recursive(
    st.sampled_from([None, 1, "", "fail", "passed"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["testResults", "name", "Test", "Action", "Output"]), inner
        )
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text() | JSON.map(json.dumps))
def test_a_damaged_report_is_read_as_failure_or_as_text(tmp_path_factory, report):
    folder = tmp_path_factory.getbasetemp()
    (folder / "report").write_text(report)
    for result in (each for runner in RUNNERS for each in runner.read_results(folder, folder)):
        assert all(isinstance(part, str) for part in result)
        assert result.outcome in ("passed", "failed", "skipped")
