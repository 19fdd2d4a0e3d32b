import os
import subprocess
import sys

import pytest

from omd_core import write_atomically

NOBODY = 65534


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write another user's file")
def test_a_file_that_root_rewrites_keeps_its_owner(tmp_path):
    (file := tmp_path / "f").write_text("old")
    os.chown(file, NOBODY, NOBODY)

    write_atomically(file, "new")

    assert (file.read_text(), file.stat().st_uid, file.stat().st_gid) == ("new", NOBODY, NOBODY)


@pytest.mark.skipif(sys.platform != "linux", reason="needs O_PATH")
def test_a_write_passes_through_a_folder_that_cannot_be_listed(tmp_path):
    (tmp_path / "home/me").mkdir(parents=True)
    for folder, mode in ((".", 0o755), ("home/me", 0o777), ("home", 0o311)):
        (tmp_path / folder).chmod(mode)
    script = f"""
import os, pathlib
from omd_core import write_atomically
if os.geteuid() == 0:
    os.seteuid({NOBODY})
write_atomically(pathlib.Path("home/me/f"), "new", below=pathlib.Path())
"""

    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

    (tmp_path / "home").chmod(0o755)
    assert (tmp_path / "home/me/f").read_text() == "new"
