"""Slash commands as templates, each in its own agent's syntax."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs

from omd_core import split_frontmatter

from ._scan import Scan

Part = tuple[Literal["text", "shell", "file"], str]


def _plain(body: str) -> Iterator[Part]:
    yield "text", body


class Syntax(NamedTuple):
    """How a template takes arguments.

    ``fill(match, typed, template)`` gives the value for a match of ``placeholder``, or ``None``
    to leave it. A match of the group ``fixed`` is a constant or an escape: it does not count as
    using what was typed. ``split`` cuts the body into text, shell commands and file names.
    With ``mentions``, an ``@path`` in the text attaches that file.
    """

    placeholder: str
    fill: Callable[[re.Match[str], str, "Template"], str | None]
    split: Callable[[str], Iterator[Part]] = _plain
    mentions: bool = False


@attrs.frozen
class Template:
    """``project`` is where its files and shell commands start from."""

    name: str
    path: Path
    body: str
    project: Path
    syntax: Syntax
    fields: Mapping[str, Any] = attrs.field(factory=dict)

    @property
    def summary(self) -> str:
        first_line = self.body.strip().partition("\n")[0].lstrip("# ")
        return " ".join(str(self.fields.get("description") or first_line).split())[:300]

    @property
    def hint(self) -> str:
        hint = self.fields.get("argument-hint") or ""
        # YAML reads the usual "[file]" as a list.
        return f"[{', '.join(map(str, hint))}]" if isinstance(hint, list) else str(hint)


def read_template(scan: Scan, path: Path, folder: Path, syntax: Syntax) -> Iterator[Template]:
    """A Markdown or TOML file, unless it is empty. ``folder/a/b.md`` is named ``a:b``."""
    if path.suffix.lower() == ".toml":
        fields = scan.data(path)
        body = fields.get("prompt", "")
    else:
        fields, body = split_frontmatter(scan.text(path))
    if isinstance(body, str) and body.strip():
        name = ":".join(path.relative_to(folder).with_suffix("").parts)
        yield Template(name, path, body.strip(), scan.project, syntax, fields)
    elif fields:
        scan.error(path, "the command has no prompt")


def split_words(typed: str) -> list[str]:
    """Words as a shell would cut them. An apostrophe in prose is no error."""
    try:
        return shlex.split(typed)
    except ValueError:
        return typed.split()
