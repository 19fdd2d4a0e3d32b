"""The SQLite ledger and the blob store, shared by every process of one home."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from .._base.errors import OmdError
from .._base.files import digest, file_lock, write_atomically
from .._base.home import Home

Parameters = Sequence[Any] | Mapping[str, Any]
_BLOBS = [["CREATE TABLE blobs (digest TEXT PRIMARY KEY) WITHOUT ROWID"]]
_BUSY_SECONDS = 10
_LOCKED = "Another program holds its write lock. End that program; nothing is lost."
_DAMAGED = (
    "Restore it from a backup, or move it and its -wal file aside to start with no approvals."
)


class Ledger:
    """Each thread gets its own connection. Each package owns and versions its tables."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._local = threading.local()
        self._migrated: set[str] = set()
        self._locked_until = 0.0

    @property
    def _db(self) -> sqlite3.Connection:
        db: sqlite3.Connection | None = getattr(self._local, "db", None)
        if db is None:
            with self._naming_the_ledger():
                self._home.create()
                db = sqlite3.connect(self._home.ledger, timeout=_BUSY_SECONDS, isolation_level=None)
                db.row_factory = sqlite3.Row
                # Switching to WAL ignores the busy timeout, so first opens take turns.
                with file_lock(self._home.locks / "open"):
                    db.execute("PRAGMA journal_mode=WAL")
                    db.execute("PRAGMA synchronous=NORMAL")
                    db.execute(
                        "CREATE TABLE IF NOT EXISTS versions (owner TEXT PRIMARY KEY, version INT)"
                    )
            self._local.db = db
        return db

    @contextmanager
    def _naming_the_ledger(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            code = getattr(error, "sqlite_errorname", "")
            remedy = _DAMAGED if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) else ""
            if code.startswith("SQLITE_BUSY"):
                # Waiting again for each write would stall a whole turn.
                self._locked_until, remedy = time.monotonic() + 60, _LOCKED
            message = f"Cannot use the ledger {self._home.ledger}: {error}. {remedy}"
            raise OmdError(message.strip()) from error

    def migrate(self, owner: str, steps: Sequence[Sequence[str]]) -> None:
        """Bring ``owner``'s tables up to date. ``steps[n]`` holds the SQL for version n + 1.

        Append steps and never edit a released one. Newer tables are refused, untouched.
        """
        if owner in self._migrated:
            return
        if self._version(owner, len(steps)) < len(steps):
            with self.transaction():
                for step in steps[self._version(owner, len(steps)) :]:
                    for statement in step:
                        self.execute(statement)
                self.execute("REPLACE INTO versions VALUES (?, ?)", (owner, len(steps)))
        # Inside a caller's transaction the tables may yet be rolled back.
        if not self._db.in_transaction:
            self._migrated.add(owner)

    def _version(self, owner: str, newest: int) -> int:
        rows = self.query("SELECT version FROM versions WHERE owner = ?", (owner,))
        version = int(rows[0][0]) if rows else 0
        if version > newest:
            raise OmdError(
                f"{self._home.ledger} holds version {version} of the tables of {owner}, and this "
                f"installation knows up to {newest}. Nothing was changed. Upgrade {owner}."
            )
        return version

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        """Run one statement. Outside a transaction it commits at once."""
        with self._naming_the_ledger():
            if self._locked_until:
                seconds = 0.1 if time.monotonic() < self._locked_until else _BUSY_SECONDS
                self._db.execute(f"PRAGMA busy_timeout={int(seconds * 1000)}")
            return self._db.execute(sql, parameters)

    def query(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        return self.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self, *, sync: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, holding the write lock. A nested one joins the outer.

        Any transaction survives a killed process; ``sync`` also survives a power cut.
        """
        db = self._db
        if db.in_transaction:
            yield db
            return
        if sync:
            self.execute("PRAGMA synchronous=FULL")
        try:
            self.execute("BEGIN IMMEDIATE")
            yield db
            self.execute("COMMIT")
        finally:
            db.rollback()
            if sync:
                self.execute("PRAGMA synchronous=NORMAL")

    def put_blob(self, content: bytes | str) -> str:
        """Store content under its digest, and return the digest. This repairs a damaged copy."""
        self.migrate("omd-core.blobs", _BLOBS)
        path = self._home.blobs / (key := digest(content))[:2] / key
        if not path.exists() or digest(path.read_bytes()) != key:
            write_atomically(path, content, mode=0o600)
            self.execute("INSERT OR IGNORE INTO blobs VALUES (?)", (key,))
        return key

    def get_blob(self, key: str) -> bytes:
        path = self._home.blobs / key[:2] / key
        if not (key.isalnum() and path.is_file()):
            raise OmdError(f"The stored content {path} is missing. See `omd doctor`.")
        content = path.read_bytes()
        if digest(content) != key:
            raise OmdError(f"The stored content {path} is damaged. See `omd doctor`.")
        return content

    def blob_keys(self) -> set[str]:
        """The digests of all that was stored, also where the file has been deleted since."""
        self.migrate("omd-core.blobs", _BLOBS)
        listed = {row[0] for row in self.query("SELECT digest FROM blobs")}
        return listed | {path.name for path in self._home.blobs.glob("??/[!.]*")}
