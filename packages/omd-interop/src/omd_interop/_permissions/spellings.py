"""Other ways to type the command that a rule names."""

import re
from collections.abc import Iterator, Sequence

_GIT_TAKES_VALUE = ("-C", "-c", "--config-env", "--git-dir", "--namespace", "--work-tree")
TAKES_TEXT = ("-m", "-am", "--message", "--body", "--title")
_SAME_OPTIONS = {"--force": "-f", "--recursive": "-r", "-R": "-r", "--all": "-A"}
_LITERAL = re.compile(r"((?:\\.|[^\\.*+?|()\[\]{}^$])+?)(?:\\ )?(?:\( \.\*\)\?|\.\*)?")
_MAX_WORDS = 200


def without_git_options(argv: Sequence[str]) -> list[str]:
    """``git -C x push`` is ``git push``."""
    index = 1
    while argv[0] == "git" and index < len(argv) and argv[index].startswith("-"):
        index += 2 if argv[index] in _GIT_TAKES_VALUE else 1
    return [argv[0], *argv[index:]]


def resembles(pattern: str, argv: Sequence[str]) -> bool:
    """Whether a command has the words of a plain rule in another order."""
    if not (literal := _LITERAL.fullmatch(pattern)):
        return False
    program, *wanted = re.sub(r"\\(.)", r"\1", literal[1]).split() or [""]
    is_exact = not pattern.endswith(("*", "?"))
    words = argv[1:_MAX_WORDS]
    return _name(argv[0]) == _name(program) and _has_words(words, wanted, is_exact=is_exact)


def _name(program: str) -> str:
    """Without its folder and version, as in ``pip3`` and ``prisma@5``."""
    return re.sub(r"(?<=^pip)[\d.]+$|(?<=.)@.*", "", program.rpartition("/")[2])


def _first_operands(words: Sequence[str]) -> Iterator[int]:
    """Where the first operand may be. A word after an option may also be that option's value."""
    for index, word in enumerate(words):
        if not word.startswith("-"):
            yield index
            if not index or not re.fullmatch(r"-[^=]+", words[index - 1]):
                return


def _options(words: Sequence[str]) -> set[str]:
    """``-rf`` is ``-r`` and ``-f``."""
    found = set()
    for word in words:
        if re.fullmatch(r"-[A-Za-z]{2,4}", word):
            found |= {f"-{letter}" for letter in word[1:]}
        elif word.startswith("-"):
            found.add(word)
    return {_SAME_OPTIONS.get(option, option) for option in found}


def _has_words(words: Sequence[str], wanted: Sequence[str], *, is_exact: bool) -> bool:
    def operands(among: Sequence[str]) -> list[str]:
        return [word for word in among if not word.startswith("-")]

    named = operands(wanted)
    if is_exact:
        return (_options(words), operands(words)) == (_options(wanted), named)
    starts = (operands(words[index:])[: len(named)] for index in _first_operands(words))
    return _options(wanted) <= _options(words) and (not named or named in starts)
