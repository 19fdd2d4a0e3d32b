"""What a person reads before deciding."""

import attrs

from ._files import digest
from ._text import fenced, markdown_line, one_line, visible


@attrs.frozen
class Block:
    """Exact content in a review, such as a diff or a source file."""

    label: str
    text: str
    language: str = "text"


@attrs.frozen
class Review:
    """Plain sentences and exact content. Every part is shown as text, whoever wrote it."""

    title: str
    effects: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()

    def as_text(self) -> str:
        """For a terminal. Content sits behind a gutter, so it cannot pass for OMD's words."""
        lines = [one_line(self.title), ""]
        lines += [f"  ! {one_line(warning)}" for warning in self.warnings]
        lines += [f"  - {one_line(effect)}" for effect in self.effects]
        for block in self.blocks:
            lines += ["", f"  {one_line(block.label)}"]
            lines += [f"  | {line}" for line in visible(block.text).removesuffix("\n").split("\n")]
        return "\n".join(lines)

    def as_markdown(self) -> str:
        """For a card that shows the title itself."""
        parts = [f"**Warning:** {markdown_line(warning)}" for warning in self.warnings]
        parts.append("\n".join(f"- {markdown_line(effect)}" for effect in self.effects))
        for block in self.blocks:
            language = block.language if block.language.isalnum() else "text"
            parts += [markdown_line(block.label), fenced(block.text.removesuffix("\n"), language)]
        return "\n\n".join(part for part in parts if part)


def diff_block(label: str, old: str, new: str) -> Block:
    """A unified diff. A missing final newline is marked, and other line ends stay in the text."""
    import difflib

    def lines(text: str) -> list[str]:
        *whole, rest = text.split("\n")
        return [*whole, f"{rest}\n\\ No newline at end of file"] if rest else whole

    hunks = list(difflib.unified_diff(lines(old), lines(new), lineterm=""))[2:]
    return Block(label, "\n".join(hunks), "diff")


def shown_content(content: bytes) -> str:
    """A file's bytes for a review. Whatever can load as text is shown, NUL bytes or not."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        # A shell runs a script whose later lines hold any bytes at all.
        if content.count(b"\0") * 100 > len(content) and not content.startswith(b"#!"):
            return f"(binary, not shown: {len(content):,} bytes, SHA-256 {digest(content)})\n"
        return content.decode(errors="backslashreplace")
