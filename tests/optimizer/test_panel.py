"""The panel's requests, answered in this process by the packages that supply its rows."""

import json
import re
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from threading import Event

import attrs
import pytest

from omd_contracts.panel import Section
from omd_contracts.skills import skills_of
from omd_core import Answer, Decision, hookimpl
from omd_panel._chinese import in_chinese
from omd_panel._requests import answer


@attrs.define
class Browser:
    app: object
    folder: str
    language: str = "en"

    def ask(self, do, tab, *path, **more):
        request = {"do": do, "tab": tab, "path": path, "project": self.folder, **more}
        params = {"request": request | {"language": self.language}, "workspaces": [self.folder]}
        return json.loads(json.dumps(answer(self.app, json.loads(json.dumps(params)), Event())))

    def rows(self, tab, section):
        page = self.ask("list", tab)
        assert page["problems"] == []
        [found] = [each["rows"] for each in page["sections"] if each["name"] == section]
        return {row["id"]: row for row in found}

    def press(self, action, tab, *path, **values):
        version = self.ask("open", tab, *path)["row"]["version"]
        return self.ask("act", tab, *path, action=action, version=version, values=values)

    def english(self, *place):
        """The English sentences that a row and its detail have when asked for in Chinese."""
        found = attrs.evolve(self, language="zh").ask("open", *place)
        row, detail = found["row"], found["detail"] or {"lines": [], "warnings": []}
        texts = [row["title"], row["summary"], *row["facts"], *detail["lines"], *detail["warnings"]]
        return [text for text in texts if re.search("[a-z]+ [a-z]+ ", text)]

    def agree(self, reply, action="approve"):
        assert "message" in self.press(action, "inbox", "proposals", reply["proposal"])


def browser_of(project):
    return Browser(project.app, str(project.session.workspace.folder))


@pytest.fixture
def panel(project):
    return browser_of(project)


def badges(row):
    return [badge["text"] for badge in row["badges"]]


def test_a_decision_needs_the_digest_on_screen_and_commits_once(project, panel, app):
    path = project.skill("old")
    waiting = panel.press("remove", "library", "skills", "old")["proposal"]
    shown = panel.ask("open", "inbox", "proposals", waiting)

    def approve(version):
        return panel.ask("act", "inbox", "proposals", waiting, action="approve", version=version)

    assert "-Guess." in shown["detail"]["blocks"][0]["text"]
    assert panel.english("inbox", "proposals", waiting) == []
    assert approve("0" * 64)["gone"] and path.exists()
    with ThreadPoolExecutor(4) as tabs:
        replies = list(tabs.map(approve, [shown["row"]["version"]] * 4))

    assert sum("message" in reply for reply in replies) == 1 and not path.exists()
    assert [(each.action, each.via) for each in app.events.read(Decision)] == [
        ("approved", "panel")
    ]
    assert "message" in panel.press("undo", "library", "history", waiting) and path.exists()
    [past] = panel.ask("open", "library", "skills", "old")["detail"]["rows"]
    assert badges(past) == ["undone"] and past["actions"] == []


def test_trust_is_given_only_to_what_was_shown(project, panel, machine):
    for name in ("one", "two"):
        machine.write(f".claude/commands/{name}.md", f"Do {name}.")
    [seen] = panel.rows("inbox", "trust").values()
    machine.write(".claude/commands/two.md", "!`echo changed`")
    place = ("inbox", "trust", "project")

    assert panel.ask("act", *place, action="accept", version=seen["version"])["gone"]
    changed, plain = panel.ask("open", *place)["detail"]["rows"]
    assert badges(changed) == ["runs code"]
    panel.press("decline", *place, changed["id"])
    panel.press("accept", *place, plain["id"])

    assert panel.ask("list", "inbox")["waiting"] == []
    assert list(panel.rows("library", "trusted")) == ["project", changed["id"]]
    panel.press("withdraw", "library", "trusted", "project")
    assert not project.app.trust.is_trusted(project.session.workspace)


def test_two_projects_share_no_verdict_suggestion_or_dismissal(project, panel):
    other = project.beside("other")
    theirs = browser_of(other)
    for each in (project, other):
        each.skill("bad")
    assert project.measure("skill:bad") == "harms"

    assert badges(panel.rows("library", "skills")["bad"]) == ["harms"]
    assert badges(theirs.rows("library", "skills")["bad"]) == []
    advice = project.suggest()
    assert advice["action"] == "unload" and advice["id"] not in theirs.rows("next", "suggestions")
    assert theirs.rows("experiments", "evals") == {}
    assert panel.english("next", "suggestions", advice["id"]) == []
    assert panel.english("library", "skills", "bad") == []

    other.measure("skill:bad", suite="two")
    panel.press("dismiss", "next", "suggestions", advice["id"])
    assert badges(panel.rows("next", "suggestions")[advice["id"]]) == ["dismissed"]
    assert other.suggest()["action"] == "unload"

    panel.press("restore", "next", "suggestions", advice["id"])
    removal = panel.press("do", "next", "suggestions", advice["id"])
    assert theirs.rows("inbox", "proposals") == {}
    panel.agree(removal)
    assert "bad" not in skills_of(project.session) and "bad" in skills_of(other.session)


def test_two_projects_share_no_gap_and_no_suggestion_to_forge(project, panel):
    other = project.beside("other")
    theirs, gap = browser_of(other), project.miss(times=2)
    assert theirs.rows("next", "gaps") == theirs.rows("next", "suggestions") == {}

    other.miss(times=2)
    panel.press("dismiss", "next", "suggestions", project.suggest()["id"])

    assert list(panel.rows("next", "gaps")) == [gap]
    assert (project.suggest()["action"], other.suggest()["action"]) == ("nothing", "forge")


def test_an_eval_takes_its_budget_and_shows_its_tasks_and_a_failed_pair(project, panel, app):
    project.skill("good")
    project.measure("skill:good")
    [run] = panel.rows("experiments", "evals").values()
    place = ("experiments", "evals", run["id"])
    failure = panel.ask("open", *place)["detail"]["rows"][0]
    columns = panel.ask("open", *place, failure["id"])["detail"]["columns"]
    assert [column["title"] for column in columns] == ["without: failed", "with: passed"]
    assert panel.english(*place) == []

    place = ("measure", "library", "skills", "good")
    assert "whole number" in panel.press(*place, tokens="-1")["error"]
    waiting = panel.press(*place, suite="one", rounds="9", tokens="5000")["proposal"]
    payload = app.proposals.get(waiting).payload
    assert (payload["rounds"], payload["tokens"]) == (9, 5000)
    review = panel.ask("open", "inbox", "proposals", waiting)["detail"]
    assert "omd eval" not in str(review) and panel.english("inbox", "proposals", waiting) == []
    assert "good one" in str(
        panel.ask("open", "inbox", "proposals", waiting, review["rows"][0]["id"])
    )


def test_a_plugin_can_be_unloaded_and_loaded_and_its_grant_withdrawn(project, panel, app):
    project.plugin("counter", Answer.ALWAYS)
    ref, *_ = panel.rows("library", "plugins")

    assert "message" in panel.press("unload", "library", "plugins", ref)
    assert badges(panel.rows("library", "plugins")[ref]) == ["unloaded"]
    panel.agree(panel.press("load", "library", "plugins", ref), "always")
    assert badges(panel.rows("library", "plugins")[ref]) == ["loaded"]
    [grant] = panel.rows("library", "grants")
    panel.press("withdraw", "library", "grants", grant)
    assert app.decisions.grants() == []

    curated = ("library", "plugins", "plugin:dsh-pkg-info")
    panel.agree(panel.press("load", *curated))
    assert project.session.tools.find("pkg_info")
    panel.press("unload", *curated)
    assert badges(panel.ask("open", *curated)["row"]) == ["asks first"]


def test_a_rule_can_be_measured_and_an_error_names_a_place_in_the_panel(project, panel, machine):
    project.decide(
        "skill_control", {"action": "prepare_rule", "text": "Delete /tmp/x. Calls no model."}
    )
    machine.commit("Start")
    [ref] = panel.rows("library", "rules")

    assert "OMD > Experiments > Tasks" in panel.press("measure", "library", "rules", ref)["error"]
    assert "proposal" in panel.press("measure", "library", "rules", ref, suite="starter")
    panel.language = "zh"
    assert "没有一个同时改动" in panel.press("mine", "experiments", "tasks", "history")["error"]
    titles = [row["title"] for row in panel.rows("library", "history").values()]
    assert titles == ["添加项目规则：Delete /tmp/x. Calls no model."]


def test_health_checks_switches_a_package_and_follows_a_new_repository(project, machine, app):
    project.skill("trusted")
    (folder := machine.workspace / "inner").mkdir()
    app.trust.remember(app.trust.workspace(folder))
    subprocess.run(["git", "init", "-q", folder], check=True)
    panel = Browser(app, str(folder))

    panel.press("detach", "health", "checks", "detach")
    panel.press("off", "health", "packages", "lsp")

    assert list(panel.rows("health", "checks")) == ["doctor"]
    assert app.trust.workspace(folder).repository == folder
    packages = panel.rows("health", "packages")
    assert "changes at the next start" in badges(packages["lsp"])
    assert packages["panel"]["actions"] == []


def test_every_chinese_pattern_fits_its_own_english():
    tables = tomllib.loads(files("omd_panel").joinpath("chinese.toml").read_text("utf-8"))
    for pairs in tables.values():
        for english, chinese in pairs.items():
            assert in_chinese(re.sub(r"\{t?\}", "X", english)) == chinese.format(*"X" * 9)


def test_a_server_is_allowed_and_withdrawn_without_being_started(project, machine):
    started = machine.folder / "started"
    machine.configure(mcp={"servers": {"docs": {"command": "touch", "args": [str(started)]}}})
    with machine.app() as app:
        panel = Browser(app, str(machine.workspace))
        panel.agree(panel.press("allow", "library", "servers", "docs"), "always")
        assert badges(panel.rows("library", "servers")["docs"]) == ["always allowed"]
        panel.press("revoke", "library", "servers", "docs")
        assert badges(panel.rows("library", "servers")["docs"]) == ["asks first"]
    assert not started.exists()


def test_a_gap_goes_to_the_agent_and_hidden_characters_are_spelt_out(project, panel):
    gap = project.miss("convert heic\u202e photos", times=2)
    panel.language = "zh"

    row = panel.rows("next", "gaps")[gap]

    assert "\u202e" not in row["title"] and row["facts"] == ["2 次未找到"]
    assert gap in panel.press("forge", "next", "gaps", gap)["prompt"]


def test_a_project_with_a_proposal_is_listed_and_stays_once_it_is_decided(project, panel, app):
    other = project.beside("other")
    other.skill("old")
    proposal = other.call("skill_control", {"action": "prepare_remove", "name": "old"})["proposal"]
    folder = str(other.session.workspace.folder)

    assert len(panel.ask("list", "inbox", project=folder)["waiting"]) == 1
    app.proposals.discard(app.proposals.get(proposal["id"]), via="a test")

    assert panel.ask("list", "inbox", project=folder)["project"] == folder


def test_a_broken_section_is_named_and_hides_no_other(machine):
    class Broken:
        @hookimpl
        def omd_panel(self):
            yield Section("broken", "library", "Broken", lambda: lambda session: 1 / 0)

    with machine.app(broken=Broken()) as app:
        page = Browser(app, str(machine.workspace)).ask("list", "library")

    assert [problem.partition(":")[0] for problem in page["problems"]] == ["broken"]
    assert any(section["rows"] for section in page["sections"])


@pytest.mark.parametrize(
    "wrong", [{"project": "/"}, {"path": []}, {"path": ["skills"]}, {"do": "run"}, {"values": 1}]
)
def test_a_request_for_what_is_not_offered_is_an_error(panel, app, wrong):
    request = {"do": "open", "tab": "library", "path": ["skills", "review-changes"]}
    params = {"request": request | {"project": panel.folder} | wrong, "workspaces": [panel.folder]}

    assert answer(app, params, Event())["error"] and not app.problems
