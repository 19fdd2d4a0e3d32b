"""The ``lsp`` tool. Every session imports this module, so the work loads on first use."""

from typing import Any, Literal

import attrs

from omd_core import Call, describe


@attrs.frozen
class Arguments:
    action: Literal[
        "definition",
        "references",
        "implementations",
        "hover",
        "document_symbols",
        "workspace_symbols",
        "diagnostics",
    ]
    file_path: str = ""
    symbol: str = describe("name or Class.name; the query of workspace_symbols", default="")
    line: int | None = describe("1-based; picks among uses of symbol", default=None)
    column: int | None = describe("1-based; only without symbol", default=None)


def run(arguments: Arguments, call: Call) -> dict[str, Any]:
    """Navigate code with a language server: exact where grep guesses. Give a symbol by name.
    diagnostics lists a file's errors."""
    from ._navigation import navigate

    call.session.tools.offer("semantic_refactor")
    return navigate(arguments, call)
