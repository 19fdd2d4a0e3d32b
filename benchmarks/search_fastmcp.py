"""FastMCP's BM25 search, answering one JSON line with another. See search.py."""

import asyncio
import json
import logging
import sys
import time

from fastmcp.server.transforms.search import BM25SearchTransform
from fastmcp.tools import Tool


async def main():
    search, tools = BM25SearchTransform(max_results=5), []
    for line in sys.stdin:
        request = json.loads(line)
        if "tools" in request:
            # It keeps one tool for each name, so spaces, which it ignores, tell namesakes apart.
            ids = {}
            for tool in request["tools"]:
                name = tool["name"]
                while name in ids:
                    name += " "
                ids[name] = tool
            tools = [
                Tool(
                    name=name,
                    description=tool["description"],
                    parameters=tool.get("input_schema") or {},
                )
                for name, tool in ids.items()
            ]
        started = time.perf_counter()
        hits = await search._search(tools, request.get("query", ""))
        milliseconds = (time.perf_counter() - started) * 1000
        print(json.dumps([[ids[hit.name]["id"] for hit in hits], milliseconds]), flush=True)


logging.disable(logging.WARNING)  # It objects to the names in the public sets.
asyncio.run(main())
