"""Runs an approved plugin's examples in a worker, before anyone can call it."""

import json
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import attrs

from omd_console.terminal import TerminalHost
from omd_core import App, OmdError, Session, Workspace, structure, write_atomically

from ._forged import Example, Forged
from ._static import inspect_source
from ._worker import Worker

MAX_DEFINITION_BYTES = 16 << 10
# Other approvals wait for this one, and give up after two minutes.
MAX_SECONDS = 60


@attrs.frozen
class _Described:
    name: str
    summary: str
    description: str
    parameters: dict[str, Any]


def verify(app: App, workspace: Workspace, plugin: Forged, *, read_only: bool) -> list[Any]:
    """The definitions of its tools, if every example gives what it promises."""
    deadline = time.monotonic() + MAX_SECONDS
    session = Session(app, TerminalHost(), "", workspace.folder, None)
    with closing(Worker(app, workspace, plugin)) as worker:
        worker.narrow_to(session)
        tools = _checked(worker.describe(read_only=read_only), plugin)
        for number, example in enumerate(plugin.examples, 1):
            if time.monotonic() > deadline:
                raise OmdError(f"The examples take longer than {MAX_SECONDS} seconds.")
            try:
                if example.files:
                    _run_in_own_folder(app, plugin, example, read_only)
                else:
                    _run(worker, example, workspace.folder, read_only)
            except OmdError as error:
                raise OmdError(f"Example {number} ({example.tool}): {error}") from None
    return tools


def _run_in_own_folder(app: App, plugin: Forged, example: Example, read_only: bool) -> None:
    with TemporaryDirectory("-omd-example") as scratch:
        folder = Path(scratch).resolve()
        for name, text in example.files.items():
            write_atomically(folder / name, text, sync=False)
        with closing(Worker(app, Workspace(folder, folder, folder), plugin)) as worker:
            _run(worker, example, folder, read_only)


def _run(worker: Worker, example: Example, cwd: Path, read_only: bool) -> None:
    tool, arguments = example.tool, example.arguments
    result = worker.call(tool, arguments, cwd, read_only=read_only, cancelled=Event())
    if not example.is_met_by(result):
        wanted = json.dumps(example.expect)
        wanted = f"text containing {example.contains!r}" if example.expect is None else wanted
        raise OmdError(f"expected {wanted[:1000]}, got {result.text[:1000]}")


def _checked(described: Any, plugin: Forged) -> list[Any]:
    tools = structure(described, list[_Described], "tools")
    shown = sorted(inspect_source(plugin.source).tools)
    if sorted(tool.name for tool in tools) != shown:
        raise OmdError(f"omd_tools must yield exactly the reviewed tools: {', '.join(shown)}.")
    # A provider refuses the whole request when one tool's schema is not an object.
    if wrong := [tool.name for tool in tools if tool.parameters.get("type") != "object"]:
        raise OmdError(f"The first parameter of {wrong[0]} must be annotated with an attrs class.")
    if len(json.dumps(described)) > MAX_DEFINITION_BYTES:
        raise OmdError(f"Its descriptions and schemas exceed {MAX_DEFINITION_BYTES:,} bytes.")
    return list(described)
