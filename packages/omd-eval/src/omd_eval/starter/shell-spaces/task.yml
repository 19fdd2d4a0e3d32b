prompt: >-
  backup.sh fails when a file or folder name has a space in it, and when there are no .txt
  files. Fix both. It must stay a POSIX sh script.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  backup.sh: |
    #!/bin/sh
    # Usage: backup.sh SOURCE DESTINATION
    set -e
    mkdir -p $2
    for file in $(ls $1/*.txt); do
      cp $file $2/$(basename $file).bak
    done
checks:
  check.py: |
    import os
    import subprocess
    from pathlib import Path

    os.mkdir("check in")
    backup = ["sh", "backup.sh", "check in", "check out"]
    subprocess.run(backup, check=True)
    Path("check in/my notes.txt").write_text("kept")
    Path("check in/other.md").write_text("skipped")
    subprocess.run(backup, check=True)
    assert os.listdir("check out") == ["my notes.txt.bak"]
    assert Path("check out/my notes.txt.bak").read_text() == "kept"
    print("checked")
solution:
  backup.sh: |
    #!/bin/sh
    # Usage: backup.sh SOURCE DESTINATION
    set -e
    mkdir -p "$2"
    for file in "$1"/*.txt; do
      [ -e "$file" ] || continue
      cp "$file" "$2/$(basename "$file").bak"
    done
