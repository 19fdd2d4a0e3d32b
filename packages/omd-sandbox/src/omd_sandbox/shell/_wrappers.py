"""Finds the programs that a script starts, also through ``sudo``, ``bash -c`` and the like."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

import attrs

from ._parse import parse
from ._records import Assignment, Command, Invocation, Scope, Word, scoped_commands

_MAX_WRAPPERS = 16
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash"}
_UNKNOWN = Word("$@", "$@", static=False)


@attrs.frozen
class _Options:
    """What comes between a wrapper's name and the command that it runs."""

    short: str = ""
    """The one-letter options that take a value."""
    long: str = ""
    operands: int = 0


_WRAPPERS = {
    **dict.fromkeys(
        ("builtin", "busybox", "command", "coproc", "nocorrect", "noglob", "nohup", "setsid"),
        _Options(),
    ),
    "chroot": _Options(long="userspec groups", operands=1),
    "doas": _Options("aCu"),
    "env": _Options("aCPu", "argv0 chdir unset"),
    "exec": _Options("a"),
    "flock": _Options("Ew", "conflict-exit-code timeout wait", operands=1),
    "ionice": _Options("cn", "class classdata"),
    "nice": _Options("n", "adjustment"),
    "parallel": _Options("adEIjLnNPS", "arg-file colsep delay halt joblog jobs results timeout"),
    "stdbuf": _Options("eio", "error input output"),
    "sudo": _Options("CDghpRrTtUu", "chdir chroot close-from group host prompt role type user"),
    "taskset": _Options(operands=1),
    "time": _Options("fo", "format output"),
    "timeout": _Options("ks", "kill-after signal", operands=1),
    "watch": _Options("nq", "equexit interval"),
    "xargs": _Options("adEILnPs", "arg-file delimiter max-args max-chars max-procs"),
}
# These run their command in the shell itself.
_IN_SAME_SHELL = {"alias", "builtin", "command", "eval", "noglob", "time", "trap"}
_FIND_OPTIONS = re.compile(r"-(exec|ok)(dir)?")
_FD_OPTIONS = re.compile(r"-[HIuisgFalLp01q]*[xX]|--exec(-batch)?")
# After "time" or "coproc" these begin a block, which tree-sitter reads as plain words.
_KEYWORDS = {"{", "!", "if", "then", "else", "elif", "while", "until", "do"}


def invocations(text: str) -> list[Invocation]:
    """Every program that a command line would start, wrappers included, in the order written.

    What cannot be read gives an invocation whose ``program`` is None. Script files and other
    languages, such as ``python -c``, are not looked into. Inside a quoted script, such as that of
    ``bash -c``, the positions of words are in that script's text.
    """
    return list(_in_script(text, (), Scope()))


def _in_script(text: str, wrappers: tuple[str, ...], outer: Scope) -> Iterator[Invocation]:
    script = parse(text)
    for command, scope in scoped_commands(script.pipelines, outer):
        yield from _in_command(Invocation(command, wrappers, scope))
    if script.problem:
        yield Invocation(Command((_UNKNOWN,)), wrappers, outer)


def _in_command(invocation: Invocation) -> Iterator[Invocation]:
    if len(invocation.wrappers) > _MAX_WRAPPERS:
        yield attrs.evolve(invocation, command=Command((_UNKNOWN,)))
        return
    yield invocation
    program = invocation.program or ""
    wrappers, forks = (*invocation.wrappers, program), program not in _IN_SAME_SHELL | _KEYWORDS
    for inner in _wrapped(program, invocation.command):
        scope = Scope(invocation.scope, forks)
        if isinstance(inner, Command):
            yield from _in_command(Invocation(inner, wrappers, scope))
        elif inner:
            yield from _in_script(" ".join(word.value for word in inner), wrappers, scope)
            if not all(word.static for word in inner):  # An expansion may hold more commands.
                yield Invocation(Command((_UNKNOWN,)), wrappers, scope)


def _wrapped(program: str, command: Command) -> Iterator[Command | Sequence[Word]]:
    """What a program runs: commands, and words that are joined and read as a script."""
    words = command.words[1:]
    if program in _SHELLS or program == "su":
        yield _shell_script(command)
    elif program == "eval":
        yield _split(words, _Options())[1]
    elif program == "trap":
        yield _split(words, _Options())[1][:-1][:1]
    elif program == "alias":
        yield from ([attrs.evolve(word, value=word.value.partition("=")[2])] for word in words)
    elif program == "find":
        yield from _found_commands(words, _FIND_OPTIONS, ())
    elif program in ("fd", "fdfind"):
        yield from _found_commands(words, _FD_OPTIONS, (_UNKNOWN,))
    elif program in _KEYWORDS and words:
        yield Command(words)
    elif program in _WRAPPERS:
        yield _behind_options(program, words)


def _split(words: Sequence[Word], known: _Options) -> tuple[list[str], Sequence[Word]]:
    """The leading options with their values, and the words after them."""
    index, takes_value = 0, re.compile(rf"-[^-{known.short}]*[{known.short} ]")
    while index < len(words) and (option := words[index].value).startswith("-"):
        has_value = takes_value.fullmatch(option) or option[2:] in known.long.split()
        index += 2 if has_value else 1
        if option == "--":
            break
    return [word.value for word in words[:index]], words[index + known.operands :]


def _behind_options(program: str, words: Sequence[Word]) -> Command | Sequence[Word]:
    options, rest = _split(words, _WRAPPERS[program])
    if program == "parallel" and "--version" not in options:
        # With no command of its own, it runs its input.
        template = takewhile(lambda word: not word.value.startswith(":::"), rest)
        return [*template, attrs.evolve(_UNKNOWN, static=True)]
    if not rest or (program == "command" and {"-v", "-V"} & set(options)):
        return [_UNKNOWN] if program == "env" and _splits_string(options) else ()
    if program == "watch" or (program == "env" and _splits_string(options)):
        return rest
    if program == "flock" and rest[0].value in ("-c", "--command"):
        return rest[1:]
    if program == "xargs":
        return Command(_with_input(options, rest))
    assignments = []
    for word in rest:
        if not (match := re.match(r"(\w+)=(.*)", word.value, re.DOTALL)):
            break
        assignments.append(Assignment(match[1], attrs.evolve(word, value=match[2])))
    return Command(tuple(rest[len(assignments) :]), tuple(assignments))


def _splits_string(options: list[str]) -> bool:
    return any(re.match(r"-[iv0]*S|--split-string", option) for option in options)


def _with_input(options: list[str], words: Sequence[Word]) -> tuple[Word, ...]:
    """The command of ``xargs``, which puts its input in place of a mark or at the end."""
    mark = re.search(r"(?:^| )(?:-\w*?I ?|-i|--replace=?)(\S*)", " ".join(options))
    return _replaced(words, mark[1] or "{}") if mark else (*words, _UNKNOWN)


def _replaced(words: Sequence[Word], mark: str) -> tuple[Word, ...]:
    return tuple(attrs.evolve(word, static=False) if mark in word.value else word for word in words)


def _found_commands(
    words: Sequence[Word], option: re.Pattern[str], appended: tuple[Word, ...]
) -> Iterator[Command]:
    """The commands of ``find`` and ``fd``. One with no mark for the file gets ``appended``."""
    start = None
    for index, value in enumerate([*(word.value for word in words), ";"]):
        if start is None and option.fullmatch(value):
            start = index + 1
        elif start is not None and value in (";", "+"):
            command = _replaced(words[start:index], "{}")
            yield Command(command + appended * all("{}" not in word.value for word in command))
            start = None


def _shell_script(command: Command) -> Sequence[Word]:
    """The text that a shell is given to run. A file is not read, and a pipe cannot be."""
    options, rest = _split(command.words[1:], _Options("oO", "rcfile init-file"))
    if any(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", option) for option in options):
        return rest[:1]
    if "-c" in (later := [word.value for word in rest]) and command.argv[0] == "su":
        return rest[later.index("-c") + 1 :][:1]
    if {"--version", "--help", "-n"} & set(options):
        return ()
    if rest and "-s" not in options:
        return [_UNKNOWN] if rest[0].value.startswith(("<(", "/dev/")) else ()
    inputs = [redirect for redirect in command.redirects if redirect.operator.startswith("<")]
    if not inputs:
        return [_UNKNOWN]
    return () if inputs[-1].names_file and inputs[-1].target.static else [inputs[-1].target]
