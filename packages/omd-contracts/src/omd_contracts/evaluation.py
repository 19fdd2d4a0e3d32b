"""What the evaluation hooks yield, and the service that runs trials."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import attrs

from omd_core import App, ServiceKey, Session

from .hooks import omd_gates

if TYPE_CHECKING:
    from concurrent.futures import Future


@attrs.frozen
class Asset:
    """A skill, rule, plugin, MCP server or instruction file that a snapshot can leave out.

    ``ref`` is its capability ref, and ``digest`` the subject of its ``asset.used`` events.
    ``files`` is its whole content. ``proposal`` is set while it is only proposed.
    ``installer`` is the ``module:function`` of ``install(app, asset)``, which makes it
    active in every session of a trial's throwaway home.

    ``files`` are stored, so they hold no secret. ``secrets`` is the ``module:function`` of
    ``secrets(app, asset)``, which is called with the user's app on the machine that runs a trial
    and returns variables for the trial's harness. ``sources`` are the places where this machine
    keeps the asset; a trial without it cannot read them. ``remover`` is the ``module:function``
    of ``remove(app, asset)``, which turns off one that comes with an installed package.
    """

    ref: str
    kind: Literal["skill", "plugin", "mcp", "instructions", "rule"]
    name: str
    digest: str
    files: Mapping[str, bytes] = attrs.field(repr=False)
    installer: str
    scope: Literal["user", "project", "bundled"] = "user"
    tools: tuple[str, ...] = ()
    context_bytes: int = 0
    proposal: str = ""
    secrets: str = ""
    sources: tuple[Path, ...] = ()
    remover: str = ""


class FinishedTrial(Protocol):
    """What an assertion examines. ``fixture`` holds the files as the agent found them."""

    workspace: Path
    fixture: Mapping[str, bytes]
    transcript: Transcript

    def read(self, path: str) -> bytes | None:
        """A regular file of the workspace, never through a link that leaves it."""

    def run(self, command: str, *, seconds: float, network: bool = False) -> tuple[int | None, str]:
        """A confined shell command's exit code (``None`` if out of time) and output."""


@attrs.frozen
class AssertionKind:
    """``load`` returns ``check(arguments, trial)``: ``None`` to pass, or why it fails.

    A task's YAML must fit the annotation of ``arguments``. Kinds that examine ``commands`` come
    last, once the task's hidden files are in the workspace; a reference solution has no
    ``transcript``, so those kinds are skipped for it.
    """

    name: str
    load: Callable[[], Callable[[Any, FinishedTrial], str | None]]
    examines: Literal["files", "transcript", "commands"] = "files"


class TrialWorker(Protocol):
    """Runs trials on one machine, from any number of threads. Orders and results pickle."""

    def run(self, order: object) -> object: ...
    def close(self) -> None: ...


class TrialExecutor(Protocol):
    def submit(self, order: object) -> Future[object]: ...
    def close(self) -> None:
        """Abandon unfinished orders and close every worker."""


@attrs.frozen
class Executor:
    """``load`` returns ``create(app, open_worker, concurrency)``.

    ``open_worker`` pickles: call it once on each machine, with an app of that machine.
    """

    name: str
    load: Callable[[], Callable[[App, Callable[[App], TrialWorker], int], TrialExecutor]]


@attrs.frozen
class HarnessState:
    """What decides the harness's behaviour, as a snapshot keeps it.

    ``files`` are configuration files by path in the home, and may hold secrets.
    ``environment`` holds the variables that are part of the model's route.
    """

    version: str
    model: str
    files: Mapping[str, str] = attrs.field(repr=False)
    environment: Mapping[str, str]


@attrs.frozen
class Transcript:
    """One trial's turn, its subagents included. The ending ``error`` is a fault of the set-up.

    ``entries`` are ``{"text"}`` for the agent's words and ``{"tool", "arguments", "text",
    "is_error"}`` for a call. ``answer`` is the agent's final message. ``seconds`` leaves out the
    time spent waiting for the provider. ``usage`` splits ``tokens`` into ``input``, ``output``,
    ``cache_read`` and ``cache_write``; its ``reasoning`` is part of the output.
    """

    ending: Literal["completed", "timeout", "steps", "tokens", "stopped", "error"] = "completed"
    steps: int = 0
    tokens: int = 0
    seconds: float = 0.0
    entries: Sequence[Mapping[str, Any]] = ()
    error: str = ""
    answer: str = ""
    usage: Mapping[str, int] = attrs.field(factory=dict)

    def as_text(self, room: int | None = None) -> str:
        """Each call after ``>``, with all text indented. Each part is cut to ``room``."""
        lines = []
        for entry in self.entries:
            if "tool" in entry:
                arguments = json.dumps(entry["arguments"], ensure_ascii=False)
                lines.append(f"> {entry['tool']} {shortened(arguments, room)}")
            lines += [f"  {line}" for line in shortened(entry["text"], room).splitlines()]
        return "\n".join(lines)


def shortened(text: str, room: int | None) -> str:
    """``text`` without its middle, if it has more than ``room`` characters."""
    if room is None or len(text) <= room:
        return text
    return f"{text[: room // 2]}\n[...]\n{text[-(room // 2) :]}"


class TrialRuntime(Protocol):
    """A confined harness that runs one trial at a time, each in a fresh session."""

    @property
    def alive(self) -> bool: ...

    def run(
        self, prompt: str, workspace: Path, *, seconds: float, steps: int, tokens: int
    ) -> Transcript: ...

    def close(self) -> None:
        """Any thread may call it; a running trial then ends as an error."""


class TrialRunner(Protocol):
    def freeze(self) -> HarnessState: ...

    def with_model(self, state: HarnessState, model: str) -> HarnessState:
        """``state`` on another model, named as ``ID`` or ``provider/ID``."""

    def start(
        self, environ: Mapping[str, str], folder: Path, hide: Sequence[Path], read: Sequence[Path]
    ) -> TrialRuntime:
        """Boot on the home that ``environ`` names, inside ``folder``, the only writable place.

        Of ``hide``, nothing but ``folder`` and ``read`` can be read, by any tool.
        """


TRIALS = ServiceKey[TrialRunner]("trials", "omd-dsh")


@attrs.frozen
class GateDecision:
    """``evidence`` is JSON-like and goes into the review and the promotion packet."""

    open: bool
    reason: str
    evidence: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen
class Gate:
    """``load`` returns ``decide(session, asset_digest)``. Passing it only permits a proposal."""

    name: str
    load: Callable[[], Callable[[Session, str], GateDecision]]


def ask_gates(session: Session, digest: str) -> list[GateDecision]:
    """Every gate's decision on an asset. No gate at all, or a failing one, counts as shut."""
    try:
        gates = session.app.named(omd_gates).values()
        decisions = [gate.load()(session, digest) for gate in gates]
    except Exception as error:
        session.app.report("a gate", error)
        return [GateDecision(False, f"A gate failed: {session.app.problems['a gate']}")]
    return decisions or [GateDecision(False, "Nothing can measure it. Install omd-eval.")]
