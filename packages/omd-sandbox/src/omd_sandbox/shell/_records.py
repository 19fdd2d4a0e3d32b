"""The parts of a shell command."""

from collections.abc import Iterator
from typing import Literal

import attrs

BlockKind = Literal["subshell", "group", "if", "loop", "case", "function", "test", "substitution"]


@attrs.frozen
class Word:
    """One word as typed. ``start`` and ``end`` index the text that was parsed."""

    text: str
    value: str
    """The word without its quotes and escapes. Expansions stay as written."""
    static: bool
    """False if a variable, substitution, glob, brace or tilde may change ``value``."""
    start: int = 0
    end: int = 0
    substitutions: tuple["Block", ...] = ()


@attrs.frozen
class Assignment:
    """``NAME=value``, alone or before a command."""

    name: str
    value: Word


@attrs.frozen
class Redirect:
    """``2>file`` and the like. The target of ``<<`` is the here-document's text."""

    operator: str
    target: Word
    descriptor: str = ""

    @property
    def names_file(self) -> bool:
        """False for here-documents and for copies of a descriptor, such as ``2>&1``."""
        copies = "&" in self.operator[1:] and not self.target.value.strip("0123456789-")
        return not copies and not self.operator.startswith("<<")

    @property
    def writes(self) -> bool:
        """Whether the target is a file opened for writing."""
        return self.names_file and ">" in self.operator


@attrs.frozen
class Command:
    """A simple command. It has no words if it only assigns or redirects."""

    words: tuple[Word, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    redirects: tuple[Redirect, ...] = ()

    @property
    def argv(self) -> tuple[str, ...]:
        """The value of each word."""
        return tuple(word.value for word in self.words)


@attrs.frozen
class Block:
    """A compound command or a substitution. ``body`` has its conditions and all its branches."""

    kind: BlockKind
    body: tuple["Pipeline", ...]
    redirects: tuple[Redirect, ...] = ()


@attrs.frozen
class Pipeline:
    """One or more commands joined by pipes."""

    stages: tuple[Command | Block, ...]
    then: str = ""
    """The operator after it: ``&&``, ``||``, ``&``, ``;`` (a newline too), or "" at the end."""
    negated: bool = False


@attrs.frozen(eq=False)
class Scope:
    """A part of a script that may not run or, if it ``forks``, runs in a shell of its own.

    What a command such as ``cd`` changes holds for the rest of its scope. In the ``parent`` it
    may hold, unless the scope forks.
    """

    parent: "Scope | None" = None
    forks: bool = True


@attrs.frozen
class Script:
    """A parsed command line."""

    text: str
    pipelines: tuple[Pipeline, ...]
    problem: str | None = None
    """Why a part could not be read. The script may then run more than ``pipelines`` shows."""

    def commands(self) -> Iterator[Command]:
        """Every simple command at any depth, each after those substituted into it.

        The redirects of a block come as a command with no words.
        """
        return (command for command, _ in scoped_commands(self.pipelines, Scope()))


def scoped_commands(
    pipelines: tuple[Pipeline, ...], outer: Scope, *, branches: bool = False
) -> Iterator[tuple[Command, Scope]]:
    """With ``branches``, each list of pipelines joined by ``&&`` and ``||`` may not run."""
    start = 0
    for end, last in enumerate(pipelines, 1):
        if last.then in ("&&", "||") and end < len(pipelines):
            continue
        scope = whole = Scope(outer, last.then == "&") if branches or last.then == "&" else outer
        before = ""
        for pipeline in pipelines[start:end]:
            for stage in pipeline.stages:
                yield from _in_stage(stage, Scope(scope) if pipeline.stages[1:] else scope)
            if not pipeline.then == before == "&&":
                scope = Scope(whole, forks=False)
            before = pipeline.then
        start = end


def _in_stage(stage: Command | Block, scope: Scope) -> Iterator[tuple[Command, Scope]]:
    own = stage if isinstance(stage, Command) else Command(redirects=stage.redirects)
    values = (assignment.value for assignment in own.assignments)
    for word in (*values, *own.words, *(redirect.target for redirect in own.redirects)):
        for block in word.substitutions:
            yield from scoped_commands(block.body, Scope(scope))
    if own is stage or own.redirects:
        yield own, scope
    if isinstance(stage, Block):
        forks = stage.kind in ("subshell", "substitution")
        branches = not forks and stage.kind != "group"
        yield from scoped_commands(stage.body, Scope(scope) if forks else scope, branches=branches)


@attrs.frozen
class Invocation:
    """A program that a script would start, directly or through wrappers."""

    command: Command
    wrappers: tuple[str, ...] = ()
    """The programs that start it, outermost first, such as ``("sudo", "bash")``."""
    scope: Scope = attrs.field(factory=Scope, eq=False)

    @property
    def program(self) -> str | None:
        """Its name without the folder: "" if there is none, None if it cannot be told."""
        if not self.command.words:
            return ""
        first = self.command.words[0]
        name = first.value.rpartition("/")[2]
        is_known = first.static or ("/" in first.value and not set(name) & set("$`*?[]{}()"))
        return name if is_known else None
