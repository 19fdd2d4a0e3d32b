"""Finds bash redirections, which Nushell takes for arguments or comparisons without complaint."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from omd_core import Session, one_line

from ._program import evaluate

# Cheap and generous: only a command that matches is worth starting Nushell's parser for.
_SUSPECT = re.compile(r"(?<!\b[oe])(?<!\b[oe]>)(?<!\bout)(?<!\berr)>|(?<!\S)(?:<|&(?!\S))")
_REDIRECTION = re.compile(r"[12&]?>(?!=)|(?:<{1,3}|&)\Z")
_QUOTED = re.compile(r"""["'`]|r#""")
_WORDS = ("shape_string", "shape_externalarg", "shape_globpattern", "shape_filepath")
_CALLS = ("shape_internalcall", "shape_external")


def correction(session: Session, command: str) -> str | None:
    if not _SUSPECT.search(command):
        return None
    tokens = json.loads(evaluate(session, "ast --flatten $in | to json --raw", command))
    if (word := next(_redirections(tokens), None)) is None:
        return None
    return (
        f"Nothing was run. This shell is Nushell, where {one_line(word[:60])} redirects nothing "
        'and is taken as text. Write a file with `"text" | save -f file` (`--append` to add) or '
        "`cmd o> file` (`e>` for stderr, `o+e>` for both, `o>>` to add). Feed one with "
        "`open --raw file | cmd`. For a job, set run_in_background. If you meant text, quote it."
    )


def _redirections(tokens: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    call, interpolating = "", False
    for index, token in enumerate(tokens):
        text = token["content"]
        if token["shape"] == "shape_string_interpolation":
            # Its opening and its closing quote are tokens, and the text between looks bare.
            interpolating = text.startswith("$")
        elif interpolating:
            continue
        elif token["shape"] in _CALLS:
            call = text
        elif _is_bare(token):
            if _REDIRECTION.match(text) or (call in ("echo", "print") and ">" in text):
                yield text
        elif token["shape"] == "shape_operator" and text == ">" and 0 < index < len(tokens) - 1:
            # `"text" > file` is true or false. `where name > m` compares a column, as meant.
            left, right = tokens[index - 1], tokens[index + 1]
            if _is_bare(right) and left["shape"] != "shape_variable" and not _is_bare(left):
                yield text


def _is_bare(token: Mapping[str, Any]) -> bool:
    return token["shape"] in _WORDS and not _QUOTED.search(token["content"])
