"""A review of many definitions in one screen, those with code first, as trust shows them."""

from ._trust.items import Item, content_blocks, in_full, numbered, parse_choice, summary_blocks

__all__ = ["Item", "content_blocks", "in_full", "numbered", "parse_choice", "summary_blocks"]
