"""The pytest plugin."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from omd_core import App, Session

from . import Machine, ScriptedHost, ScriptedModel


@pytest.fixture
def model() -> Iterator[ScriptedModel]:
    """The scripted model that ``machine``'s harness talks to."""
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def machine(tmp_path: Path, model: ScriptedModel) -> Machine:
    """An isolated home and project, with the ``omd`` command and the real harness."""
    isolated = Machine(tmp_path, model)
    # Compiling the harness again for every test's fresh home would slow each boot.
    isolated.env["NODE_COMPILE_CACHE"] = str(tmp_path.parent / "node-compile-cache")
    return isolated


@pytest.fixture
def app(machine: Machine) -> Iterator[App]:
    """The installed plugins, in this process, on ``machine``'s home."""
    with machine.app() as opened:
        yield opened


@pytest.fixture
def host() -> ScriptedHost:
    """The host of ``session``. It approves unless its ``answer`` is changed."""
    return ScriptedHost()


@pytest.fixture
def session(app: App, host: ScriptedHost, machine: Machine) -> Session:
    """An in-process session in ``machine``'s project."""
    return app.open_session(host, machine.workspace)


def missing(reason: str) -> None:
    """Skip a test whose program is absent, but fail it when ``CI=true``."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def program() -> Callable[[str], str]:
    """``program("nu")`` is its path; without it the test skips, or fails when ``CI=true``."""

    def find(name: str) -> str:
        path = shutil.which(name)
        if path is None:
            missing(f"{name} is not on PATH")
        return str(path)

    return find
