"""The tables of the turn record."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

import attrs

from omd_contracts.turns import Entry, Message, SkillUse, ToolCall, Turn
from omd_core import App, Session, describe

MAX_BYTES = 256 << 20
_KINDS: dict[str, type[Entry]] = {"message": Message, "call": ToolCall, "skill": SkillUse}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_TABLES = [
    [
        """CREATE TABLE turns (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL,
           number INT NOT NULL, project BLOB NOT NULL, root BLOB NOT NULL, began REAL NOT NULL,
           outcome TEXT NOT NULL DEFAULT '')""",
        "CREATE INDEX turns_by_session ON turns (session)",
        "CREATE INDEX turns_by_project ON turns (project)",
        "CREATE INDEX turns_by_age ON turns (began)",
        # An entry's position counts the bytes stored up to its end, so no sum is ever needed.
        """CREATE TABLE turn_entries (position INTEGER PRIMARY KEY, turn INT NOT NULL,
           kind TEXT NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX turn_entries_by_turn ON turn_entries (turn)",
        """CREATE TRIGGER turn_deleted AFTER DELETE ON turns
           BEGIN DELETE FROM turn_entries WHERE turn = old.id; END""",
    ]
]
_END = "(SELECT coalesce(max(position), 0) FROM turn_entries)"


@attrs.frozen
class TurnSettings:
    keep_days: int = describe(
        "How long the record of a turn is kept. With 0, only until its session ends.",
        default=30,
        validator=attrs.validators.ge(0),
    )


class Store:
    def __init__(self, app: App) -> None:
        self._ledger = app.ledger
        self._days = app.settings.get("turns", TurnSettings).keep_days
        self._ledger.migrate("omd-dsh.turns", _TABLES)

    def begin(self, session: Session, number: int, began: float) -> int:
        places = map(os.fsencode, (session.workspace.repository, session.workspace.root))
        sql = "INSERT INTO turns (session, number, project, root, began) VALUES (?, ?, ?, ?, ?)"
        return self._ledger.execute(sql, (session.id, number, *places, began)).lastrowid or 0

    def add(self, turn: int, entry: Entry) -> None:
        body = json.dumps(attrs.asdict(entry))
        self._ledger.execute(
            f"INSERT INTO turn_entries SELECT {_END} + ?, id, ?, ? FROM turns WHERE id = ?",
            (len(body), _NAMES[type(entry)], body, turn),
        )

    def end(self, turn: int, outcome: str) -> None:
        """Note how the turn ended, and drop the turns that are past the limits of age and size."""
        oldest = time.time() - max(self._days, 1) * 86400
        with self._ledger.transaction() as db:
            db.execute("UPDATE turns SET outcome = ? WHERE id = ?", (outcome, turn))
            db.execute("DELETE FROM turns WHERE began < ? AND id != ?", (oldest, turn))
            db.execute(
                f"""DELETE FROM turns
                    WHERE id IN (SELECT turn FROM turn_entries WHERE position < {_END} - ?)""",
                (MAX_BYTES,),
            )

    def end_session(self, session: Session) -> None:
        if not self._days:
            self._ledger.execute("DELETE FROM turns WHERE session = ?", (session.id,))

    def read(self, session: str = "", project: Path | None = None) -> Iterator[Turn]:
        wanted = {"session": session, "project": project and os.fsencode(project)}
        filters = "".join(f" AND {column} = :{column}" for column in wanted if wanted[column])
        sql = f"SELECT * FROM turns WHERE id < :before{filters} ORDER BY id DESC LIMIT 1"
        before = 1 << 62
        while rows := self._ledger.query(sql, {**wanted, "before": before}):
            before, owner, number, repository, root, began, outcome = rows[0]
            places = Path(os.fsdecode(repository)), Path(os.fsdecode(root))
            yield Turn(before, owner, number, *places, began, outcome, self._entries(before))

    def _entries(self, turn: int) -> tuple[Entry, ...]:
        sql = "SELECT kind, body FROM turn_entries WHERE turn = ? ORDER BY position"
        rows = self._ledger.query(sql, (turn,))
        return tuple(_entry(kind, body) for kind, body in rows)


def _entry(kind: str, body: str) -> Entry:
    """Every turn ends here, and cattrs would cost each run its import."""
    fields = json.loads(body)
    return _KINDS[kind](**fields | {n: tuple(v) for n, v in fields.items() if type(v) is list})
