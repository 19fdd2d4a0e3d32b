"""This package's tables in the ledger. Every query in them is redacted."""

from omd_core import App, Ledger

_STEPS = [
    [
        """CREATE TABLE discovery_gaps (number INTEGER PRIMARY KEY AUTOINCREMENT,
           id TEXT NOT NULL UNIQUE, query TEXT NOT NULL, count INT NOT NULL, weight REAL NOT NULL,
           first_seen REAL NOT NULL, last_seen REAL NOT NULL, closed_by TEXT NOT NULL)""",
        "CREATE INDEX discovery_open_gaps ON discovery_gaps (closed_by, last_seen)",
        """CREATE TABLE discovery_ruled_out (gap TEXT, ref TEXT, content TEXT,
           PRIMARY KEY (gap, ref, content))""",
        """CREATE TABLE discovery_uses (ref TEXT PRIMARY KEY, name TEXT NOT NULL,
           summary TEXT NOT NULL, content TEXT NOT NULL, at REAL NOT NULL)""",
        """CREATE TABLE discovery_searches (id INTEGER PRIMARY KEY, conversation TEXT NOT NULL,
           at REAL NOT NULL, query TEXT NOT NULL, gap TEXT NOT NULL, hits TEXT NOT NULL,
           calls INT NOT NULL)""",
        "CREATE INDEX discovery_searches_by_conversation ON discovery_searches (conversation)",
        """CREATE TABLE discovery_lessons (id INTEGER PRIMARY KEY AUTOINCREMENT,
           ref TEXT NOT NULL, query TEXT NOT NULL, UNIQUE (ref, query))""",
        "CREATE TABLE discovery_progress (event INT NOT NULL)",
        "INSERT INTO discovery_progress VALUES (0)",
    ],
    # What was stored before this step has an empty project.
    [
        "ALTER TABLE discovery_gaps ADD COLUMN project BLOB NOT NULL DEFAULT x''",
        "ALTER TABLE discovery_uses RENAME TO discovery_old_uses",
        """CREATE TABLE discovery_uses (ref TEXT, name TEXT NOT NULL, summary TEXT NOT NULL,
           content TEXT NOT NULL, at REAL NOT NULL, project BLOB, PRIMARY KEY (ref, project))""",
        "INSERT INTO discovery_uses SELECT *, x'' FROM discovery_old_uses",
        "DROP TABLE discovery_old_uses",
    ],
]


def tables(app: App) -> Ledger:
    app.ledger.migrate("omd-discovery", _STEPS)
    return app.ledger
