"""The stored events that packages share: what happened to skills, plugins and gaps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import attrs

from omd_core import App, Event, Job, MissingService, ServiceKey, Session, Workspace

GAINS = ("helps", "improved", "saves")
LOSSES = ("harms", "regressed", "costs")


@attrs.frozen
class AssetId:
    """One revision of a skill, plugin, MCP server or instruction file.

    ``project`` is the repository that holds it, and is empty if all projects share it. It is
    ``None`` only in events from 0.1.0 that did not record it.
    """

    project: str | None
    kind: str
    name: str
    digest: str

    @classmethod
    def of(cls, project: str | None, ref: str, digest: str) -> Self:
        kind, _, name = ref.partition(":")
        return cls(project, kind, name, digest)

    @property
    def ref(self) -> str:
        return f"{self.kind}:{self.name}"

    def belongs_in(self, workspace: Workspace) -> bool:
        """False if it is known to be another project's."""
        return self.project in (None, "", str(workspace.repository), str(workspace.root))


def project_of(workspace: Workspace, scope: str) -> str:
    """``AssetId.project`` for an asset of this scope, as seen from this workspace."""
    return str(workspace.repository) if scope == "project" else ""


@attrs.frozen(kw_only=True)
class AssetEvent(Event):
    """An event about an asset. Its subject is the asset's digest."""

    version = 2
    asset: AssetId
    subject: str = attrs.Factory(lambda event: event.asset.digest, takes_self=True)

    @classmethod
    def upgrade(cls, version: int, data: dict[str, Any]) -> dict[str, Any]:
        if version != 1:
            return super().upgrade(version, data)
        asset = AssetId.of(_project_in_version_1(data), data["ref"], data["subject"])
        replaced = ("ref", "kind", "name", "scope", "place", "project")
        return {key: data[key] for key in data if key not in replaced} | {
            "asset": attrs.asdict(asset)
        }


def _project_in_version_1(data: dict[str, Any]) -> str | None:
    if data.get("scope") == "user" or data["ref"].startswith("plugin:forged/user/"):
        return ""
    if data.get("scope") == "project" and "path" in data:
        # A project keeps its skills under a hidden folder at its root.
        hidden = (folder for folder in Path(data["path"]).parents if folder.name[:1] == ".")
        return str(next(hidden, Path(data["path"])).parent)
    return data.get("place")


@attrs.frozen(kw_only=True)
class AssetChange(AssetEvent):
    """What a proposal did to an asset, or with ``undo``, what undoing it did."""

    proposal: str = ""
    path: str = ""
    undo: bool = False


@attrs.frozen(kw_only=True)
class AssetSaved(AssetChange):
    """``previous`` is the digest it replaced. It was made for ``gap``, or for a command."""

    type = "asset.saved"
    revision: int = 0
    previous: str = ""
    context_bytes: int = 0
    gap: str = ""
    verified_by: str = ""


@attrs.frozen(kw_only=True)
class AssetRemoved(AssetChange):
    type = "asset.removed"


@attrs.frozen(kw_only=True)
class AssetPromoted(AssetChange):
    type = "asset.promoted"


def record_change(job: Job, change: AssetChange) -> None:
    """Store ``change`` under the job's proposal and the session that made it."""
    session = job.app.proposals.get(job.id).session
    job.app.events.record(attrs.evolve(change, proposal=job.id, session=session))


def changes_by(job: Job) -> list[AssetChange]:
    """What the job's proposal has recorded, so that recovery records nothing twice."""
    changes = job.app.events.read(AssetSaved, AssetRemoved, AssetPromoted)
    return [change for change in changes if change.proposal == job.id]


@attrs.frozen(kw_only=True)
class AssetUsed(AssetEvent):
    """A plugin's tool was called, or a skill was loaded in a turn, whose outcome it takes."""

    type = "asset.used"
    outcome: Literal["ok", "failed"]
    tool: str = ""
    seconds: float = 0.0
    gap: str = ""
    turn: int | None = None
    turn_outcome: str = ""


@attrs.frozen(kw_only=True)
class Compared(AssetEvent):
    """An eval's result. A later event with the same ``comparison`` replaces it.

    ``effect`` is the change in pass rate, and ``ratio`` the candidate's tokens over the
    baseline's. If the arms differ in more than one asset, ``asset`` has no kind or name, and its
    digest is the candidate snapshot's.
    """

    type = "eval.compared"
    comparison: str
    mode: Literal["ablate", "quick", "diff"]
    verdict: str
    effect: float
    low: float
    high: float
    pairs: int
    status: str = "done"
    any_passed: bool = True
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    ratio_pairs: int = 0
    margin: float = 0.0
    suite: str = ""
    suite_name: str = ""
    suite_approved: bool = False
    tokens_per_pair: int = 0
    model: str = ""

    @property
    def finished(self) -> bool:
        """A run that is going on, was stopped or failed is not evidence."""
        return self.status == "done"

    @property
    def figures(self) -> str:
        effect, low, high = (f"{100 * each:+.0f}" for each in (self.effect, self.low, self.high))
        text = f"{effect} points ({low} to {high}) over {self.pairs} pair{'s' * (self.pairs != 1)}"
        if self.ratio is not None:
            text += f", {self.ratio:.2f} times the tokens"
        if self.ratio_low is not None and self.ratio_high is not None:
            text += f" ({self.ratio_low:.2f} to {self.ratio_high:.2f})"
        return text


@attrs.frozen(kw_only=True)
class TrialSpent(Event):
    """The tokens of one eval trial, which no session log holds."""

    type = "eval.spent"
    model: str
    project: str
    calls: int
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache_read: int = 0
    cache_write: int = 0


@attrs.frozen(kw_only=True)
class GapSeen(Event):
    """A search for the gap named by ``subject``. An ``unused`` one had hits that nobody used."""

    type = "gap.seen"
    query: str
    reason: Literal["no-hits", "reported", "unused"]
    weight: float


@attrs.frozen(kw_only=True)
class GapClosed(Event):
    """The capability ``ref`` answered the gap named by ``subject``."""

    type = "gap.closed"
    ref: str


@attrs.frozen
class Gap:
    """``count`` is of empty searches and reports; ``weight`` also has the hits left unused.

    ``project`` is the repository that it was seen in. Earlier releases did not record that, so
    their gaps have none, and are listed everywhere until a project meets them again.
    """

    number: int
    id: str
    query: str
    count: int
    weight: float
    first_seen: float
    last_seen: float
    closed_by: str
    project: str = ""


class GapList(Protocol):
    def open(self, project: str) -> Sequence[Gap]:
        """Most wanted first."""

    def closed(self, project: str) -> Sequence[Gap]:
        """Most recently seen first."""


GAPS = ServiceKey[GapList]("gaps", "omd-discovery")


def list_gaps(session: Session, *, closed: bool = False) -> Sequence[Gap]:
    """The project's open gaps, or the closed ones. Without omd-discovery there are none."""
    try:
        gaps = session.app.service(GAPS)
    except MissingService:
        return []
    return (gaps.closed if closed else gaps.open)(str(session.workspace.repository))


def misses(app: App, gap: str, *, after: int = 0) -> list[GapSeen]:
    """The searches for a gap that found nothing, and the agent's reports of it."""
    seen = app.events.read(GapSeen, subject=gap, after=after)
    return [event for event in seen if event.reason != "unused"]


@attrs.frozen
class Intent:
    """The step of the loop that a proposal would take.

    ``need`` is the gap that a plugin is forged for, or the command that a skill is saved for.
    """

    action: Literal["promote", "unload", "forge", "save_skill"]
    asset: AssetId
    need: str = ""
