"""A journal's changes as a person reads them."""

from collections.abc import Iterable

from omd_core import Block, Stale, diff_block, redact

from ._journal import FileChange, Journal, Side


def diffs(journal: Journal, changes: Iterable[FileChange], side: Side) -> tuple[Block, ...]:
    """What bringing each file to ``side`` would change, with secret-looking values masked."""
    blocks = []
    for change in changes:
        found, data = journal.read(change)
        if found in (side, None):
            raise Stale(f"Changed in the meantime: {change.path}.")
        diff = diff_block(change.path, _shown(data), _shown(change.turn(data, side))).text
        # Line by line, so that a mask cannot hide the changes that follow it.
        lines = diff.split("\n") if redact(diff) != diff else None
        blocks.append(Block(change.path, "\n".join(map(redact, lines)) if lines else diff, "diff"))
    return tuple(blocks)


def _shown(data: bytes) -> str:
    return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
