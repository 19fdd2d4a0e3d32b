"""The program inside the sandbox: loads one plugin and answers calls.

It enforces nothing, and the parent trusts nothing it says. It only notices what the sandbox is
going to refuse, so that an error can name the missing declaration.
"""

import json
import os
import sys
from _thread import allocate_lock
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType, SimpleNamespace
from typing import Any

FILE = "plugin.py"
_READS = {"os.listdir", "os.scandir"}
_WRITES = {"os.mkdir", "os.remove", "os.rmdir", "os.rename", "os.chmod", "os.truncate", "os.utime"}
_STARTS = {"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn"}
_SOCKETS = {"socket.__new__", "socket.getaddrinfo", "socket.gethostbyname"}
_NOTICED = frozenset({"open", *_READS, *_WRITES, *_STARTS, *_SOCKETS})
_OPEN_TO_ALL = ("/dev/null", "/dev/urandom", "/etc/localtime", "/usr/share/zoneinfo", "/usr/lib")


class Channel:
    """Takes over standard input and output, so that a ``print`` cannot corrupt them."""

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = allocate_lock()

    def receive(self) -> Any:
        if not (header := self._in.readline() + self._in.readline()):
            os._exit(0)
        return json.loads(self._in.read(int(header.partition(b":")[2])))

    def send(self, message: object) -> None:
        body = json.dumps(message, allow_nan=False).encode()
        self._out.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._out.flush()

    def get(self, url: str, *, check_host: object = None) -> object:
        """The ``fetch`` service, which the parent performs."""
        from binascii import a2b_base64

        from omd_contracts.fetch import Fetched
        from omd_core import OmdError

        with self._lock:
            self.send({"fetch": str(url)})
            reply = self.receive()
        if "refused" in reply:
            raise OmdError(reply["refused"])
        return Fetched(**{**reply, "body": a2b_base64(reply["body"])})


class Libraries:
    """Finds the plugin API, since the rest of the installation cannot be read."""

    def __init__(self, origins: dict[str, str]) -> None:
        self._origins = origins

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if (origin := self._origins.get(name)) is None:
            return None
        spec = ModuleSpec(name, SourceFileLoader(name, origin), origin=origin)
        spec.has_location = True
        if origin.endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(origin)]
        return spec


class Oversteps:
    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup
        self.seen: dict[tuple[str, str], None] = {}

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _NOTICED or len(self.seen) > 8:
            return
        if event in _STARTS:
            if not self._setup["subprocesses"]:
                self.seen["subprocesses", ""] = None
        elif event in _SOCKETS:
            # The connected pair that an event loop needs is allowed.
            if sys._getframe(2).f_code.co_name != "socketpair":
                self.seen["hosts", ""] = None
        elif event == "open":
            self.path("write" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read", arguments[0])
        elif event != "os.mkdir" or not os.path.isdir(arguments[0]):
            for path in arguments[: 2 if event == "os.rename" else 1]:
                self.path("read" if event in _READS else "write", path)

    def path(self, kind: str, path: object) -> None:
        if isinstance(path, str | bytes | os.PathLike):
            real = os.path.realpath(os.fsdecode(path))
            granted = [*self._setup[kind], *_OPEN_TO_ALL]
            if not any(f"{real}/".startswith(f"{top.rstrip('/')}/") for top in granted):
                self.seen[kind, real] = None

    def explain(self, error: BaseException) -> None:
        """Note the file or variable behind an error, since look-ups raise no audit event."""
        if isinstance(error, OSError) and not self.seen:
            self.path("read", error.filename)
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if isinstance(error, KeyError) and trace and trace.tb_frame.f_globals is vars(os):
            self.seen["env", str(error.args[0])] = None


def describe_failure(error: BaseException) -> str:
    from omd_core import OmdError

    line, trace = "", error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == FILE:
            line = f" (line {trace.tb_lineno} of the plugin)"
        trace = trace.tb_next
    if isinstance(error, MemoryError):
        return f"It ran out of the memory it is allowed{line}."
    return str(error) if isinstance(error, OmdError) else f"{type(error).__name__}: {error}{line}"


class Guest:
    def __init__(self, channel: Channel, setup: dict[str, Any]) -> None:
        self._channel, self._setup = channel, setup
        self._app = SimpleNamespace(environ=os.environ, service=self._service)
        self._tools: dict[str, Any] = {}

    def _service(self, key: Any) -> Channel:
        if key.name != "fetch":
            raise LookupError(f"a forged plugin can use the fetch service, and not {key.name}")
        return self._channel

    def load(self) -> None:
        module = sys.modules["plugin"] = ModuleType("plugin")
        exec(compile(self._setup["source"], FILE, "exec"), vars(module))
        hook = module.omd_tools
        tools = hook(self._app) if hook.__code__.co_argcount else hook()
        self._tools = {tool.name: tool for tool in tools}

    def describe(self) -> list[dict[str, Any]]:
        return [{**tool.definition(), "summary": tool.summary} for tool in self._tools.values()]

    def call(self, tool: str, arguments: object, cwd: str) -> dict[str, Any]:
        from pathlib import Path

        from omd_core import Call, ToolResult, unstructure

        workspace = SimpleNamespace(**{k: Path(v) for k, v in self._setup["workspace"].items()})
        session: Any = SimpleNamespace(app=self._app, cwd=Path(cwd), workspace=workspace)
        result = self._tools[tool].invoke(arguments, Call(session))
        # The text is usually just the data written out, and then need not be sent.
        if result.data is not None and ToolResult.of(result.data).text == result.text:
            return {**unstructure(result), "text": None}
        return dict(unstructure(result))


def main() -> None:
    channel = Channel()
    setup = channel.receive()
    os.environ.clear()
    os.environ.update(setup["environ"])
    sys.meta_path.insert(0, Libraries(setup["libraries"]))
    oversteps, guest = Oversteps(setup), Guest(channel, setup)
    import omd_core

    omd_core.Tool, omd_core.hookimpl  # noqa: B018 - loaded before every open is audited
    sys.addaudithook(oversteps.audit)
    request: dict[str, Any] = {"do": "load"}
    while True:
        oversteps.seen.clear()
        try:
            value = getattr(guest, request.pop("do"))(**request)
            channel.send({"value": value, "oversteps": list(oversteps.seen)})
        except omd_core.WrongArguments as error:
            channel.send({"wrong_arguments": str(error), "oversteps": []})
        except (Exception, SystemExit) as error:
            oversteps.explain(error)
            channel.send({"error": describe_failure(error), "oversteps": list(oversteps.seen)})
        request = channel.receive()


if __name__ == "__main__":
    main()
