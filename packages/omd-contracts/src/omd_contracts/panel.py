"""What a package shows in the browser's panel, as data. omd-panel draws it.

Rows are read again for every request, so only an action that is on offer now can run, and only
while its row has the ``version`` that was on screen. Every text is shown as text.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

import attrs

if TYPE_CHECKING:
    from omd_core import Block, Proposal, Session

Tab = Literal["inbox", "library", "experiments", "next", "health"]
Tone = Literal["plain", "good", "warn", "bad"]


@attrs.frozen
class Words:
    """The same text in English and Chinese."""

    en: str
    zh: str


@attrs.frozen
class Message:
    """What OMD itself has put in English, such as an error or a line of a review.

    The panel translates the sentences that it knows. Unless the text is ``exact``, it names its
    own place for whatever a terminal command is named for.
    """

    text: str
    exact: bool = False


Text: TypeAlias = str | Words | Message


@attrs.frozen
class Badge:
    text: Text
    tone: Tone = "plain"


@attrs.frozen
class Field:
    """An input of an action. With ``choices``, a map from value to label, it is a menu.

    An ``open`` one offers its choices and takes any other line too.
    A ``number`` arrives as digits, or empty unless it is ``required``.
    """

    name: str
    label: Text
    kind: Literal["line", "text", "number", "open"] = "line"
    value: str = ""
    choices: Mapping[str, Text] = attrs.field(factory=dict)
    required: bool = False


@attrs.frozen
class ToAgent:
    """A prompt to send in a new chat of the project."""

    prompt: str


Outcome: TypeAlias = "Text | Proposal | ToAgent"
"""A sentence to show, a proposal for the user to read and decide on, or work for the agent."""


@attrs.frozen
class Action:
    """A button. ``run`` gets the values of ``fields`` by name, and may raise ``OmdError``.

    With ``confirm``, that question is asked first. A ``bulk`` action can be run on several
    selected rows, once their details are on screen.
    """

    name: str
    label: Text
    run: Callable[[Mapping[str, str]], Outcome]
    fields: Sequence[Field] = ()
    confirm: Text = ""
    primary: bool = False
    bulk: bool = False


@attrs.frozen
class Detail:
    """An opened row. A block whose language is ``diff`` is coloured.

    ``columns`` stand side by side, each under its ``title``.
    """

    lines: Sequence[Text] = ()
    warnings: Sequence[Text] = ()
    blocks: Sequence[Block] = ()
    rows: Sequence[Row] = ()
    columns: Sequence[Detail] = ()
    title: Text = ""


@attrs.frozen
class Row:
    """``id`` is unique among its siblings, and ``version`` is a digest of what its actions touch.

    ``ref`` says what it is about, such as ``skill:NAME`` or ``proposal:ID``, for an ``Addition``.
    ``progress`` is work done and in all. ``at`` is a Unix time. ``detail`` is called on opening.
    """

    id: str
    title: Text
    summary: Text = ""
    badges: Sequence[Badge] = ()
    facts: Sequence[Text] = ()
    actions: Sequence[Action] = ()
    detail: Callable[[], Detail] | None = None
    progress: tuple[int, int] | None = None
    at: float = 0.0
    ref: str = ""
    version: str = ""


@attrs.frozen
class Part:
    """What the ``omd_panel`` hook yields. ``name`` is unique among all packages' parts."""

    name: str
    tab: Tab


@attrs.frozen
class Section(Part):
    """A titled list. ``load`` returns ``rows(session)``, called every few seconds while shown.

    The session is in the chosen project, and has no agent. Rows in the inbox count as waiting.
    A section with no rows shows ``empty``, or is left out. A lower ``order`` comes first.
    """

    title: Text
    load: Callable[[], Callable[[Session], Iterable[Row]]]
    empty: Text = ""
    order: int = 50


@attrs.frozen
class Addition(Part):
    """Adds to other packages' rows in a tab, such as a figure or a button.

    ``load`` returns ``prepare(session)``, which returns what is applied to each row with a ``ref``.
    """

    load: Callable[[], Callable[[Session], Callable[[Row], Row]]]


SUITE = Field(
    "suite",
    Words("Tasks (empty: the most fitting)", "任务集（留空则自动选择）"),
    "open",
    choices={
        "history": Words("From this project's commits", "来自此项目的提交"),
        "captured": Words("Kept from recent work", "从最近的工作保存"),
        "project": Words("Written in this project", "此项目自带"),
        "starter": Words("Bundled", "内置"),
    },
)
BUDGET = (
    Field("rounds", Words("Most rounds (empty: the default)", "最多轮数（留空为默认）"), "number"),
    Field(
        "tokens", Words("Most tokens (empty: the default)", "最多 token（留空为默认）"), "number"
    ),
)
_VERDICTS: Mapping[str, tuple[str, Tone]] = {
    "helps": ("有帮助", "good"),
    "improved": ("有改进", "good"),
    "saves": ("更省", "good"),
    "no-regression": ("无退步", "good"),
    "harms": ("有害", "bad"),
    "regressed": ("退步", "bad"),
    "costs": ("更贵", "bad"),
    "no-effect": ("无效果", "plain"),
    "inconclusive": ("尚无定论", "plain"),
    "unused": ("未被使用", "plain"),
    "passed": ("通过", "good"),
    "failed": ("未通过", "bad"),
    "starting": ("启动中", "warn"),
    "running": ("运行中", "warn"),
    "stopping": ("停止中", "warn"),
    "interrupted": ("已中断", "warn"),
    "done": ("已结束", "plain"),
    "error": ("出错", "bad"),
}


def budget_in(values: Mapping[str, str]) -> tuple[int | None, int | None]:
    """The rounds and tokens that were typed into the ``BUDGET`` fields."""
    rounds, tokens = (int(values[field.name]) if values[field.name] else None for field in BUDGET)
    return rounds, tokens


def messages(lines: Iterable[str], *, exact: bool = False) -> list[Message]:
    return [Message(line, exact) for line in lines]


def verdict_badge(verdict: str) -> Badge:
    """A badge for an eval's verdict or status."""
    chinese, tone = _VERDICTS.get(verdict, (verdict, "plain"))
    return Badge(Words(verdict, chinese), tone)
