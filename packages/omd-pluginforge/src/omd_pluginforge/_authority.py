"""Which revisions were approved, and who may call them. Every session imports this: keep it light.

A key is the digest of a revision together with its place. An approval gives the key to every
session, or with ``pluginforge.keep`` off to the one that asked. An "always" counts as that key.
"""

import json
import time
from collections.abc import Container
from typing import Any

from omd_core import App, Ledger, Session

KIND = "plugin-forge"
EVERYONE = "*"
_TABLES = [
    [
        """CREATE TABLE forged_revisions (place TEXT, name TEXT, digest TEXT,
           revision INT NOT NULL, at REAL NOT NULL, proposal TEXT NOT NULL, gap TEXT NOT NULL,
           tools TEXT NOT NULL, PRIMARY KEY (place, name, digest))""",
        "CREATE TABLE forged_keys (audience TEXT, key TEXT, PRIMARY KEY (audience, key))",
    ]
]


def _ledger(app: App) -> Ledger:
    app.ledger.migrate("omd-pluginforge", _TABLES)
    return app.ledger


def audience_of(session: Session) -> str:
    """Who an approval is for: the root session, or every ``omd call`` in one folder."""
    return session.root.id if session.host.keeps_sessions else f"in {session.workspace.folder}"


def keys_of(session: Session) -> set[str]:
    sql = "SELECT key FROM forged_keys WHERE audience IN (?, ?)"
    own = _ledger(session.app).query(sql, (audience_of(session), EVERYONE))
    always = (grant["digest"] for grant in session.app.decisions.grants() if grant["kind"] == KIND)
    return {*(row[0] for row in own), *always}


def give(app: App, audience: str, key: str) -> None:
    _ledger(app).execute("INSERT OR IGNORE INTO forged_keys VALUES (?, ?)", (audience, key))


def take_back(app: App, key: str) -> None:
    _ledger(app).execute("DELETE FROM forged_keys WHERE key = ?", (key,))


def revoke_always(app: App, kind: str, keys: Container[str]) -> None:
    for grant in app.decisions.grants():
        if grant["kind"] == kind and grant["digest"] in keys:
            app.decisions.revoke(app.proposals.get(grant["proposal"]), via="unloading")


def revisions(app: App, place: str, name: str) -> dict[str, dict[str, Any]]:
    """A plugin's approved and verified revisions by digest, oldest first."""
    sql = "SELECT * FROM forged_revisions WHERE place = ? AND name = ? ORDER BY revision"
    rows = _ledger(app).query(sql, (place, name))
    return {row["digest"]: dict(row) | {"tools": json.loads(row["tools"])} for row in rows}


def has_any(app: App) -> bool:
    """Whether any plugin has an approved revision, or is proposed."""
    approved = _ledger(app).query("SELECT 1 FROM forged_revisions LIMIT 1")
    return bool(approved) or any(each.kind == KIND for each in app.proposals.having("pending"))


def names_in(app: App, place: str) -> list[str]:
    sql = "SELECT DISTINCT name FROM forged_revisions WHERE place = ?"
    return [row[0] for row in _ledger(app).query(sql, (place,))]


def add_revision(
    app: App, place: str, name: str, digest: str, tools: object, proposal: str = "", gap: str = ""
) -> None:
    with _ledger(app).transaction(sync=True):
        number = len(revisions(app, place, name)) + 1
        row = (place, name, digest, number, time.time(), proposal, gap, json.dumps(tools))
        sql = "INSERT OR IGNORE INTO forged_revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        app.ledger.execute(sql, row)


def has_mounted(_: Session) -> list[bool]:
    """For ``session.shared``: not empty once the session has had a forged plugin's tools."""
    return []
