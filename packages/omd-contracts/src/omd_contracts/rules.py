"""Rules: one-line lessons, kept as a list under one heading of an ``AGENTS.md``."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Protocol

import attrs

from omd_core import Proposal, ServiceKey, Session, digest

Scope = Literal["project", "user"]
HEADING = "## Learned rules"
PROPOSAL_KIND = "rule-write"
_OUR_HEADING = re.compile(r"#{1,6}\s+learned rules[\s:#]*", re.IGNORECASE)
_ANY_HEADING = re.compile(r"#{1,6}\s")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])\s+")


@attrs.frozen
class Rule:
    text: str
    scope: Scope
    path: Path

    @property
    def digest(self) -> str:
        return digest(self.text)

    @property
    def name(self) -> str:
        return self.digest[:8]

    @property
    def ref(self) -> str:
        return f"rule:{self.name}"


@attrs.frozen
class RuleChange:
    """The payload of a rule's proposal. With no ``text``, ``replaces`` is only removed.

    ``origin`` and ``cautions`` say where the wording came from, and ``evidence`` shows it.
    """

    scope: Scope
    path: str
    text: str
    replaces: str = ""
    origin: str = ""
    cautions: tuple[str, ...] = ()
    evidence: str = ""


class Rules(Protocol):
    def in_force(self, session: Session) -> Sequence[Rule]:
        """The project's rules, then the user's."""

    def prepare(
        self,
        session: Session,
        text: str,
        scope: Scope,
        *,
        replaces: str = "",
        evidence: str = "",
        sources: Sequence[str] = (),
    ) -> Proposal:
        """Propose a rule for the agent. The review says what it had read in the session.

        ``sources`` has the ids of the sessions that the wording is from, if not from this one.
        """

    def reword(self, session: Session, target: Proposal | Rule, text: str) -> Proposal:
        """Propose the user's own wording. A waiting proposal is discarded; "" removes a rule."""


RULES = ServiceKey[Rules]("rules", "omd-skillforge")


def plain(line: str) -> str:
    """A line without its bullet and extra spaces."""
    text = " ".join(line.removeprefix("\ufeff").split())
    return text[bullet.end() :] if (bullet := _BULLET.match(text)) else text


def rules_in(text: str) -> list[str]:
    return list(dict.fromkeys(rule for rule, _ in _section(text.split("\n"))[1]))


def written_in(text: str) -> list[tuple[str, range]]:
    """Each item of a list, and each other line, with its lines. Headings and code are left out."""
    found: list[tuple[str, range]] = []
    lines = text.removeprefix("\ufeff").split("\n")
    for at, line in _prose(lines):
        above = found[-1][1] if found and found[-1][1].stop == at else None
        is_wrapped = line[0] in " \t" and not _BULLET.match(line.lstrip())
        if above and is_wrapped and _BULLET.match(lines[above.start].lstrip()):
            found[-1] = f"{found[-1][0]} {plain(line)}", range(above.start, at + 1)
        elif not line.lstrip().startswith("#"):
            found.append((plain(line), range(at, at + 1)))
    return found


def with_rule(text: str, rule: str) -> str:
    """``text`` with the rule after the others. The heading is added if it is missing."""
    lines, cr = text.split("\n"), "\r" * ("\r\n" in text)
    heading, rules = _section(lines)
    if any(rule == other for other, _ in rules):
        return text
    if lines[-1].strip("\ufeff"):
        lines[-1:] = [lines[-1] + cr, ""]
    if heading is None:
        lines[-1:] = [lines[-1] + cr] * (len(lines) > 1) + [f"{HEADING}{cr}", ""]
        heading = len(lines) - 2
    at = rules[-1][1].stop if rules else heading + 1
    # An indented line right below would read as the rest of this rule.
    gap = [cr] * lines[at].startswith((" ", "\t"))
    lines[at:at] = [cr] * (not rules) + [f"- {rule}{cr}", *gap]
    return "\n".join(lines)


def without_rule(text: str, rule: str) -> str:
    """``text`` without the rule, or else the first line that says it. An emptied section goes."""
    mark = "\ufeff" * text.startswith("\ufeff")
    lines = text.removeprefix(mark).split("\n")
    gone = {at for other, span in _section(lines)[1] if other == rule for at in span}
    own = gone or set(next((span for other, span in written_in(text) if other == rule), range(0)))
    kept = [line for at, line in enumerate(lines) if at not in own]
    heading, _ = _section(kept)
    if gone and heading is not None and not "".join(kept[heading + 1 :]).strip():
        start = heading - (heading > 0 and not kept[heading - 1].strip())
        kept[start:] = [""]
    return mark + "\n".join(kept)


def _prose(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor part of a fenced block."""
    fence = ""
    for at, line in enumerate(lines):
        if fence:
            is_end = line.strip().startswith(fence) and not line.strip().strip(fence[0])
            fence = "" if is_end else fence
        elif opening := _FENCE.match(line.lstrip("\ufeff \t")):
            fence = opening[0]
        elif line.strip():
            yield at, line


def _section(lines: list[str]) -> tuple[int | None, list[tuple[str, range]]]:
    """The heading's line, and each rule with its lines: an editor may have wrapped one."""
    heading = None
    rules: list[tuple[str, range]] = []
    for at, line in _prose(lines):
        if heading is None:
            heading = at if _OUR_HEADING.fullmatch(line.strip("\ufeff \t")) else None
        elif _ANY_HEADING.match(line):
            break
        elif _BULLET.match(line.lstrip()):
            rules += [(plain(line), range(at, at + 1))] * bool(line.lstrip()[2:].strip())
        elif line[0] in " \t" and rules and rules[-1][1].stop == at:
            rules[-1] = f"{rules[-1][0]} {plain(line)}", range(rules[-1][1].start, at + 1)
    return heading, rules
