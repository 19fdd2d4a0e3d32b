"""A deny or ask rule as adapters describe it."""

import re
from pathlib import Path
from typing import Literal

import attrs

Effect = Literal["deny", "ask"]
Target = Literal["tool", "command", "read", "write", "host", "arguments"]


@attrs.frozen
class Permission:
    """``written`` is the rule as its file has it. ``pattern`` depends on the ``target``:

    | ``target`` | ``pattern`` |
    |---|---|
    | ``tool`` | None: the rule covers every call of ``tool`` |
    | ``command`` | A regular expression for a whole simple command |
    | ``read``, ``write`` | A glob: absolute, under ``~/`` or relative to the project's root |
    | ``host`` | A regular expression for the whole host of a URL |
    | ``arguments`` | A regular expression found in the arguments as compact JSON |

    ``tool`` is a glob over the agent's own tool names. What a rule in ``unless`` covers is left
    alone. A rule that is not ``certain`` has a condition that cannot be tested here, so it asks.
    One that ``binds_programs`` is a sandbox's: no program gets past it, not even a build.
    """

    path: Path
    effect: Effect
    written: str
    target: Target = "tool"
    pattern: str = ""
    tool: str = "*"
    reason: str = ""
    unless: tuple["Permission", ...] = ()
    certain: bool = True
    binds_programs: bool = False


def wildcards(text: str, star: str = ".*") -> str:
    """The regular expression for a text in which only ``*`` is special."""
    return star.join(map(re.escape, re.split(r"\*+", text)))


def command_pattern(text: str) -> str:
    """``git push *`` and ``git push:*`` cover ``git push`` with any arguments, or none."""
    words = " ".join(text.split())
    start = re.sub(r" ?[: ]\*$", "", words)
    return wildcards(start) + ("( .*)?" if start != words else "")


def host_pattern(text: str) -> str:
    """A leading ``*.`` covers any depth of subdomains; any other star stays within one label."""
    host = re.sub(r"^\w+://|(:\d+)?(/.*)?$", "", text.strip().lower()).rstrip(".")
    if host == "*" or host.startswith("*."):
        return ".*" + wildcards(host[1:], "[^.]*")
    return wildcards(host, "[^.]*")


def ignore_glob(line: str, base: str, *, anywhere: bool = False) -> str:
    """The glob for a pattern in the syntax of ``.gitignore`` whose folder is ``base``."""
    name = re.sub(r"/(\*\*/?)?$", "", line)
    floats = "/" not in line.rstrip("/") or (anywhere and "/" not in name)
    parts = [base.rstrip("/")] if base not in ("", ".") else []
    parts += ["**"] * floats + [name.lstrip("/")] * bool(name) + ["*"] * (name != line)
    return "/".join(parts)
