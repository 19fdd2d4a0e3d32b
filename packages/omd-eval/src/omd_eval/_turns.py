"""The repository before and after each turn that changed it, within limits of age and size."""

import json
import shlex
import time
from pathlib import Path
from typing import Any, NamedTuple

from omd_contracts import turns
from omd_contracts.secrets import is_secret_file
from omd_core import App, OmdError, Session, digest, inside

from ._masking import redacted
from ._settings import settings
from ._trees import File, pack, read_file, unpack
from ._worktree import Worktree

MAX_TURNS = 500
_MAX_COMMANDS = 200
MAX_BYTES = 128 << 20
_TABLES = [
    [
        """CREATE TABLE eval_turns (id INTEGER PRIMARY KEY, at REAL NOT NULL, root TEXT NOT NULL,
           facts TEXT NOT NULL, before BLOB NOT NULL, after BLOB NOT NULL)"""
    ]
]


class Turn(NamedTuple):
    """``folder`` is where the session started, relative to ``root``. ``at`` is the turn's end."""

    id: int
    at: float
    root: str
    session: str
    number: int
    folder: str
    prompt: str
    commands: list[tuple[str, int]]
    states: list[dict[str, Any]]
    began: float = 0.0


def save_turn(session: Session, turn: turns.Turn, before: Worktree, after: Worktree) -> None:
    """Store a turn that changed files, with a copy of its prompt and commands. Drop old ones."""
    if before[:3] == after[:3]:
        return
    ledger, workspace = session.app.ledger, session.workspace
    states, packed = zip(*map(_without_secrets, (before, after)), strict=True)
    facts = {
        "session": session.id,
        "number": turn.number,
        "folder": str(workspace.folder.relative_to(workspace.root)),
        "prompt": "\n\n".join(turn.prompts),
        "commands": _commands(turn)[-_MAX_COMMANDS:],
        "began": turn.began,
        "states": states,
    }
    oldest = time.time() - settings(session.app).record_days * 86400
    ledger.migrate("omd-eval.turns", _TABLES)
    with ledger.transaction():
        row = (time.time(), str(workspace.root), json.dumps(facts), *packed)
        ledger.execute("INSERT INTO eval_turns VALUES (NULL, ?, ?, ?, ?, ?)", row)
        sizes = ledger.query(
            "SELECT id, at, length(facts) + length(before) + length(after) FROM eval_turns "
            "ORDER BY id DESC"
        )
        total = 0
        for count, (row_id, at, size) in enumerate(sizes, 1):
            total += size
            if count > MAX_TURNS or total > MAX_BYTES or at < oldest:
                ledger.execute("DELETE FROM eval_turns WHERE id <= ?", (row_id,))
                break


def _commands(turn: turns.Turn) -> list[tuple[str, int]]:
    commands = []
    for call in turn.calls:
        if call.command and call.exit_code is not None:
            folder = call.arguments.get("workdir")
            move = f"cd {shlex.quote(str(folder))} && " if folder else ""
            commands.append((move + call.command, call.exit_code))
    return commands


def _without_secrets(state: Worktree) -> tuple[dict[str, Any], bytes]:
    files, masked = {}, {}
    for path, file in state.changed.items():
        files[path] = File(redacted(file.content), file.mode)
        if files[path] != file:
            masked[path] = digest(file.content)
    facts = {"commit": state.commit, "deleted": state.deleted, "left_out": state.left_out}
    return facts | {"masked": masked}, pack(files)


def recorded_turns(app: App) -> list[Turn]:
    """Newest first."""
    app.ledger.migrate("omd-eval.turns", _TABLES)
    rows = app.ledger.query("SELECT id, at, root, facts FROM eval_turns ORDER BY id DESC")
    return [Turn(row[0], row[1], row[2], **json.loads(row[3])) for row in rows]


def states_of(app: App, turn: Turn) -> list[Worktree]:
    """The worktree before and after a turn. Masked files are read back from the repository."""
    rows = app.ledger.query("SELECT before, after FROM eval_turns WHERE id = ?", (turn.id,))
    states = []
    for facts, packed in zip(turn.states, rows[0], strict=True):
        files, left_out = unpack(packed), dict(facts["left_out"])
        # An earlier version may have recorded files that are now known to be secret.
        files = {path: file for path, file in files.items() if not is_secret_file(path)}
        for path in files.keys() & facts["masked"].keys():
            wanted = facts["masked"][path]
            if (live := _live_file(Path(turn.root), path)) and digest(live.content) == wanted:
                files[path] = live
            else:
                left_out[path] = "text in it that looks secret was masked"
        states.append(Worktree(facts["commit"], files, facts["deleted"], left_out))
    return states


def _live_file(root: Path, path: str) -> File | None:
    try:
        return read_file(root / path) if inside(root / path, root) else None
    except (OSError, OmdError):
        return None
