"""The optimizer's tables, and the two questions that every turn's end asks of them."""

from omd_core import App, Ledger

EVIDENCE = (
    "asset.saved",
    "asset.removed",
    "asset.used",
    "asset.promoted",
    "gap.seen",
    "gap.closed",
    "eval.compared",
    "decision",
)
_TABLES = [
    [
        """CREATE TABLE optimizer_facts (kind TEXT, key TEXT, rank REAL NOT NULL,
           body TEXT NOT NULL, PRIMARY KEY (kind, key))""",
        "CREATE INDEX optimizer_facts_by_rank ON optimizer_facts (kind, rank)",
        "CREATE TABLE optimizer_looks (place BLOB PRIMARY KEY, event INT NOT NULL)",
    ]
]


def tables(app: App) -> Ledger:
    app.ledger.migrate("omd-optimizer", _TABLES)
    return app.ledger


def has_news(app: App, place: bytes) -> bool:
    """Whether evidence has arrived since a turn in this project last looked for a suggestion."""
    rows = tables(app).query("SELECT event FROM optimizer_looks WHERE place = ?", (place,))
    return any(app.events.read(*EVIDENCE, after=rows[0][0] if rows else 0))
