import pytest

from omd_sandbox import backend
from omd_testing.fixtures import missing


@pytest.fixture(params=["bubblewrap", "landlock"])
def each_backend(request, machine):
    """Name this before ``session``, which copies the environment."""
    if backend({"OMD_SANDBOX": request.param}) is None:
        missing(f"{request.param} does not work here")
    machine.env["OMD_SANDBOX"] = request.param


@pytest.fixture
def py(session):
    return lambda code, **more: session.call_tool(
        "kernel", {"language": "python", "code": code, **more}
    )


@pytest.fixture
def js(py, program):
    program("node")
    return lambda code, **more: py(code, language="javascript", **more)
