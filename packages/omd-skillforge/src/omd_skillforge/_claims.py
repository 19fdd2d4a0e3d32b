"""Whether the commands a session ran bear out the claim that one of them passed."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from omd_core import OmdError, redact

from ._observe import Run

# shlex cannot tell a quoted "&&" from the operator, and takes "a#b" for a comment.
_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\n)+ | \#[^\n]*
      | (?P<redirect>(?:\d?>>?|&>>?)(?:&[\d-]|[ \t]*[\w./-]+))
      | (?P<operator>&&|\|\||\|&|[;&|()`\n])
      | (?P<word>(?:\\[^\n]|'[^']*+'|"(?:\\.|[^"\\])*+"|[^\s;&|()`'"\\>])++|.)""",
    re.VERBOSE | re.DOTALL,
)
# After one of these, a later command may not run, or may not be what its name says.
_DIVERTING = frozenset({"exit", "exec", "return", "trap", "alias", "function", "eval", "!"})
_ALWAYS_PASS = frozenset({"true", ":", "echo", "printf", "exit"})


class _Command(NamedTuple):
    """One simple command, and the operator after it."""

    words: tuple[str, ...]
    then: str


def proving_run(claim: str, runs: Sequence[Run]) -> Run:
    """The latest run of ``claim``, if its exit code shows that ``claim`` passed."""
    wanted = _parse(claim)
    for run in reversed(runs):
        commands = _parse(run.command)
        start = _last_position(wanted, commands)
        if start is None:
            continue
        if run.exit_code is None:
            problem = "did not finish in the foreground, so its exit code is unknown"
        elif run.exit_code:
            problem = f"failed with exit code {run.exit_code}"
        elif _decides_exit_code(commands, start, start + len(wanted)):
            return run
        else:
            problem = "was part of a longer command whose exit code says nothing about it"
        raise OmdError(
            f"Refused: the latest run of verified_by {problem}. "
            "Run it by itself with bash, and propose the skill once it passes."
        )
    passed = [run.command[:200] for run in runs if run.exit_code == 0][-3:]
    raise OmdError(
        "Refused: verified_by was never run in this session. Run it with bash first, or give "
        f"the exact command that proved the procedure. Passed lately: {redact(str(passed))}"
    )


def can_hide_failure(claim: str) -> bool:
    """Whether the command would exit 0 although a part of it failed, or checks nothing."""
    commands = _parse(claim)
    trivial = all(not c.words or c.words[0] in _ALWAYS_PASS for c in commands)
    return trivial or any(c.then in ("||", ";", "&", "|", "|&") for c in commands)


def _parse(text: str) -> list[_Command]:
    commands: list[_Command] = []
    words: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["word"]:
            words.append(_unquote(token["word"]))
        elif operator := token["operator"]:
            if words or operator != "\n":
                commands.append(_Command(tuple(words), operator.replace("\n", ";")))
            words = []
    if words:
        commands.append(_Command(tuple(words), ""))
    elif commands and commands[-1].then == ";":
        commands[-1] = commands[-1]._replace(then="")
    return commands


def _unquote(word: str) -> str:
    try:
        return "".join(shlex.split(word)) if re.search(r"['\"\\]", word) else word
    except ValueError:
        return word


def _last_position(wanted: list[_Command], commands: list[_Command]) -> int | None:
    for start in range(len(commands) - len(wanted), -1, -1) if wanted else ():
        last = start + len(wanted) - 1
        if commands[last].words == wanted[-1].words and commands[start:last] == wanted[:-1]:
            return start
    return None


def _decides_exit_code(commands: list[_Command], start: int, end: int) -> bool:
    before = commands[:start]
    if any(
        c.then in ("(", "`") or _DIVERTING.intersection(c.words) or "<<" in "".join(c.words)
        for c in before
    ):
        return False
    leading = [c.then for c in before if c.then not in ("|", "|&")]
    if leading and leading[-1] == "||":
        return False
    own, *later = (c.then for c in commands[end - 1 :])
    if start == 0 and not later and own == ")":
        return True
    return own in ("", "&&") and all(then in ("", "&&", "|") for then in later)
