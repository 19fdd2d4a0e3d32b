"""Shows untrusted text literally on a Markdown page."""

import re

from omd_core import Review, one_line, visible

_MARKDOWN = re.compile(r"[!-/:-@\[-`{-~]")


def fenced(text: str, language: str = "text") -> str:
    """A Markdown code block that ``text`` cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{visible(text)}\n{fence}"


def markdown_line(text: str) -> str:
    """One line that Markdown shows literally."""
    # Character references, not backslashes: the harness reads \( and \[ as the start of a formula.
    return _MARKDOWN.sub(lambda mark: f"&#{ord(mark[0])};", one_line(text).strip())


def as_markdown(review: Review) -> str:
    """A review without its title, for a card that shows the title itself."""
    parts = [f"**Warning:** {markdown_line(warning)}" for warning in review.warnings]
    parts.append("\n".join(f"- {markdown_line(effect)}" for effect in review.effects))
    for block in review.blocks:
        language = block.language if block.language.isalnum() else "text"
        parts += [markdown_line(block.label), fenced(block.text.removesuffix("\n"), language)]
    return "\n\n".join(part for part in parts if part)
