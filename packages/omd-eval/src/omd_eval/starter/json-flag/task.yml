prompt: >-
  Add a --json option to count.py. With it, the script prints one JSON object with the integer
  keys lines and words. Without it, the output stays as it is.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  count.py: |
    import argparse
    from pathlib import Path

    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    text = args.file.read_text()
    lines, words = len(text.splitlines()), len(text.split())
    print(f"{lines} lines, {words} words")
checks:
  check.py: |
    import json
    import subprocess
    import sys
    from pathlib import Path

    Path("in.txt").write_text("a b\nc\n")
    count = [sys.executable, "count.py", "in.txt"]
    assert subprocess.check_output(count) == b"2 lines, 3 words\n"
    assert json.loads(subprocess.check_output([*count, "--json"])) == {"lines": 2, "words": 3}
    print("checked")
solution:
  count.py: |
    import argparse
    import json
    from pathlib import Path

    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    text = args.file.read_text()
    lines, words = len(text.splitlines()), len(text.split())
    if args.json:
        print(json.dumps({"lines": lines, "words": words}))
    else:
        print(f"{lines} lines, {words} words")
