"""What a call would run and which files it would touch."""

import itertools
import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from omd_core import Session

from .._actions import Action
from .._scan import strings, table
from .operands import FILE_AT_REVISION, INTERPRETER, operands_of

if TYPE_CHECKING:
    from .steps import Step, Steps

_ACCESS: dict[str, Literal["read", "write"]] = {
    **dict.fromkeys(("read", "read_image", "grep", "glob", "lsp", "present"), "read"),
    "write": "write",
    "edit": "write",
}


class Touch(NamedTuple):
    """A file that a call uses.

    ``how``: a file ``tool``'s argument, the ``content`` that a command prints, an ``operand`` of
    another command, or a ``tree`` that is removed or moved with all that it holds. One that is
    not ``sure`` is only mentioned in code, or belongs to a step that may not run.
    """

    path: str
    access: Literal["read", "write"]
    how: Literal["tool", "content", "operand", "tree"]
    sure: bool = True


class Inspection:
    """Each part is worked out when the first rule needs it."""

    def __init__(self, session: Session, action: Action, since: float = 0) -> None:
        self.session, self.action, self._since = session, action, since
        self.command = str(action.arguments.get("command", "")) if action.tool == "bash" else ""
        self.access = _ACCESS.get(action.tool)

    @cached_property
    def steps(self) -> "Steps":
        from .steps import Steps

        folder = os.path.join(self.session.cwd, str(self.action.arguments.get("workdir") or ""))
        steps = Steps(self.session, folder, self._since)
        if self.action.code:
            steps.add_code(self.action.code)
        elif self.command:
            steps.add(self.command, [folder])
        return steps

    @cached_property
    def stored(self) -> list[tuple[list[str], bool]]:
        """For each Git command, the files whose stored text it may show, and whether it will."""
        from .history import History

        history, found = History(self.session), []
        for step in self.steps.all if self.command else ():
            if step.invocation.program == "git":
                command = step.invocation.command
                is_plain = not any(
                    re.search("[$`]", w.value) for w in command.words if not w.static
                )
                is_plain &= not any(each.name.startswith("GIT_") for each in command.assignments)
                for folder in self._folders(step):
                    files, sure = history.shown(command.argv, folder, plain=is_plain)
                    found.append((files, sure and step.sure))
        return found

    @cached_property
    def touches(self) -> list[Touch]:
        """The files that the call uses. A link is listed under its own name and its target's."""
        found = self._of_shell() if self.action.tool == "bash" else self._of_tool()
        return list(
            dict.fromkeys(
                touch._replace(path=spell(touch.path))
                for touch in found
                if "\0" not in touch.path
                for spell in (os.path.normpath, os.path.realpath)
            )
        )

    def _of_tool(self) -> Iterator[Touch]:
        given = self.action.arguments
        files = given.get("files")
        for entry in (given, *map(table, files if isinstance(files, list) else ())):
            for name in strings([entry.get("file_path"), entry.get("path")]):
                if self.access and name:
                    yield Touch(os.path.join(self.session.cwd, name), self.access, "tool")

    def _of_shell(self) -> Iterator[Touch]:
        yield from _mentions(self.action.code, [self.steps.folder])
        for step in self.steps.all:
            yield from (t._replace(sure=t.sure and step.sure) for t in self._of_step(step))

    def _of_step(self, step: "Step") -> Iterator[Touch]:
        from .steps import text_of

        command, program = step.invocation.command, step.invocation.program or ""
        paths, folders = self.steps.paths, self._folders(step)
        for redirect in command.redirects:
            for path in paths([redirect.target] * redirect.names_file, step.folders):
                yield Touch(path, "write" if redirect.writes else "read", "content")
        if INTERPRETER.fullmatch(program):
            yield from _mentions(text_of(command), folders)
        named = operands_of(program, command.words[1:])
        yield from (Touch(path, "write", "operand") for path in paths(named.changed, folders))
        for folder in filter(os.path.isdir, paths(named.removed, folders)):
            yield Touch(folder, "write", "tree")
        for path in filter(os.path.lexists, paths(named.read, folders)):
            yield Touch(path, "read", "content" if named.prints else "operand")
        # Git counts the file in HEAD:file from the root, and has files that are gone.
        is_blame = "blame" in command.argv
        stored = [
            w
            for w in named.read
            if program == "git" and (is_blame or FILE_AT_REVISION.match(w.value))
        ]
        for path in paths(stored, [str(self.session.workspace.root), *folders]):
            yield Touch(path, "read", "operand")

    def _folders(self, step: "Step") -> list[str]:
        """Where the step's operands start from, which Git's ``-C`` moves."""
        words = step.invocation.command.words if step.invocation.program == "git" else ()
        for option, value in itertools.pairwise(words[:6]):
            if option.value == "-C" and (option is words[1] or words[1].value[:1] == "-"):
                return self.steps.paths([value], step.folders)
        return step.folders


def _mentions(code: str, folders: list[str]) -> Iterator[Touch]:
    from .steps import STRING

    writes = re.search(r"""write|append|unlink|remove|rename|\brm|["'][wax]b?\+?["']""", code)
    for name in {match[2] for match in STRING.finditer(code)} - {".", "/"}:
        for path in (os.path.join(folder, name) for folder in folders):
            if os.path.lexists(path):
                yield Touch(path, "read", "operand", sure=False)
            if writes and re.fullmatch(r"\S*[./]\S+", name):
                yield Touch(path, "write", "operand", sure=False)
