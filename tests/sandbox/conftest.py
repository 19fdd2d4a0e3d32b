import os
import sys

import attrs
import pytest

from omd_sandbox import Policy, backend, run
from omd_testing.fixtures import missing


@pytest.fixture(params=["bubblewrap", "landlock"])
def policy(request):
    """A policy that can write nothing, on each Linux backend."""
    if backend({"OMD_SANDBOX": request.param}) is None:
        missing(f"{request.param} does not work here")
    return Policy(backend=request.param)


@pytest.fixture
def sh(policy, tmp_path):
    def shell(script, **changes):
        env = {"PATH": os.environ["PATH"]}
        return run(["sh", "-c", script], attrs.evolve(policy, **changes), env=env, cwd=tmp_path)

    return shell


@pytest.fixture
def python(policy, tmp_path):
    def evaluate(source, **changes):
        argv = [sys.executable, "-IS", "-c", source]
        return run(argv, attrs.evolve(policy, **changes), env={}, cwd=tmp_path)

    return evaluate
