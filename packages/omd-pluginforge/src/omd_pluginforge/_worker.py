"""One confined process that runs one forged plugin. After a crash or hang it starts again."""

import mimetypes
import os
import sys
import time
from base64 import b64encode
from functools import cache, partial
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from subprocess import PIPE
from threading import Event, Lock
from typing import Any
from urllib.parse import urlsplit

import attrs

from omd_contracts.fetch import FETCH
from omd_core import (
    App,
    Image,
    OmdError,
    Session,
    ToolResult,
    Workspace,
    WrongArguments,
    redact,
    redact_data,
    unstructure,
)
from omd_sandbox import Unconfined, frozen_globs, hidden_globs, spawn
from omd_sandbox.replies import Message

from ._effects import can_confine, check_host, identities, policy_for, secret_names
from ._forged import PARTLY_REFUSED, Forged
from ._pipe import NOT_A_RESULT, Broken, Pipe
from ._settings import settings_of

_GUEST = Path(__file__).with_name("_guest.py")
_API = (
    "omd_core",
    "omd_contracts",
    "attrs",
    "attr",
    "cattrs",
    "pluggy",
    "typing_extensions",
    "packaging",
    "yaml",
)
_START_SECONDS = 30
# JSON escapes a character as up to six bytes, and a result travels as both text and data.
_WIRE_FACTOR = 14
_MISSING = {
    "read": "It may not read {}: intended_effects.read does not cover it.",
    "write": "It may not write {}: intended_effects.write does not cover it.",
    "env": "{} is not set for it: it must be in intended_effects.env, and set for oh-my-dsh.",
    "subprocesses": "It may not start programs: intended_effects.subprocesses is not true.",
    "hosts": "It has no sockets: list the host in intended_effects.hosts and use FETCH.",
}


@cache
def _libraries() -> dict[str, str]:
    found = {name: find_spec(name) for name in _API}
    return {
        name: os.path.realpath(spec.origin) for name, spec in found.items() if spec and spec.origin
    }


@cache
def _runtime() -> list[Path]:
    """What it must read to start: Python and the plugin API, and nothing else installed."""
    origins = map(Path, _libraries().values())
    packages = [path.parent if path.stem == "__init__" else path for path in origins]
    compiled = [Path(cache_from_source(path)) for path in packages if path.suffix == ".py"]
    python = [Path(sys.base_prefix, name).resolve() for name in ("lib", "lib64")]
    # Under Landlock, mimetypes sees these tables and fails if it cannot open them.
    return [_GUEST, *packages, *compiled, *python, *map(Path, mimetypes.knownfiles)]


class Worker:
    """A plugin's process, started on first use. It is unconfined only if the review said so."""

    def __init__(self, app: App, workspace: Workspace, plugin: Forged) -> None:
        self._app, self._workspace, self._plugin = app, workspace, plugin
        self._confined = can_confine(app)
        self._hidden, self._frozen = list[str](), list[str]()
        self._limits = settings_of(app)
        self._secrets = [app.environ.get(name, "") for name in secret_names(plugin.effects)]
        self._pipe: Pipe | None = None
        self._started_for: object = None
        self._read_only = False
        self._lock = Lock()
        self._closed = False

    def narrow_to(self, session: Session) -> None:
        """Keep from the plugin what the calling session may not touch, whatever it declares."""
        effects = self._plugin.effects
        self._hidden = hidden_globs(session) if effects.read or effects.write else []
        self._frozen = frozen_globs(session) if effects.write else []

    def describe(self, *, read_only: bool) -> Any:
        """Each tool's name, summary, description and parameters."""
        return self._request({"do": "describe"}, read_only, Event())[0]

    def call(
        self, tool: str, arguments: object, cwd: Path, *, read_only: bool, cancelled: Event
    ) -> ToolResult:
        request = {"do": "call", "tool": tool, "arguments": arguments, "cwd": str(cwd)}
        value, refused = self._request(request, read_only, cancelled)
        try:
            data = value["data"]
            text = ToolResult.of(data).text if value["text"] is None else str(value["text"])
            images = tuple(Image(str(i["media_type"]), str(i["base64"])) for i in value["images"])
        except (KeyError, TypeError, RecursionError):
            raise OmdError(f"{tool} sent something that is not a result.") from None
        size = len(text.encode(errors="replace")) + sum(len(image.base64) for image in images)
        if size > self._limits.output_kb << 10:
            raise OmdError(
                f"The result of {tool} is larger than the limit (pluginforge.output_kb)."
            )
        if any(secret and secret in text for secret in self._secrets):
            text, data = redact(text, self._secrets), redact_data(data, self._secrets)
        # It may have swallowed the refusal, and then its answer may be wrong.
        text += f"{PARTLY_REFUSED} {refused}" if refused else ""
        return ToolResult(text, data, images, bool(value.get("is_error")))

    def close(self) -> None:
        self._closed = True
        if pipe := self._pipe:
            pipe.process.kill()
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        pipe, self._pipe = self._pipe, None
        if pipe is not None:
            pipe.process.stop(grace=0)

    def _request(self, request: Message, read_only: bool, cancelled: Event) -> tuple[Any, str]:
        with self._lock:
            try:
                self._ensure_started(read_only, cancelled)
                return self._converse(request, self._limits.seconds, cancelled)
            except WrongArguments as error:
                raise WrongArguments(redact(str(error), self._secrets)) from None
            except OmdError as error:
                if isinstance(error, Broken):
                    self._stop()
                message = f"The forged plugin {self._plugin.name} failed. {error}"
                raise OmdError(redact(message, self._secrets)) from None

    def _ensure_started(self, read_only: bool, cancelled: Event) -> None:
        app, folder, effects = self._app, self._workspace.folder, self._plugin.effects
        self._read_only = read_only and bool(effects.write)
        if self._closed:
            raise OmdError("It was unloaded.")
        closed = self._hidden, self._frozen
        wanted = (self._read_only, closed, identities(app, folder, effects))
        if self._pipe and self._pipe.process.poll() is None and self._started_for == wanted:
            return
        self._stop()
        try:
            policy = policy_for(app, folder, effects, read_only=read_only)
            read = [*(policy.read or ()), *_runtime()]
            memory = self._limits.memory_mb << 20
            policy = attrs.evolve(policy, read=read, memory=memory)
            policy = attrs.evolve(policy, hide_globs=self._hidden, freeze_globs=self._frozen)
            self._started_for = (self._read_only, closed, identities(app, folder, effects))
            argv = [os.path.realpath(sys.executable), "-ISB", "-Xutf8", str(_GUEST)]
            streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "pipesize": 1 << 18}
            chosen = policy if self._confined else Unconfined.APPROVED
            process = spawn(argv, chosen, env={}, cwd=folder, **streams)
        except OSError as error:
            raise OmdError(f"It could not start: {error}") from None
        self._pipe = Pipe(process, (self._limits.output_kb << 10) * _WIRE_FACTOR)
        setup = {
            "source": self._plugin.source,
            "libraries": _libraries(),
            "workspace": self._workspace,
            "environ": {name: app.environ[name] for name in effects.env if name in app.environ},
            "read": read if self._confined else ["/"],
            "write": policy.write if self._confined else ["/"],
            "subprocesses": effects.subprocesses or not self._confined,
        }
        try:
            self._converse(unstructure(setup), _START_SECONDS, cancelled)
        except OmdError as error:
            raise Broken(str(error)) from None

    def _converse(self, message: Message, seconds: float, cancelled: Event) -> tuple[Any, str]:
        """The value of a request, and sentences on what the sandbox refused meanwhile."""
        assert self._pipe is not None
        deadline = time.monotonic() + seconds
        try:
            while "fetch" in (reply := self._pipe.exchange(message, deadline, cancelled)):
                message = self._fetch(str(reply["fetch"]))
            refused = " ".join(self._missing(*overstep) for overstep in reply["oversteps"][-3:])
            if "wrong_arguments" in reply:
                raise WrongArguments(str(reply["wrong_arguments"])[:2000])
            if "error" in reply:
                raise OmdError(f"{refused} {str(reply['error'])[:2000]}".strip())
            return reply["value"], refused
        except TimeoutError:
            raise Broken(f"It was stopped after {seconds:g} seconds.") from None
        except (KeyError, TypeError):
            raise Broken(NOT_A_RESULT) from None

    def _missing(self, kind: str, what: str) -> str:
        if kind == "write" and self._read_only:
            return f"It may not write {what[:300]}: the session is read-only."
        return _MISSING[kind].format(what[:300])

    def _fetch(self, url: str) -> Message:
        check = partial(check_host, self._plugin.effects)
        try:
            check(urlsplit(url).hostname or url[:100])
            page = self._app.service(FETCH).get(url, check_host=check)
        except (OmdError, ValueError) as error:
            return {"refused": str(error)}
        body = b64encode(page.body).decode()
        return attrs.asdict(page, recurse=False) | {"headers": dict(page.headers), "body": body}
