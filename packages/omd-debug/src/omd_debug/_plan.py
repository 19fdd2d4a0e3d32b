"""What a launch or attach will do, worked out from the agent's arguments and checked."""

import ipaddress
import os
from pathlib import Path
from typing import Any, Literal

import attrs

from omd_contracts.files import file_digest
from omd_contracts.secrets import redact_argv
from omd_core import (
    OmdError,
    Session,
    canonical_json,
    describe,
    digest,
    inside,
    redact_data,
    structure,
    unstructure,
)
from omd_sandbox.interpreter import project_python

from ._adapters import Adapter, Dialect, choose

Request = Literal["launch", "attach"]

_OWN_ARGUMENTS = ("program", "args", "cwd", "env", "stopOnEntry", "request")
_DEBUGPY = {
    "console": "internalConsole",
    # A child that is debugged too waits for a second client, which never comes.
    "subProcess": False,
    "variablePresentation": {"special": "hide"},
}


@attrs.frozen
class Breakpoint:
    file: str
    line: int | None = describe("Leave out to clear the file's breakpoints.", default=None)
    condition: str = ""


@attrs.frozen(kw_only=True)
class Target:
    adapter: str = describe("By default chosen from the program's name.", default="")
    program: str = ""
    args: list[str] = attrs.field(factory=list)
    cwd: str = ""
    env: dict[str, str] = attrs.field(factory=dict)
    stop_on_entry: bool = False
    breakpoints: list[Breakpoint] = attrs.field(factory=list)
    config: dict[str, Any] = describe(
        'The adapter\'s own options, such as {"module": "pytest"}, {"connect": {"port": 5678}} '
        'or {"pid": 123}.',
        factory=dict,
    )


@attrs.frozen
class Address:
    port: int
    host: str = "127.0.0.1"


@attrs.frozen
class Plan:
    """How to start debugging. With an ``address``, an adapter already listens there."""

    request: Request
    adapter: str
    dialect: Dialect
    command: list[str]
    arguments: dict[str, Any]
    breakpoints: list[Breakpoint]
    mode: str
    program_digest: str
    address: Address | None

    @property
    def digest(self) -> str:
        return digest(canonical_json(unstructure(self)))

    @property
    def subject(self) -> str:
        if self.address:
            return f"{self.address.host}:{self.address.port}"
        # Only what the adapter acts on, so that no other key can pose as the program.
        names = ["program", "module"]
        if self.request == "attach":
            names.insert(0, "processId" if self.dialect == "debugpy" else "pid")
            names += ["processId"] if self.dialect == "standard" else []
        return next((str(self.arguments[n]) for n in names if n in self.arguments), "a program")


@attrs.frozen
class Payload:
    """A proposal. The user's adapter settings may hold secrets, so the stored plan has them masked.

    The real one is made again from ``target``, and must have this ``digest``.
    """

    target: Target
    shown: Plan
    digest: str


def make_payload(session: Session, request: Request, asked: Target) -> Payload:
    target = Target(**{name: getattr(asked, name) for name in attrs.fields_dict(Target)})
    shown = make_plan(session, request, target, masked=True)
    return Payload(target, shown, make_plan(session, request, target).digest)


def make_plan(session: Session, request: Request, target: Target, *, masked: bool = False) -> Plan:
    name, adapter = choose(session.app, target.adapter, target.program)
    if masked:
        command, config = redact_argv(adapter.command), redact_data(adapter.config)
        adapter = attrs.evolve(adapter, command=command, config=config)
    if taken := [key for key in _OWN_ARGUMENTS if key in target.config]:
        raise OmdError(f"config cannot set {taken[0]}; use the tool's own arguments.")
    defaults = _DEBUGPY if adapter.dialect == "debugpy" else {}
    arguments: dict[str, Any] = {**defaults, **adapter.config, **target.config, "request": request}
    arguments["cwd"] = str(in_workspace(session, target.cwd or ".", "folder"))
    if target.program:
        arguments["program"] = str(in_workspace(session, target.program, "file"))
    address = None
    if request == "attach":
        address = _attach_address(session, adapter.dialect, arguments)
    elif not target.program and "module" not in arguments:
        raise OmdError("prepare_launch needs program, or config.module for debugpy.")
    else:
        arguments["args"] = target.args or arguments.get("args", [])
        arguments["stopOnEntry"] = target.stop_on_entry or arguments.get("stopOnEntry", False)
        arguments["env"] = _environment(adapter, target.env)
        if adapter.dialect == "debugpy" and "python" not in arguments:
            arguments["python"] = str(project_python(session))
    return Plan(
        request,
        name,
        adapter.dialect,
        adapter.command,
        arguments,
        checked_breakpoints(session, target.breakpoints),
        session.permission_mode,
        program_digest(arguments),
        address,
    )


def _environment(adapter: Adapter, own: dict[str, str]) -> dict[str, str] | list[str]:
    env = structure(adapter.config.get("env", {}), dict[str, str], "The adapter's config.env") | own
    return [f"{name}={value}" for name, value in env.items()] if adapter.dialect == "lldb" else env


def checked_breakpoints(session: Session, breakpoints: list[Breakpoint]) -> list[Breakpoint]:
    if any(point.line is not None and point.line < 1 for point in breakpoints):
        raise OmdError("Lines are counted from 1.")
    return [attrs.evolve(p, file=str(in_workspace(session, p.file, "file"))) for p in breakpoints]


def in_workspace(session: Session, name: str, kind: Literal["file", "folder"]) -> Path:
    if "\0" in name or not inside(session.cwd / name, session.workspace.folder):
        raise OmdError(f"{name} is outside the workspace.")
    path = Path(os.path.realpath(session.cwd / name))
    if not (os.path.isfile(path) if kind == "file" else os.path.isdir(path)):
        raise OmdError(f"{name} is not a {kind}.")
    return path


def program_digest(arguments: dict[str, Any]) -> str:
    program = arguments.get("program", "")
    return file_digest(Path(program)) if os.path.isfile(program) else ""


def _attach_address(
    session: Session, dialect: Dialect, arguments: dict[str, Any]
) -> Address | None:
    mode = session.permission_mode
    if mode == "read-only":
        raise OmdError("Attaching is refused in read-only mode: that program may be able to write.")
    if dialect != "debugpy" or "connect" not in arguments:
        if dialect == "debugpy" and "processId" not in arguments:
            raise OmdError('prepare_attach needs config {"connect": {"port": N}} or a processId.')
        if mode != "danger-full-access" and (dialect != "standard" or "pid" in arguments):
            raise OmdError(
                "The sandbox cannot reach other processes, so attaching to one needs full access. "
                "Use prepare_launch, or connect to a port that debugpy listens on."
            )
        return None
    address = structure(arguments["connect"], Address, "config.connect")
    host = "127.0.0.1" if address.host == "localhost" else address.host
    try:
        local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = False
    if not local or not 0 < address.port < 65536:
        raise OmdError("config.connect must name a port on this machine's loopback address.")
    return Address(address.port, host)
