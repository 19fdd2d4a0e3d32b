"""What the ``semantic_refactor`` tool takes."""

from typing import Literal

import attrs

from omd_core import describe


@attrs.frozen
class Arguments:
    action: Literal["prepare_rename", "list_recovery", "prepare_recovery"]
    file_path: str = describe("A file that defines or uses the symbol", default="")
    new_name: str = ""
    symbol: str = describe("name or Class.name", default="")
    line: int | None = describe("1-based; picks among uses of symbol", default=None)
    column: int | None = describe("1-based, in UTF-16 units; only without symbol", default=None)
    include: tuple[str, ...] = describe("Ids of doubtful places to rename too", default=())
    leave: tuple[str, ...] = describe("Ids of doubtful places to keep", default=())
    include_untyped: bool = describe(
        "Python: include every x.name where the type of x is unknown; leave other doubts",
        default=False,
    )
    journal_id: str = describe("From list_recovery", default="")
