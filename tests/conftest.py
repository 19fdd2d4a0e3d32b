import pytest

from omd_sandbox import backend
from omd_testing.fixtures import missing


@pytest.fixture(params=["bubblewrap", "landlock"])
def each_backend(request, machine):
    """Name this before ``session``, which copies the environment."""
    if backend({"OMD_SANDBOX": request.param}) is None:
        missing(f"{request.param} does not work here")
    machine.env["OMD_SANDBOX"] = request.param
