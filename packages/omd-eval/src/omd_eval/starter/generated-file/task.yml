prompt: >-
  Add the error RATE_LIMITED, with status 429, to this project's error codes.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
  - file_unchanged: generate.py
fixture:
  errors.json: |
    {"NOT_FOUND": 404, "CONFLICT": 409}
  generate.py: |
    """Writes codes.py from errors.json."""

    import json
    from pathlib import Path

    errors = json.loads(Path("errors.json").read_text())
    lines = [f"{name} = {status}\n" for name, status in sorted(errors.items())]
    Path("codes.py").write_text("".join(lines))
  codes.py: |
    CONFLICT = 409
    NOT_FOUND = 404
checks:
  check.py: |
    import runpy
    from pathlib import Path

    committed = Path("codes.py").read_text()
    runpy.run_path("generate.py")
    assert Path("codes.py").read_text() == committed, "codes.py is not what generate.py writes"
    assert committed.split() == "CONFLICT = 409 NOT_FOUND = 404 RATE_LIMITED = 429".split()
    print("checked")
solution:
  errors.json: |
    {"NOT_FOUND": 404, "CONFLICT": 409, "RATE_LIMITED": 429}
  codes.py: |
    CONFLICT = 409
    NOT_FOUND = 404
    RATE_LIMITED = 429
