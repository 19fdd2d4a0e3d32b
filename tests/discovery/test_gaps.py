import pytest

from omd_console.terminal import TerminalHost
from omd_contracts.evidence import AssetId, AssetUsed, GapClosed, GapSeen
from omd_discovery._gaps_command import _rows
from omd_testing import ScriptedHost

FLIGHTS = "Book a flight with an airline."


def gaps(shop):
    return _rows(shop.session, closed_too=True)


def test_similar_empty_searches_form_one_gap_across_sessions(shop):
    first = shop.ask(query="book a flight")
    shop.restart()
    shop.find("Booking flights")
    shop.find("order a pizza")

    assert first["hits"] == []
    assert [(gap["query"], gap["count"], gap["sessions"]) for gap in gaps(shop)] == [
        ("book a flight", 2, 2),
        ("order a pizza", 1, 1),
    ]
    event = shop.events(GapSeen)[0]
    assert event.subject == first["gap"]
    assert (event.query, event.reason, event.weight) == ("book a flight", "no-hits", 1.0)


def test_a_project_neither_joins_nor_closes_the_gap_of_another(shop):
    ours, session = shop.ask(query="book a flight")["gap"], shop.session
    (folder := shop.machine.folder / "other").mkdir()
    shop.session = shop.app.open_session(ScriptedHost(), folder)
    theirs = {shop.ask(query=query)["gap"] for query in ("book a flight", "Booking flights")}
    shop.session.tools.add(shop.tool("travel", FLIGHTS))
    shop.use("travel")

    assert [(gap["id"], gap["status"]) for gap in gaps(shop)] == [(*theirs, "closed")]
    shop.session = session
    assert [(gap["id"], gap["count"], gap["status"]) for gap in gaps(shop)] == [(ours, 1, "open")]


def test_meaning_joins_other_words_for_one_need_but_not_a_neighbouring_need(by_meaning):
    ids = [
        by_meaning.ask(query=q)["gap"] for q in ("buy a car", "purchase a vehicle", "buy a boat")
    ]

    assert ids[0] == ids[1] != ids[2]


def test_a_query_that_search_cannot_read_is_not_a_gap(shop):
    for query in ("裁剪图片", "用 Uber 预订汽车", "обрезать фото", "reservar un vuelo"):
        assert "Ask again in English" in shop.ask(query=query)["message"]
        report = {"action": "report_gap", "query": query}
        assert "in English" in shop.session.call_tool("capability_search", report).text

    assert gaps(shop) == []
    assert shop.ask(query="book a flight to São Paulo ✈")["gap"]


def test_unused_hits_open_no_gap_but_add_weight_to_a_reported_one(shop):
    assert shop.find("crop a video picture")
    shop.restart()
    assert gaps(shop) == []

    shop.ask(action="report_gap", query="crop a video picture")
    shop.find("crop a video picture")
    shop.restart()

    assert [(gap["count"], gap["weight"]) for gap in gaps(shop)] == [(1, 1.25)]
    assert [event.reason for event in shop.events(GapSeen)] == ["reported", "unused"]


def test_what_the_agent_found_wanting_cannot_close_its_report(shop):
    shop.ask(action="report_gap", query="crop a picture")
    shop.find("crop a picture")
    shop.use("crop_image")

    assert gaps(shop)[0]["status"] == "open"


@pytest.mark.parametrize("searched", [True, False])
def test_a_gap_closes_when_its_answer_works_and_reopens_when_that_is_gone(shop, searched):
    gap = shop.ask(query="book a flight")["gap"]
    shop.session.tools.add(shop.tool("travel", FLIGHTS))
    if searched:
        assert shop.find("book a flight") == ["travel"]
    shop.use("git_log")
    shop.use("travel", fail=True)
    assert shop.events(GapClosed) == []

    shop.use("travel")
    (closed,) = shop.events(GapClosed)
    assert (closed.subject, closed.ref) == (gap, "tool:travel")

    shop.restart()
    assert shop.ask(query="book a flight")["gap"] == gap
    assert (gaps(shop)[0]["status"], gaps(shop)[0]["count"]) == ("open", 2)


def test_a_use_in_a_process_without_the_model_is_compared_by_meaning_later(by_meaning):
    by_meaning.find("purchase a plane ticket")
    by_meaning.restart(TerminalHost())
    by_meaning.session.tools.add(by_meaning.tool("flights", FLIGHTS))
    by_meaning.use("flights")
    assert by_meaning.events(GapClosed) == []

    assert gaps(by_meaning)[0]["closed_by"] == "tool:flights"


def test_an_asset_built_for_a_gap_closes_it_once_it_works(by_words):
    gap = by_words.ask(query="book a flight")["gap"]
    for outcome, status in (("failed", "open"), ("ok", "closed")):
        asset = AssetId("", "plugin", "forged/user/fly", "digest")
        by_words.app.events.record(AssetUsed(asset=asset, outcome=outcome, gap=gap))
        assert gaps(by_words)[0]["status"] == status


def test_no_secret_in_a_query_is_stored(shop):
    secret = "ghp_" + "a1B2" * 9
    shop.find(f"book a flight with {secret}")
    shop.ask(action="report_gap", query=f"order a pizza with {secret}")
    assert shop.find(f"show commit history with {secret}")
    shop.use("git_log")
    shop.restart()

    assert len(gaps(shop)) == 2
    stored = [path for path in shop.machine.home.root.rglob("*") if path.is_file()]
    assert not any(secret.lower().encode() in path.read_bytes().lower() for path in stored)
