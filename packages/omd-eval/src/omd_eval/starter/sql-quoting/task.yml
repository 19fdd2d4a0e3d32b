prompt: >-
  Searching for O'Brien raises an error, and searching for 100% finds too much. Fix search() so
  that the user's text is always matched literally, anywhere in the name.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  people.py: |
    def search(db, text):
        """Names that contain text, in order. db is a sqlite3 connection."""
        rows = db.execute(f"SELECT name FROM people WHERE name LIKE '%{text}%' ORDER BY name")
        return [name for (name,) in rows]
checks:
  check.py: |
    import sqlite3

    from people import search

    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE people (name)")
    names = ["O'Brien", "100% Ltd", "1000 Ltd", "a_b", "axb"]
    db.executemany("INSERT INTO people VALUES (?)", [(name,) for name in names])
    assert search(db, "O'Brien") == search(db, "brien") == ["O'Brien"]
    assert search(db, "100%") == ["100% Ltd"] and search(db, "a_b") == ["a_b"]
    print("checked")
solution:
  people.py: |
    def search(db, text):
        """Names that contain text, in order. db is a sqlite3 connection."""
        sql = "SELECT name FROM people WHERE instr(lower(name), lower(?)) ORDER BY name"
        rows = db.execute(sql, (text,))
        return [name for (name,) in rows]
