"""The commands that a call would run, each with the folders that it may run in."""

import itertools
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from omd_core import Session, digest
from omd_sandbox import shell
from omd_sandbox.shell import Command, Invocation, Scope, Word

from .._scan import user_home
from .operands import INTERPRETER, only_takes_data, operands_of
from .spellings import TAKES_TEXT

STRING = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\\n]){1,4096}+)\1""")
STARTS_PROGRAMS = re.compile(
    r"\b(subprocess|child_process|pexpect|ctypes|execa|importlib|__import__|system|[pP]open|"
    r"\w*spawn\w*|execSync|execFile\w*|exec[lv]\w*|create_subprocess_\w+)\b|(?<![.\w])(exec|eval)\("
)
_DELETES = re.compile(r"\b(os\.remove\w*|unlink\w*|rmtree|rmdir\w*|rmSync|rm)\s*\(")
_SHELL = re.compile(r"(ba|z|da|k|a)?sh|source|\.")
_OF_DEPENDENCIES = re.compile(r"/(\.?venv|node_modules)/|/bin/activate$")
_OTHER_LANGUAGE = re.compile(r"#!(?!.*\b(ba|z|da|k|a)?sh\b)")
# These have commands of their own, so "docker rm" is no rm. They run others' only after a mark.
_HAS_COMMANDS = re.compile(
    r"git|gh|glab|docker(-compose)?|podman|kubectl|helm|npm|pnpm|yarn|bun|uv|pip[\dx.]*|poetry|"
    r"conda|cargo|go|aws|gcloud|gsutil|az|brew|apt(-\w+)?|apk|dnf|terraform|pyenv|nvm|mise|dvc|svn"
)
_RUNS_NEXT = re.compile(r"run|exec|dlx|x|foreach|-x|--(exec|extcmd|\w+-filter)")
_NAMES_COMMAND = re.compile(r"(COMMAND|EDITOR|PAGER|_DIFF)$")
_MAX_MATCHES, _MAX_WORDS, _MAX_SCRIPTS = 2000, 40, 32
_UNKNOWN = '"$@"'


class Step(NamedTuple):
    """One that is not ``sure`` is a guess, or lies in a script that may never reach it."""

    invocation: Invocation
    folders: list[str]
    sure: bool = True


class Steps:
    """``all`` the steps, and the digest of each script that they run, by its path.

    In a script older than ``since``, or a dependency's, a command that cannot be told is left out.
    """

    def __init__(self, session: Session, folder: str, since: float) -> None:
        self.all: list[Step] = []
        self.scripts: dict[str, str] = {}
        self.folder, self._since = folder, since
        self._written: dict[str, str] = {}
        self._read_up_to = 0
        self._home = str(session.app.shared(user_home))

    def add_code(self, code: str) -> None:
        """A kernel's cell. If it can start a program, that may be any."""
        self._guess([_UNKNOWN] * bool(STARTS_PROGRAMS.search(code)), [self.folder], unknown=True)
        self._guess(_commands_in_code(code), [self.folder])

    def add(self, text: str, start: list[str], *, sure: bool = True, unknown: bool = True) -> None:
        found, moves = shell.invocations(text), _Moves(start)
        for each, following in itertools.zip_longest(found, found[1:]):
            folders = moves.folders(each.scope)
            if each.program is not None or unknown:
                self.all.append(Step(each, folders, sure))
            if each.program in ("cd", "pushd", "popd"):
                moves.follow(each, self)
            elif not following or len(following.wrappers) <= len(each.wrappers):
                self._look_behind(each, folders)

    def _guess(self, texts: Iterable[str], folders: list[str], *, unknown: bool = False) -> None:
        for each in itertools.chain.from_iterable(map(shell.invocations, texts)):
            if each.program is not None or unknown:
                self.all.append(Step(each, folders, sure=False))

    def _look_behind(self, invocation: Invocation, folders: list[str]) -> None:
        """Add what a program that is no known wrapper may run."""
        program, command = invocation.program or "", invocation.command
        if INTERPRETER.fullmatch(program) or program == "awk":
            self._guess(_commands_in_code(text_of(command)), folders)
        self._open_script(invocation, folders)
        given = (a.value.value for a in command.assignments if _NAMES_COMMAND.search(a.name))
        self._guess(given, folders)
        for index in _possible_starts(program, command.argv[:_MAX_WORDS]):
            words = command.words[index:]
            if " " in words[0].value:
                self._guess([re.sub(r"^(-[\w-]+|\w+\.[\w.-]+)=!?", "", words[0].value)], folders)
            elif (
                not words[0].value.startswith("-") and (inner := Invocation(Command(words))).program
            ):
                self.all.append(Step(inner, folders, sure=False))
                if re.fullmatch(r"(ba|z|da)?sh|.+\.sh", inner.program or ""):
                    self._open_script(inner, folders)

    def _open_script(self, invocation: Invocation, folders: list[str]) -> None:
        command, by_shell = invocation.command, _SHELL.fullmatch(invocation.program or "")
        named = [word for word in command.words[:1] if "/" in word.value]
        if by_shell and "-n" not in command.argv[1:2]:
            pairs = itertools.pairwise(command.words)
            named = [
                w for b, w in pairs if w.value[:1] not in "-+" and not re.match(r"-\w*o$", b.value)
            ]
            named += [r.target for r in command.redirects if r.operator == "<"]
        for path in map(os.path.normpath, self.paths(named[:1], folders)):
            if path in self.scripts:
                continue
            may_appear = bool(by_shell or path.endswith(".sh")) and not folders[1:]
            text, is_new = self._script_text(path, may_appear=may_appear)
            if text and (by_shell or not _OTHER_LANGUAGE.match(text)):
                self.scripts[path] = digest(text)
                if len(self.scripts) > _MAX_SCRIPTS or len(text) > shell.MAX_CHARACTERS:
                    self._guess([_UNKNOWN], folders, unknown=True)
                else:
                    is_agents = is_new and not _OF_DEPENDENCIES.search(path)
                    self.add(text, folders, sure=False, unknown=is_agents)

    def _script_text(self, path: str, *, may_appear: bool) -> tuple[str, bool]:
        """What the file will hold once the earlier steps have run, and whether it is new."""
        text, written = "", self._written_earlier().get(path)
        with suppress(OSError):
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    data = file.read(shell.MAX_CHARACTERS + 1)
                text = "" if b"\0" in data else data.decode(errors="replace")
                if written is None:
                    return text, os.path.getctime(path) >= self._since
        if written is not None:
            return f"{written}\n{text}", True
        is_open = may_appear and ("$" in path or len(self.all) > 1) and self.all[-1].sure
        return _UNKNOWN * is_open, True

    def _written_earlier(self) -> dict[str, str]:
        for invocation, folders, _ in self.all[self._read_up_to : -1]:
            command, program = invocation.command, invocation.program or ""
            changed = [r.target for r in command.redirects if r.writes]
            changed += () if program == "chmod" else operands_of(program, command.words[1:]).changed
            given = [r.target for r in command.redirects if r.operator.startswith("<<")]
            is_plain = program in ("cat", "tee") and given and given[0].static
            for path in map(os.path.normpath, self.paths(changed, folders)):
                text = given[0].value if is_plain else _UNKNOWN
                self._written[path] = f"{text}\n{self._written.get(path, '')}"
        self._read_up_to = len(self.all) - 1
        return self._written

    def paths(self, words: Iterable[Word], folders: list[str]) -> list[str]:
        """The paths that words may stand for, also after ``--file=``, ``@`` or ``HEAD:``."""
        from wcmatch import glob

        paths = []
        for word, folder in itertools.product(words, folders):
            for name in {word.value, re.sub(r"^\S*[=@:]", "", word.value)} - {""}:
                if word.static:
                    paths.append(os.path.join(folder, name))
                    continue
                name = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: self._home, name)
                name = re.sub(r"^(\$PWD|\$\{PWD\}|\$\(pwd\))(?=/|$)", ".", name)
                matches = glob.iglob(name, flags=glob.BRACE, root_dir=folder, limit=_MAX_MATCHES)
                found = [name, *itertools.islice(matches, _MAX_MATCHES)]
                paths += [os.path.join(folder, each) for each in found]
        return [path for path in paths if "\0" not in path]


class _Moves:
    """Where ``cd`` may have led in each scope of one script."""

    def __init__(self, start: list[str]) -> None:
        self._start, self._visited = start, list(start)
        self._of: dict[Scope, list[str]] = {}

    def folders(self, scope: Scope | None) -> list[str]:
        while scope and scope not in self._of:
            scope = scope.parent
        return self._of[scope] if scope else self._start

    def follow(self, move: Invocation, steps: Steps) -> None:
        scope, here, target = move.scope, self.folders(move.scope), move.command.words[1:][-1:]
        if move.program == "popd" or not target or target[0].value == "-":
            entered = self._visited[:-1] or here
        else:
            entered = [os.path.normpath(path) for path in steps.paths(target, here)]
            self._visited += entered
            entered += [] if all(map(os.path.isdir, entered)) else here
        self._of[scope] = entered = list(dict.fromkeys(entered))[-16:]
        while not scope.forks and scope.parent:
            scope = scope.parent
            self._of[scope] = list(dict.fromkeys(entered + self.folders(scope)))[-16:]


def text_of(command: Command) -> str:
    """The words and here-documents, which hold the code that an interpreter is given."""
    words = (*command.words, *(redirect.target for redirect in command.redirects))
    return "\n".join(word.value for word in words)


def _commands_in_code(code: str) -> Iterator[str]:
    if _DELETES.search(code):
        yield f"rm {_UNKNOWN}"
    for call in STARTS_PROGRAMS.finditer(code):
        texts = [found[2] for found in STRING.finditer(code[call.end() :][:2000].split(")")[0])]
        yield from (*texts[:1], shlex.join(texts))


def _possible_starts(program: str, argv: tuple[str, ...]) -> Iterator[int]:
    """The arguments that may begin a command for the program to run."""
    runs = not (only_takes_data(program) or _HAS_COMMANDS.fullmatch(program))
    for index, (before, word) in enumerate(itertools.pairwise(argv), 1):
        if _HAS_COMMANDS.fullmatch(program) or INTERPRETER.fullmatch(program):
            runs = runs or bool(_RUNS_NEXT.fullmatch(before))
        is_named = before == "--pre" or (before == "-m" and program.startswith("python"))
        is_inline = re.match(r"alias\.\S+=!|core\.\w+=|--[\w-]*(exec|command)[\w-]*=", word)
        if is_named or is_inline or (runs and before not in TAKES_TEXT):
            yield index
