"""Which skills are listed when not all fit."""

import json
import threading

import pytest

from omd_contracts.evidence import AssetId, AssetUsed
from omd_contracts.skills import SKILLS_UNDER_TEST, Skill
from omd_dsh._host import state_of
from omd_dsh._skill_list import MAX_BYTES, shorten


@pytest.fixture
def under_test(machine):
    machine.env[SKILLS_UNDER_TEST] = '["user-499"]'


def listed(session, *, project, user, description="Does a chore well. " * 10):
    """The lines that the model gets."""
    folders = {"project": session.workspace.root, "user": session.app.home.root}
    names = [
        f"{scope}-{n}"
        for scope, count in zip(folders, (project, user), strict=True)
        for n in range(count)
    ]
    state_of(session).skills = {
        name: Skill(name, description, "", folders[name.split("-")[0]] / name, "", "")
        for name in names
    }
    lines = {name: f"- `{name}`: {description}" for name in names}
    params = {"session": session.id, "finder": "search", "lines": lines}
    return shorten(session.app, params, threading.Event())


def described(lines):
    return {line.split("`")[1] for line in lines if "`: " in line}


def use(session, name, project=""):
    session.app.events.record(AssetUsed(asset=AssetId(project, "skill", name, "0"), outcome="ok"))


def test_a_list_that_fits_is_left_alone(session):
    lines = listed(session, project=10, user=20)
    assert len(lines) == len(described(lines)) == 30


def test_names_stay_when_only_the_descriptions_do_not_fit(session):
    *lines, note = listed(session, project=5, user=95)
    assert len(lines) == 100 and "not listed" not in note
    assert {f"project-{n}" for n in range(5)} < described(lines)


def test_neither_the_projects_skills_nor_the_most_used_crowd_the_others_out(session):
    for number in [*range(400, 500), 450]:
        use(session, f"user-{number}")
    for _ in range(5):
        use(session, "user-7", project="/another/project")
    use(session, "project-499")

    names = described(listed(session, project=500, user=500))

    assert {"project-499", "project-0", "user-450", "user-400"} <= names
    assert "user-7" not in names


def test_a_skill_under_test_is_always_described(under_test, session):
    assert "user-499" in described(listed(session, project=500, user=500))


@pytest.mark.parametrize("description", ["x", "技能" * 250, '"\\' * 250])
def test_the_limit_counts_the_bytes_that_are_sent(session, description):
    *lines, note = listed(session, project=0, user=2000, description=description)
    size = len(json.dumps("\n".join(lines), ensure_ascii=False).encode())
    assert MAX_BYTES - 100 < size <= MAX_BYTES
    assert f"{2000 - len(lines):,} more" in note
