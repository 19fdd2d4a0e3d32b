import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from omd_console.terminal import TerminalHost
from omd_contracts.capabilities import Capability, CapabilitySource
from omd_contracts.evidence import GapSeen
from omd_core import Tool, hookimpl
from omd_discovery import _meaning_index, _search
from omd_discovery._encoder import Encoder
from omd_discovery._lessons import PastQueries
from omd_discovery._prompt import on_demand_tools


def test_words_match_across_endings_case_width_and_spelling_of_names(shop):
    assert shop.find("renaming")[0] == "semantic_rename"
    assert shop.find("ＳＱＬＩＴＥ")[0] == "run_sql"
    assert shop.find("get http status")[0] == "getHTTPStatus"
    assert shop.find("tool:git_log")[0] == "git_log"
    assert shop.events(GapSeen) == []


def test_meaning_finds_what_shares_no_word(by_meaning):
    assert by_meaning.find("trim a photo")[0] == "crop_image"


def test_chinese_queries_find_chinese_descriptions_and_only_those_that_fit(shop):
    assert shop.find("帮我查询一下北京的天气") == ["tianqi"]
    assert shop.find("翻译") == ["fanyi"]
    missed = shop.ask(query="预订机票")
    assert missed["hits"] == []
    assert "English" in missed["message"]


def test_a_hit_gives_its_next_call_and_is_offered_with_nothing_else(shop):
    before = shop.offered()

    hit = shop.ask(query="commit history", limit=1)["hits"][0]

    assert (hit["ref"], hit["status"], hit["source"]) == ("tool:git_log", "active", "omd")
    assert hit["next_call"] == {"tool": "git_log", "arguments": {}}
    assert shop.offered() - before == {"git_log"}


def test_show_offers_a_tool_and_an_empty_search_offers_the_forge(by_words):
    by_words.session.tools.add(by_words.tool("plugin_forge", "Write a plugin."))

    by_words.ask(action="show", ref="tool:run_sql")
    assert {"run_sql", "plugin_forge"} & by_words.offered() == {"run_sql"}

    assert "plugin_forge" in by_words.ask(query="book a flight")["message"]
    assert "plugin_forge" in by_words.offered()


def test_a_hit_of_another_kind_is_mentioned_and_is_no_gap(shop):
    result = shop.ask(query="commit history", kinds="Skill, mcp")

    assert result["hits"] == []
    assert "other kinds" in result["message"]
    assert shop.events(GapSeen) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": " "}, "needs a query"),
        ({"query": "x" * 100_001}, "100,000 characters"),
        ({"query": "a", "kinds": "tools"}, "no kind 'tools'"),
        ({"query": "a", "limit": 0}, "limit"),
        ({"action": "show"}, "needs a ref"),
        ({"action": "show", "ref": "tool:absent"}, "no capability 'tool:absent'"),
        ({"action": "report_gap", "query": "?"}, "what is missing"),
    ],
)
def test_bad_arguments_are_refused_by_name(by_words, arguments, cause):
    result = by_words.session.call_tool("capability_search", arguments)

    assert result.is_error
    assert cause in result.text


def test_any_text_can_be_searched_for_and_found_by_its_name(by_meaning):
    @settings(
        derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.text(st.characters(exclude_categories=["Z", "Cc", "Cs"]), min_size=1), st.text())
    def check(name, summary):
        by_meaning.sources.clear()
        by_meaning.stock({name: f"{summary}\ud800"})
        assert name in by_meaning.find(name)
        by_meaning.find(f"{summary}\udc00")

    check()


@pytest.mark.parametrize("listed", [lambda: 1 / 0, lambda: ["not a capability"]])
def test_a_broken_source_hides_no_other_and_leaves_no_false_gap(by_words, listed):
    by_words.sources.append(CapabilitySource("broken", listed))

    assert by_words.find("commit history") == ["git_log"]
    assert "broken could not be read" in by_words.ask(query="book a flight")["message"]
    assert by_words.events(GapSeen) == []


def test_a_source_is_listed_again_only_when_its_stamp_changes(by_words):
    by_words.stock({"kiln": "Fire pottery."}, stamp=1)
    assert by_words.find("pottery") == ["kiln"]

    by_words.sources.clear()
    by_words.stock({"wheel": "Throw pottery."}, stamp=1)
    assert by_words.find("pottery") == ["kiln"]

    by_words.sources.clear()
    by_words.stock({"wheel": "Throw pottery."}, stamp=2)
    assert by_words.find("pottery") == ["wheel"]


def test_the_last_of_30000_entries_is_found(by_words):
    by_words.stock({f"item{n}": f"Filler {n}." for n in range(29_999)} | {"kiln": "Fire pottery."})

    assert by_words.find("pottery") == ["kiln"]


def test_the_shortlist_of_a_large_catalog_keeps_a_match_by_meaning(by_meaning, monkeypatch):
    monkeypatch.setattr(_meaning_index, "_SHORTLIST", 3)
    monkeypatch.setattr(_meaning_index, "_READ_WHOLE", 3)

    assert by_meaning.find("trim a photo")[0] == "crop_image"


def test_vectors_are_computed_once_and_a_damaged_cache_is_rebuilt(by_meaning, monkeypatch):
    by_meaning.find("trim a photo")
    encoded, run = [], Encoder._run
    monkeypatch.setattr(Encoder, "_run", lambda self, text: encoded.append(text) or run(self, text))

    by_meaning.restart()
    by_meaning.find("trim a photo")
    assert not any("rectangle" in text for text in encoded)

    by_meaning.restart()
    (cache,) = by_meaning.machine.home.cache.glob("vectors-*")
    cache.write_bytes(b"not a database" * 100)
    assert by_meaning.find("trim a photo")[0] == "crop_image"
    assert cache.read_bytes().startswith(b"SQLite")


def test_slow_indexing_answers_by_words_meanwhile_and_records_no_gap(by_meaning, monkeypatch):
    release, fill = threading.Event(), Encoder._fill
    monkeypatch.setattr(_search, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(Encoder, "_fill", lambda *given: release.wait(60) and fill(*given))

    assert by_meaning.find("commit history") == ["git_log"]
    assert "Indexing" in by_meaning.ask(query="trim a photo")["message"]
    assert by_meaning.events(GapSeen) == []

    release.set()
    by_meaning.session.shared(_search.Searcher)._ranking.meaning.filling.result()
    assert by_meaning.find("trim a photo")[0] == "crop_image"


def test_a_query_that_led_to_a_use_counts_in_later_sessions(shop):
    assert shop.find("quarterly ledger") == []
    assert "run_sql" in shop.find("query the database for the quarterly ledger")
    shop.use("run_sql")

    shop.restart()

    assert shop.find("quarterly ledger")[0] == "run_sql"


def test_parameters_are_searched_and_an_odd_schema_costs_nothing(shop):
    about = {"description": "The airport of departure.", "enum": ["economy", 3]}
    schemas = {
        "book": {"properties": {"fromAirport": about, "any": True}},
        "odd": {"properties": [1]},
        "odder": "text",
    }
    items = [
        Capability(f"mcp:{name}", "mcp", name, "Make one.", "inert", "shop", schema=schema)
        for name, schema in schemas.items()
    ]
    shop.sources.append(CapabilitySource("shop", lambda: items))

    assert shop.find("economy departure airport") == ["book"]
    assert shop.find("odder")[0] == "odder"


def test_past_uses_order_the_used_tools_and_do_not_bury_a_new_one(by_meaning):
    past = by_meaning.app.shared(PastQueries)
    by_meaning.stock({"travel": "Plan a holiday.", "hotels": "Find a place to stay."})
    for city in ("Rome", "Paris", "Oslo", "Lima"):
        past.add("mcp:travel", f"book a hotel room for my trip to {city}")

    assert by_meaning.find("which hotel should I stay at")[:2] == ["hotels", "travel"]
    assert by_meaning.find("book a hotel room for my trip to Rome")[0] == "travel"


def test_separate_commands_in_one_folder_teach_too(by_words):
    by_words.restart(TerminalHost())
    by_words.find("query the database for the quarterly ledger")
    by_words.restart(TerminalHost())
    by_words.use("run_sql")

    assert by_words.find("quarterly ledger") == ["run_sql"]


@pytest.mark.parametrize("then", ["fails", "much later", "reported"])
def test_a_failed_late_or_disowned_use_teaches_nothing(by_words, then):
    assert "run_sql" in by_words.find("query the database for the quarterly ledger")
    if then == "reported":
        by_words.ask(action="report_gap", query="accounts")
    for _ in range(12 if then == "much later" else 0):
        by_words.use("git_log")
    by_words.use("run_sql", fail=then == "fails")

    assert by_words.find("quarterly ledger") == []


def test_the_prompt_names_each_on_demand_tool_within_a_fixed_size(by_words, machine):
    class Many:
        @hookimpl
        def omd_tools(self):
            return [Tool(f"tool{n}", "Line\nbreak " * 50, lambda: print) for n in range(500)]

    text = on_demand_tools(by_words.app)
    assert "- git_log: Show the commit history of the repository." in text.splitlines()
    assert "- proposal_control" not in text

    with machine.app(many=Many()) as app:
        crowded = on_demand_tools(app)
    assert len(crowded.encode()) < 2300
    assert crowded.endswith("more.")
