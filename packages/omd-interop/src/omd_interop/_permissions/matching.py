"""Whether a rule covers a call."""

import enum
import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from omd_core import OmdError

from .._actions import plain_name
from .._dialect import HookDialect
from .inspection import Inspection, Touch
from .paths import covered_among, covers_path, holds_covered_file, is_about_build_files
from .record import Permission
from .spellings import TAKES_TEXT, resembles, without_git_options

if TYPE_CHECKING:
    from omd_sandbox.shell import Invocation

_MATCH_SECONDS = 2
# People deny these by name to make the agent write "uv run" in front.
_NEEDS_ENVIRONMENT = re.compile(r"(python[\d.]*|pytest|ruff|mypy|black)(\( \.\*\)\?|\.\*)?")
_DOWNLOADERS = ("curl", "wget", "http", "https", "xh")
_ADDRESS = re.compile(r"\w+://|(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?([/?]|$)")


class Match(enum.IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


def match(rule: Permission, call: Inspection, dialect: HookDialect | None) -> Match:
    """Whether a rule covers a call. ``dialect`` gives the tool names of the rule's agent."""
    import regex

    try:
        return _match(rule, call, dialect)
    except (regex.error, TimeoutError, OmdError):  # A bad or slow pattern, or Git did not answer.
        return Match.MAYBE


def _match(rule: Permission, call: Inspection, dialect: HookDialect | None) -> Match:
    if rule.target in ("read", "write"):
        found = _files(rule, call)
    elif call.action.tool == "bash":
        found = _shell(rule, call, dialect)
    elif any(_one(other, call, dialect, None) is Match.YES for other in rule.unless):
        found = Match.NO
    else:
        found = _one(rule, call, dialect, None)
    return found if rule.certain else min(found, Match.MAYBE)


def _shell(rule: Permission, call: Inspection, dialect: HookDialect | None) -> Match:
    def among(parts: "list[Invocation]") -> Match:
        # An exception covers one command of a line, never the others with it.
        kept = [
            part
            for part in parts
            if part.command.words
            and all(_one(other, call, dialect, [part]) < Match.YES for other in rule.unless)
        ]
        return _one(rule, call, dialect, kept) if kept else Match.NO

    if rule.unless and not call.action.code:
        found = among([step.invocation for step in call.steps.all if step.sure])
    else:
        found = _one(rule, call, dialect, None)
    if (
        found
        or rule.target == "tool"
        or (_NEEDS_ENVIRONMENT.fullmatch(rule.pattern) and not call.action.code)
    ):
        return found
    return min(among([step.invocation for step in call.steps.all if not step.sure]), Match.MAYBE)


def _one(
    rule: Permission,
    call: Inspection,
    dialect: HookDialect | None,
    parts: "list[Invocation] | None",
) -> Match:
    """Match one rule, ignoring its exceptions. ``parts`` limits it to some commands of a line."""
    tool = call.action.tool
    names = (*dialect.tools(tool), tool) if dialect else (tool,)
    wanted = plain_name(rule.tool).lower()
    if not any(fnmatchcase(plain_name(name).lower(), wanted) for name in names):
        return Match.NO
    if rule.target == "tool":
        return Match.YES
    whole = [call.command] if parts is None and not call.action.code else []
    if parts is None:
        parts = [step.invocation for step in call.steps.all if step.sure] if call.command else []
    if rule.target == "host":
        return _hosts(rule, call, parts)
    if rule.target == "command":
        found = [_command(rule.pattern, part) for part in parts]
        found += [Match.YES for text in whole if _fits(rule.pattern, " ".join(text.split()))]
        return max(found, default=Match.NO)
    given = [dict(call.action.arguments)]
    if tool == "bash":
        texts = [*whole, *(text for part in parts for text in _spellings(part))]
        given = [given[0] | {"command": text} for text in texts]
    given += [
        each | {"file_path": t.path} for each in given[:1] for t in call.touches if t.how == "tool"
    ]
    given = [dialect.translate(tool, each) if dialect else each for each in given]
    if any(_fits(f".*?(?:{rule.pattern}).*", text) for each in given for text in _json(each)):
        return Match.YES
    is_unknown = "command" in rule.pattern and any(part.program is None for part in parts)
    return Match.MAYBE if is_unknown else Match.NO


def _fits(pattern: str, text: str, *, partial: bool = False) -> bool:
    """Whether the text matches, or with ``partial`` could if longer. A slow pattern raises."""
    import regex

    flags = regex.DOTALL
    return bool(regex.fullmatch(pattern, text, flags, partial=partial, timeout=_MATCH_SECONDS))


def _json(arguments: dict[str, Any]) -> Iterator[str]:
    """Yield the arguments as sorted JSON, then again with Gemini CLI's NUL around each one."""
    pairs = [
        json.dumps({key: arguments[key]}, separators=(",", ":"), ensure_ascii=False, sort_keys=True)
        for key in sorted(arguments)
    ]
    for mark in ("", "\0"):
        yield "{" + ",".join(f"{mark}{pair[1:-1]}{mark}" for pair in pairs) + "}"


def _spellings(part: "Invocation") -> set[str]:
    argv, words = part.command.argv, part.command.words
    plain, typed = [part.program or "", *argv[1:]], [word.text for word in words]
    return set(map(" ".join, (plain, without_git_options(plain), argv, typed))) if words else set()


def _command(pattern: str, part: "Invocation") -> Match:
    if part.program is None:
        return Match.MAYBE
    if any(_fits(pattern, text) for text in _spellings(part)):
        return Match.YES
    if resembles(pattern, without_git_options([part.program, *part.command.argv[1:]])):
        return Match.MAYBE
    known, words = [part.program], part.command.words
    for word in words[1:]:
        is_open = not word.static and re.match(r"-*[$`{]", word.value)
        is_value = known[-1] in TAKES_TEXT or known == ["git", "-C"]
        if is_open and not is_value and not pattern.startswith(".*"):
            start = " ".join(without_git_options(known)) + " "
            return Match.MAYBE if _fits(pattern, start, partial=True) else Match.NO
        known.append(word.value)
    return Match.NO


def _hosts(rule: Permission, call: Inspection, parts: "list[Invocation]") -> Match:
    urls = [str(call.action.arguments.get("url"))] if call.action.tool == "web_fetch" else []
    for part in parts:
        if part.program in _DOWNLOADERS:
            words = (word.removeprefix("--url=") for word in part.command.argv[1:])
            urls += [word for word in words if _ADDRESS.match(word) and not _is_file(call, word)]
    for url in urls:
        try:
            spelled = url.strip().replace("\\", "/")
            host = urlsplit(spelled if "://" in spelled else f"//{spelled}").hostname or ""
            if any(
                _fits(rule.pattern, h.rstrip(".")) for h in (host, host.encode("idna").decode())
            ):
                return Match.YES
        except ValueError:
            return Match.MAYBE
    return Match.NO


def _is_file(call: Inspection, word: str) -> bool:
    """Whether a word that may be a host's name is the command's output file, as ``a.zip`` is."""
    return any(t.access == "write" and t.path.endswith(f"/{word}") for t in call.touches)


def _files(rule: Permission, call: Inspection) -> Match:
    if not rule.pattern:
        return Match.YES if call.access == rule.target else Match.NO
    covered = (
        touch
        for touch in call.touches
        if _concerns(rule, touch)
        and (holds_covered_file if touch.how == "tree" else covers_path)(
            call.session, rule, touch.path
        )
    )
    certainties = [touch.sure for touch in covered]
    if not any(certainties):
        certainties += [sure for _, sure in stored_files(rule, call)]
    return max((Match.YES if sure else Match.MAYBE for sure in certainties), default=Match.NO)


def stored_files(rule: Permission, call: Inspection) -> Iterator[tuple[str, bool]]:
    """A file of the rule's for each Git command that may show one, and whether it surely does."""
    if rule.target == "read" and rule.pattern and not is_about_build_files(rule):
        for files, sure in call.stored:
            if path := next(covered_among(call.session, rule, files), None):
                yield path, sure


def _concerns(rule: Permission, touch: Touch) -> bool:
    if rule.target == "write":
        return touch.access == "write"
    if touch.how == "tree":
        return False
    if touch.how != "tool" and is_about_build_files(rule):
        return touch.access == "read" and touch.how == "content"
    # A file that must not be read must not be replaced or moved either.
    return touch.access == "read" or rule.effect == "deny"
