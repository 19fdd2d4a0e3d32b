"""Public query-to-tool sets, read from their publishers' repositories into one shape.

Each has ``tools`` (id, name, description, input_schema) and ``queries`` (text, relevant ids).
"""

import json
from pathlib import Path


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def bfcl(clone):
    """The one-call questions that users sent to ShishirPatil/gorilla, over all their tools.

    A tool that several questions describe keeps its first description.
    """
    folder = Path(clone, "berkeley-function-call-leaderboard/bfcl_eval/data")
    tools, queries = {}, []
    for name in ("BFCL_v4_live_simple.json", "BFCL_v4_live_multiple.json"):
        answers = {
            row["id"]: row["ground_truth"] for row in lines(folder / "possible_answer" / name)
        }
        for row in lines(folder / name):
            for tool in row["function"]:
                described = {"description": tool["description"], "input_schema": tool["parameters"]}
                tools.setdefault(
                    tool["name"], {"id": tool["name"], "name": tool["name"], **described}
                )
            relevant = [*answers[row["id"]][0]]
            queries.append({"text": row["question"][0][-1]["content"], "relevant": relevant})
    return {"tools": list(tools.values()), "queries": queries}


def seal(clone):
    """The one-call test questions of fairyshine/Seal-Tools, over all its tools."""
    folder = Path(clone, "Seal-Tools_Dataset")
    tools = [
        {
            "id": row["api_name"],
            "name": row["api_name"],
            "description": row["api_description"],
            "input_schema": {"properties": row["parameters"]},
        }
        for row in lines(folder / "tool.jsonl")
    ]
    rows = lines(folder / "test_in_domain.jsonl") + lines(folder / "test_out_domain.jsonl")
    queries = [
        {"text": row["query"], "relevant": [row["calling"][0]["api"]]}
        for row in rows
        if len(row["calling"]) == 1
    ]
    return {"tools": tools, "queries": queries}
