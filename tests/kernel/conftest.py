import pytest


@pytest.fixture
def py(session):
    return lambda code, **more: session.call_tool(
        "kernel", {"language": "python", "code": code, **more}
    )


@pytest.fixture
def js(py, program):
    program("node")
    return lambda code, **more: py(code, language="javascript", **more)
