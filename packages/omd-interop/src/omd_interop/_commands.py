"""Expands an imported slash command into the user's next message."""

import re
import stat
from collections.abc import Callable, Iterator
from functools import partial

from omd_core import Command, OmdError, Prompt, Refusal, Session, Step, fenced, inside, redact

from ._library import usable
from ._rules import mentions
from ._scan import Scan
from ._shell import run_shell
from ._templates import Template

SHELL_SECONDS = 60
_CLOSED_QUOTES = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^'"\\])*+""", re.DOTALL)


def commands(session: Session) -> Iterator[Command]:
    # The nearest folder's command comes first, and so keeps its name.
    for found in usable(session, "commands"):
        template: Template = found.item
        load = partial(_runner, template.name)
        yield Command(template.name, template.summary, load, template.hint, found.source)


def _runner(name: str) -> Callable[[Session, str], Prompt]:
    def run(session: Session, typed: str) -> Prompt:
        # Looked up again, because the file may have changed since it was listed.
        for found in usable(session, "commands"):
            if found.item.name == name:
                text = _Expansion(session, found.item, typed.strip()).render()
                session.shared(_expanded).add(text)
                return Prompt(text)
        raise OmdError(f"/{name} was removed, or changed and waits for review (/omd-trust).")

    return run


def _expanded(_session: Session) -> set[str]:
    return set()


def supply(session: Session, step: Step) -> str | None:
    """Expands a command that arrives as a message, as in ``omd headless "/review 12"``."""
    texts = []
    for prompt in step.prompts:
        typed = re.fullmatch(r"/(\S+)(.*)", prompt, re.DOTALL)
        if typed is None or prompt in session.shared(_expanded):
            continue
        for command in commands(session):
            if typed[1] in (command.name, re.sub(r"\W+", "-", command.name.lower())):
                try:
                    text = _runner(command.name)(session, typed[2]).text
                except OmdError as error:
                    raise Refusal(f"/{command.name}: {error}") from None
                texts.append(f"The user's command /{typed[1]} stands for this request:\n\n{text}")
                break
    return "\n\n".join(texts)


class _Expansion:
    """One pass: neither what was typed nor what a command prints is read as syntax."""

    def __init__(self, session: Session, template: Template, typed: str) -> None:
        self._session, self._template, self._typed = session, template, typed
        self._scan = Scan(session.app, session.workspace)
        self._used = False

    def render(self) -> str:
        syntax, parts, mentioned = self._template.syntax, [], []
        for kind, written in syntax.split(self._template.body):
            if kind == "shell":
                parts.append(self._shell(written))
                continue
            text = self._fill(written, lambda _, value: value)
            parts.append(self._file(text) or f"@{text}" if kind == "file" else text)
            mentioned += mentions(text) if syntax.mentions else []
        if self._typed and not self._used:
            parts.append(f"\n\nARGUMENTS: {self._typed}")
        for name in dict.fromkeys(mentioned):
            if content := self._file(name):
                parts.append(f"\n\nContents of {name}:\n{fenced(content)}")
        return "".join(parts)

    def _fill(self, text: str, spell: Callable[[re.Match[str], str], str]) -> str:
        syntax = self._template.syntax

        def replace(match: re.Match[str]) -> str:
            value = syntax.fill(match, self._typed, self._template)
            if value is None:
                return match[0]
            self._used |= not match.groupdict().get("fixed")
            return spell(match, value)

        text = re.sub(syntax.placeholder, replace, text)
        return text.replace("${CLAUDE_SESSION_ID}", self._session.id)

    def _shell(self, written: str) -> str:
        values: dict[str, str] = {}

        def as_variable(match: re.Match[str], value: str) -> str:
            """Values travel in the environment, where no character of theirs is syntax."""
            if match[0].startswith("\\"):
                return match[0]
            name = f"ARGUMENT_{len(values)}"
            values[name] = value
            before = written[: match.start()]
            closed = _CLOSED_QUOTES.match(before)
            open_quote = before[closed.end() :][:1] if closed else ""
            if open_quote == "'":
                return f"'\"${name}\"'"
            is_split = open_quote or match[0] == "$ARGUMENTS"
            return f"${{{name}}}" if is_split else f'"${name}"'

        command = self._fill(written, as_variable)
        cwd = self._template.project
        done = run_shell(self._session, command, cwd=cwd, env=values, seconds=SHELL_SECONDS)
        output = redact((done.out + done.err).strip())
        if done.code is None:
            return f"{output}\n[`{written}` was stopped after {SHELL_SECONDS} seconds]".strip()
        return f"{output}\n[`{written}` exited with {done.code}]".strip() if done.code else output

    def _file(self, written: str) -> str:
        """A file's text. Only the user's own commands reach outside the project."""
        scan = self._scan
        path = scan.locate(written, self._template.project)
        if not inside(path, scan.workspace.root) and scan.in_project(self._template.path):
            return ""
        if stat.S_ISDIR(scan.watch(path)):
            return "\n".join(child.name for child in scan.children(path))
        return redact(scan.text(path))
