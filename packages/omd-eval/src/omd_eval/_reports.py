"""A result as JUnit XML and as one self-contained HTML page."""

import math
from pathlib import Path
from xml.etree import ElementTree

from omd_core import visible

from ._results import BAD_VERDICTS, GOOD_VERDICTS, Result


def junit(result: Result) -> bytes:
    """JUnit XML with a test case for each trial of a run, or one for a whole comparison."""
    suite = ElementTree.Element("testsuite", name=_xml(f"omd eval {result.plan.title}"))

    def case(name: str, problem: str, text: str, seconds: float = 0) -> None:
        group = f"omd.eval.{result.plan.mode}"
        element = ElementTree.SubElement(
            suite, "testcase", classname=group, name=_xml(name), time=f"{seconds:.3f}"
        )
        message = {"message": _xml(text.strip().split("\n")[-1][:200])} if problem else {}
        ElementTree.SubElement(element, problem or "system-out", message).text = _xml(text)

    if result.plan.mode == "run":
        for (trial,) in result.rounds:
            problem, text = "" if trial.passed else "failure", "\n".join(trial.failures)
            case(f"{trial.task} #{trial.position + 1}", problem, text, trial.seconds)
    elif result.status == "done":
        problem = "" if result.verdict in GOOD_VERDICTS else "failure"
        case(result.plan.title, problem, result.as_text())
    if result.status != "done":
        case("the run", "error", f"{result.outcome}. {result.note}".strip())
    elif result.plan.mode == "run" and result.verdict == "inconclusive":
        case("the run", "error", " ".join([result.meaning, *result.remarks]))
    for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        suite.set(total, str(len(list(suite.iter(tag)))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _xml(text: str) -> str:
    """XML cannot hold control characters, nor these two."""
    return visible(text).replace("\ufffe", "").replace("\uffff", "")


def html(result: Result) -> str:
    from omd_console.html import template

    page = template(Path(__file__).with_name("report.html.jinja"), visible)
    tone = "good" if result.verdict in GOOD_VERDICTS else "bad" * (result.verdict in BAD_VERDICTS)
    return page.render(result=result, tone=tone, place=_place)


def _place(ratio: float) -> float:
    """Where a ratio lies on an axis from a quarter (-1) to four times (1)."""
    return math.log(min(max(ratio, 0.25), 4), 4)
