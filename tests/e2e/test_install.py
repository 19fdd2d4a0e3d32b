"""The ways a user installs the product, each outside the checkout, with a scripted model."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


def sh(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """The working tree as a fresh repository."""
    folder = tmp_path / "clone"
    for name in sh("git", "ls-files", "-zco", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        sh(*git, *words, cwd=folder)
    return folder


def completes_a_task(machine, model):
    model.play(("bash", {"command": "echo made > out.txt", "description": "Write"}), "Finished.")
    assert machine.headless().out == "Finished.\n"
    assert (machine.workspace / "out.txt").read_text() == "made\n"
    assert "skill_control" in model.requests[0].tools


def test_the_script_in_a_fresh_clone_installs_into_the_cache_and_runs(clone, machine, model):
    cache = {"XDG_CACHE_HOME": str(machine.user / ".cache")}
    downloads = {"UV_CACHE_DIR": sh(sys.executable, "-m", "uv", "cache", "dir").strip()}
    sh(clone / "omd", "--version", env=os.environ | cache | downloads)
    machine.argv = [str(clone / "omd")]

    completes_a_task(machine, model)
    assert sh("git", "status", "--porcelain", "--ignored", cwd=clone) == ""


@pytest.mark.parametrize("source", ["wheels", "git"])
def test_plain_pip_installs_it(clone, machine, model, tmp_path, source):
    environment, wheels = tmp_path / "environment", tmp_path / "wheels"
    sh(sys.executable, "-m", "venv", environment)
    wanted = [f"git+{clone.as_uri()}"]
    if source == "wheels":
        sh(sys.executable, "-m", "nox", "-s", "wheels", "--", wheels, cwd=clone)
        wanted = sorted(wheels.glob("*.whl"))
    pins = ("-c", clone / "requirements/pins.txt")
    sh(environment / "bin/pip", "install", "-q", "--no-compile", *pins, *wanted, cwd=tmp_path)
    shutil.rmtree(clone)
    machine.argv = [str(environment / "bin/omd")]

    completes_a_task(machine, model)
