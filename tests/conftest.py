import os
from pathlib import Path

import pytest

from omd_console._root import run
from omd_sandbox import backend
from omd_testing._machine import Run
from omd_testing.fixtures import missing


@pytest.fixture(scope="session", autouse=True)
def nothing_is_left_in_the_checkout(pytestconfig):
    def names():
        return {path.name for path in pytestconfig.rootpath.glob("[!._]*")}

    before = names()
    yield
    assert names() - before == set()


@pytest.fixture(params=["bubblewrap", "landlock"])
def each_backend(request, machine):
    """Name this before ``session``, which copies the environment."""
    if backend({"OMD_SANDBOX": request.param}) is None:
        missing(f"{request.param} does not work here")
    machine.env["OMD_SANDBOX"] = request.param


@pytest.fixture
def omd(machine, monkeypatch, capsys):
    """Runs the ``omd`` command in this process, which is quicker, and checks its exit code."""

    def command(*words, code=0, on=machine):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", on.env)
            patch.chdir(on.workspace)
            done = Run(run(list(map(str, words))), *capsys.readouterr())
        assert done.code == code, done
        return done

    return command


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    lines = Path(__file__).with_name("slow.txt").read_text().splitlines()
    slow = [line for line in lines if not line.startswith("#")]
    for item in items:
        if any(line in item.nodeid for line in slow):
            item.add_marker("slow")
