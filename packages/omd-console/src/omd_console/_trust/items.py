"""What waits for trust as numbered items, and the review that shows them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

import attrs

from omd_contracts.diffs import diff_block, shown_content
from omd_core import App, Block, Change, Definition, Job, OmdError, Review, Workspace, one_line

Risk = Literal["runs", "scripts", "text"]
MAX_INLINE_LINES = 60
_HEADINGS: dict[Risk, str] = {
    "runs": "Runs code",
    "scripts": "Instructions with scripts that the agent may run",
    "text": "Text only",
}
_WIDTHS: dict[Risk, int] = {"runs": 300, "scripts": 96, "text": 96}
_SCRIPT = re.compile(r"(?i)\.(?:py|[cm]?[jt]s|(?:ba|z|fi)?sh|rb|pl|php|lua|nu|ps1|bat|cmd|jar)\Z")
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_VERB = re.compile(
    r"(?i)\s*(?:(?P<accept>y|yes|accept)|(?P<decline>n|no|decline)|o|open)(?=[\s\d])"
)
_NOTHING = Definition("", "")


@attrs.frozen
class Item:
    """One change to decide on. ``files`` are those that differ, with ``scripts`` among them."""

    number: int
    kind: str
    name: str
    state: Literal["new", "changed", "removed"]
    risk: Risk
    summary: str
    files: tuple[str, ...]
    scripts: tuple[str, ...]
    declined: bool
    change: Change = attrs.field(repr=False)

    @property
    def line(self) -> str:
        """The item in an overview."""
        facts: list[str] = [self.state] * (self.state != "new")
        facts += [_count(len(self.scripts), "script")] * bool(self.scripts)
        name = re.sub(r"(?i)/skill\.md\Z", "", self.name)
        head = f"{self.number}. {self.kind} {name}" + (f" ({', '.join(facts)})" if facts else "")
        room = max(_WIDTHS[self.risk] - len(head), 20)
        summary = self.summary if len(self.summary) <= room else f"{self.summary[:room]}…"
        return one_line(f"{head}: {summary}" if summary else head)

    def blocks(self) -> Iterator[Block]:
        """Diffs of the definition and of each of its changed files."""
        old, new = self.change.old or _NOTHING, self.change.new or _NOTHING
        before, after = old.shown or old.text, new.shown or new.text
        if before != after:
            yield diff_block(f"{self.kind} {self.name}", before, after)
        elif old.fingerprint != new.fingerprint:
            yield Block(f"{self.kind} {self.name}: a masked value changed", after)
        for path in self.files:
            yield diff_block(path, *(shown_content(s.files.get(path, b"")) for s in (old, new)))


def trust_items(app: App, workspace: Workspace) -> list[Item]:
    """What waits for review in a project."""
    return numbered(app.trust.changes(workspace), lambda c: app.trust.is_declined(workspace, c))


def numbered(
    changes: Iterable[Change], is_declined: Callable[[Change], bool] = lambda _: False
) -> list[Item]:
    """Items that run code come first, and declined ones last."""
    items, risks = [_item(0, each, is_declined(each)) for each in changes], list(_HEADINGS)
    items.sort(key=lambda item: (item.declined, risks.index(item.risk), item.kind != "hook"))
    return [attrs.evolve(item, number=number) for number, item in enumerate(items, 1)]


def _item(number: int, change: Change, declined: bool = False) -> Item:
    old, new = change.old or _NOTHING, change.new or _NOTHING
    subject = change.new or old
    paths = {p for p in (*old.files, *new.files) if old.files.get(p) != new.files.get(p)}
    scripts = {
        path
        for path, content in new.files.items()
        if path in paths and (_SCRIPT.search(path) or content.startswith(_PROGRAM_STARTS))
    }
    summary = subject.summary or subject.text
    return Item(
        number,
        subject.kind,
        subject.name,
        state="removed" if not change.new else "changed" if change.old else "new",
        risk="runs" if subject.runs else "scripts" if scripts else "text",
        summary=" ".join(summary.split()) if change.new else "it stays in force until you agree",
        files=tuple(sorted(paths, key=lambda p: (p != subject.name, p not in scripts, p))),
        scripts=tuple(sorted(scripts)),
        declined=declined,
        change=change,
    )


def select(items: Sequence[Item], written: str) -> list[Item]:
    """The items that numbers, ranges such as ``3-7`` or names such as ``pdf`` stand for."""
    chosen: dict[int, Item] = {}
    for word in written.replace(",", " ").split():
        if span := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", word):
            found = [
                each for each in items if int(span[1]) <= each.number <= int(span[2] or span[1])
            ]
        else:
            pattern = rf"(?i)(?:\A|/){re.escape(word.rstrip('/'))}(?:\.\w+)?(?:\Z|/| in )"
            found = [each for each in items if re.search(pattern, each.name)]
        if not found:
            raise OmdError(f"No item of the review is {word!r}. Give its number or its name.")
        chosen |= {item.number: item for item in found}
    return list(chosen.values())


def parse_choice(items: Sequence[Item], typed: str) -> tuple[str, list[Item]]:
    """``accept``, ``decline`` or ``open``, and the items, for an answer such as ``y 1-3``."""
    verb = _VERB.match(typed)
    chosen = select(items, typed[verb.end() :] if verb else typed)
    return (verb and verb.lastgroup) or "open", chosen


def review_of(job: Job, changes: Sequence[Change]) -> Review:
    """One line for each change. Their content follows if it is short, or was asked for."""
    numbers = job.payload.get("numbers") or range(1, len(changes) + 1)
    items = list(map(_item, numbers, changes))
    kinds = Counter(item.kind for item in items)
    counted = ", ".join(_count(count, kind) for kind, count in kinds.items())
    effects = [f"Accept {counted}." if items else "It defines nothing new."]
    blocks = summary_blocks(items)
    if content := content_blocks(items, whole=bool(job.payload.get("opened"))):
        blocks += content
    elif items:
        effects.append("Each is summed up in a line. Open one to read all of it.")
    if declined := job.payload.get("declined"):
        effects.append(
            f"What you declined earlier stays as it is: {_count(len(declined), 'item')}."
        )
        blocks.append(Block("Declined earlier", "\n".join(declined)))
    effects.append("Whatever is added or changed later waits for another review.")
    title = f"Trust {job.workspace.root}"
    if job.payload.get("opened") and len(items) == 1:
        title, effects = f"Trust the {items[0].kind} {items[0].name} in {job.workspace.root}", []
    return Review(title, tuple(effects), blocks=tuple(blocks))


def summary_blocks(items: Sequence[Item]) -> list[Block]:
    """One line for each item, under a heading that says what it can run."""
    return [
        Block(heading, "\n".join(lines))
        for risk, heading in _HEADINGS.items()
        if (lines := [item.line for item in items if item.risk == risk])
    ]


def content_blocks(items: Sequence[Item], *, whole: bool) -> list[Block]:
    """The items' diffs. Unless ``whole``, there are none if they would not fit a screen."""
    blocks, lines = [], 0
    for block in (block for item in items for block in item.blocks()):
        blocks.append(block)
        lines += block.text.count("\n") + len(block.text) // 200 + 3
        if lines > MAX_INLINE_LINES and not whole:
            return []
    return blocks


def in_full(items: Sequence[Item]) -> str:
    """Each item with all its diffs, for a terminal."""
    return "\n\n".join(Review(item.line, blocks=tuple(item.blocks())).as_text() for item in items)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
