"""Which words of a well-known command name the files that it reads and changes."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .spellings import without_git_options

if TYPE_CHECKING:
    from omd_sandbox.shell import Word

INTERPRETER = re.compile(r"python[\d.]*|node|bun|deno|ruby|perl|php")
FILE_AT_REVISION = re.compile(r"(?!-|.*\}$)([^:]+:|:[^/!^(])")
_PRINTS_FILES = re.compile(r"cat|head|tail|less|more|nl|tac|sed|awk|[ef]?grep|rg|jq|xxd|strings")
_SEARCHES = re.compile(r"[ef]?grep|rg|git grep")
_PATTERN_FIRST = re.compile(rf"sed|awk|jq|{_SEARCHES.pattern}")
_ONLY_NAMES = re.compile(
    r"echo|printf|ls|cd|pushd|test|\[\[?|stat|du|find|basename|dirname|realpath|which|export|"
    r"git (check-ignore|status|ls-files|commit|branch|switch|push|pull|tag)"
)
_REMOVES = re.compile(r"rm|git rm")
_MOVES = re.compile(r"mv|git mv")
_CHANGES_ALL = re.compile(
    r"rm|rmdir|unlink|shred|touch|truncate|tee|chmod|chown|mv|mkdir|patch|git (rm|mv|restore)"
)
_CHANGES_LAST = re.compile(r"cp|ln|install|rsync")
_OTHER_DATA = re.compile(
    r"command|type|hash|whereis|man|help|fd(find)?|ag|wc|diff|file|sort|cut|tr|curl|wget|tar|"
    r"pytest|shellcheck|shfmt|make|just|pgrep|pkill|local|declare|read|set|unset|alias|"
)
# Options whose value is not a file to read, and those whose value is one to write.
_EXCLUDES = re.compile(r"--exclude(-dir)?")
_SEARCH_VALUES = re.compile(r"-[ABCemgt]|--(regexp|include|glob|type|context|max-count)")
_OUTPUTS = {
    "curl": r"-[a-zA-Z]*o|--output",
    "wget": r"-q?O|--output-document",
    "sort": r"-o|--output",
    **dict.fromkeys(("cp", "mv", "ln", "install"), r"-t|--target-directory"),
}


class Operands(NamedTuple):
    """``removed`` go with all that they hold. With ``prints``, what is read is shown."""

    read: Sequence["Word"] = ()
    changed: Sequence["Word"] = ()
    removed: Sequence["Word"] = ()
    prints: bool = False


def only_takes_data(program: str) -> bool:
    """Whether a program is known not to run its arguments as a command."""
    kinds = (_ONLY_NAMES, _PRINTS_FILES, _CHANGES_ALL, _CHANGES_LAST, _OTHER_DATA, INTERPRETER)
    return any(kind.fullmatch(program) for kind in kinds)


def operands_of(program: str, words: Sequence["Word"]) -> Operands:
    """``words`` are those after the program's name."""
    if program == "git" and (rest := without_git_options(["git", *(w.value for w in words)])[1:]):
        program, words = f"git {rest[0]}", words[len(words) - len(rest) + 1 :]
    values = [word.value for word in words]
    if program == "find" and "-delete" in values:
        return Operands(changed=words[: next(i for i, v in enumerate(values) if v[:1] == "-")])
    if _ONLY_NAMES.fullmatch(program):
        return Operands()
    operands, outputs = [], []
    for before, word in zip(["", *values], words, strict=False):
        is_option = word.value.startswith("-")
        option = word.value.partition("=")[0] if is_option else before
        if _EXCLUDES.fullmatch(option) or (is_option and "=" not in word.value):
            continue
        if program in _OUTPUTS and re.fullmatch(_OUTPUTS[program], option):
            outputs.append(word)
        elif not (_SEARCHES.fullmatch(program) and _SEARCH_VALUES.fullmatch(option)):
            operands.append(word)
    has_pattern = r"-f$|--file\b" + r"|-e|--regexp" * bool(_SEARCHES.fullmatch(program))
    if _PATTERN_FIRST.fullmatch(program) and not any(re.match(has_pattern, v) for v in values):
        first = next((word for word in operands if not word.value.startswith("-")), None)
        operands = [word for word in operands if word is not first]
    in_place = program in ("sed", "perl") and any(re.match(r"-[a-z]*i|--in-p", v) for v in values)
    is_rewritten = in_place or "--write" in values or (program == "git checkout" and "--" in values)
    changed = [word for word in operands if program == "dd" and word.value.startswith("of=")]
    if is_rewritten or _CHANGES_ALL.fullmatch(program):
        changed = operands
    elif _CHANGES_LAST.fullmatch(program) and not outputs:
        changed = operands[-1:]
    removed = operands if _REMOVES.fullmatch(program) else []
    if _MOVES.fullmatch(program):
        removed = operands if outputs else operands[:-1]
    return Operands(operands, changed + outputs, removed, bool(_PRINTS_FILES.fullmatch(program)))
