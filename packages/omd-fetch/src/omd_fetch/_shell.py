"""With fetch off, asks before a shell command downloads from the web.

This catches the plain forms an agent reaches for. It is no network barrier.
"""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby, pairwise

from omd_core import OmdError, Session, ToolRequest, Verdict

from ._addresses import is_local_name, not_public
from ._plugin import DISABLED
from ._target import Target

_DOWNLOADERS = ("curl", "wget", "http", "https", "httpie", "xh", "xhs", "aria2c")
_RUNS_ANOTHER = re.compile(
    r"\w+=.*|sudo|doas|env|time|timeout|nice|nohup|xargs|exec|eval|command|watch|find|busybox|"
    r"(ba|z|da|fi)?sh|nu|if|then|else|elif|while|until|do|!|\{",
    re.DOTALL,
)
_TAKES_VALUE = re.compile(r"-\w*[odHFTAu]|--(output|data|header|form|json|cookie|user)[\w-]*")
_HOST_LIKE = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+|\[[\da-f:]+\])(:[\w${}]+)?([/?].*)?")
_SEPARATORS = ";&|()`\n"
_MAX_NESTING = 8


def judge(session: Session, request: ToolRequest) -> Verdict | None:
    if request.name == "web_fetch":
        return Verdict("deny", DISABLED)
    command = str(request.arguments.get("command", ""))
    if any(name in command for name in _DOWNLOADERS) and _downloads(command):
        return Verdict("ask", f"{DISABLED} This command may download from the web.")
    return None


def _downloads(script: str, depth: int = 0) -> bool:
    if depth > _MAX_NESTING:
        return True
    for words in _commands(script):
        names = [word.rpartition("/")[2].lstrip("^") for word in words]
        wrapped = bool(_RUNS_ANOTHER.fullmatch(names[0]) or _RUNS_ANOTHER.fullmatch(words[0]))
        if names[:2] == ["command", "-v"]:
            continue
        for index, word in enumerate(words):
            runs = names[index] in _DOWNLOADERS and (wrapped or index == 0)
            if runs and _may_be_public(words[index + 1 :]):
                return True
            is_script = "$(" in word or "`" in word or (wrapped and " " in word)
            if is_script and _downloads(word, depth + 1):
                return True
    return False


def _commands(script: str) -> Iterator[list[str]]:
    script = script.replace("\\\n", " ")
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:  # An apostrophe in a comment or here-document.
        words = re.findall(rf"[{_SEPARATORS}]|[^\s'\"{_SEPARATORS}]+", script)
    for separates, group in groupby(words, lambda word: not word.strip(_SEPARATORS)):
        if not separates:
            yield list(group)


def _may_be_public(arguments: list[str]) -> bool:
    """True unless the command only prints help, or names destinations that are all local."""
    if arguments in (["--version"], ["-V"], ["--help"], ["-h"]):
        return False
    verdicts = []
    for before, word in pairwise(["", *arguments]):
        if url := re.match(r"(?:--url=)?(\w+://.*)", word):
            verdicts.append(_is_public(url[1]))
        elif _TAKES_VALUE.fullmatch(before) or before in (">", ">>"):
            continue
        elif _HOST_LIKE.fullmatch(word):
            verdicts.append(_is_public(f"http://{word}"))
        elif word.startswith(("$", ":")):  # To HTTPie, ":3000" is localhost.
            verdicts.append(word[0] == "$")
    return any(verdicts) or not verdicts


def _is_public(url: str) -> bool:
    try:
        target = Target.parse(re.sub(r":\$\{?\w+\}?", "", url))
    except OmdError:
        return True
    if target.address is not None:
        return not not_public(target.address)
    return "$" in target.host or not is_local_name(target.host)
