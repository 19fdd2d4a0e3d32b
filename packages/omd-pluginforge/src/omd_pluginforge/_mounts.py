"""The forged plugins that one session can call."""

import threading
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from omd_contracts.evidence import AssetUsed
from omd_core import Call, OmdError, Session, Tool, ToolResult, WrongArguments

from ._authority import has_mounted, keys_of
from ._forged import Forged
from ._shelf import Slot, approved_plugins


class Mount:
    """One revision's tools. Its worker starts with the first call."""

    def __init__(self, slot: Slot, plugin: Forged, revision: Mapping[str, Any]) -> None:
        from ._worker import Worker

        self._slot, self._plugin, self._gap = slot, plugin, revision["gap"]
        self._key = slot.key(plugin.digest)
        self.worker = Worker(slot.app, slot.workspace, plugin)
        self.tools = [self._tool(definition) for definition in revision["tools"]]

    def _tool(self, definition: Mapping[str, Any]) -> Tool:
        run = partial(self._run, definition["name"])
        return Tool(
            definition["name"],
            definition["summary"],
            lambda: run,
            offered=True,
            schema=definition["parameters"],
            description=definition["description"],
        )

    def _run(self, tool: str, arguments: object, call: Call) -> ToolResult:
        session, slot = call.session, self._slot
        if self._key not in keys_of(session):
            session.root.shared(Mounts).sync()
            raise OmdError(f"The forged plugin {slot.name} was unloaded.")
        read_only = session.permission_mode == "read-only"
        self.worker.narrow_to(session)
        started = time.monotonic()
        try:
            result = self.worker.call(
                tool, arguments, session.cwd, read_only=read_only, cancelled=call.cancelled
            )
        except WrongArguments:
            raise  # The caller's mistake: the plugin never ran.
        except OmdError:
            if not call.cancelled.is_set():
                self._record_use(session, tool, started, failed=True)
            raise
        self._record_use(session, tool, started, failed=result.is_error)
        return result

    def _record_use(self, session: Session, tool: str, started: float, *, failed: bool) -> None:
        use = AssetUsed(
            asset=self._slot.asset(self._plugin.digest),
            session=session.root.id,
            outcome="failed" if failed else "ok",
            tool=tool,
            gap=self._gap,
            seconds=round(time.monotonic() - started, 6),
        )
        session.app.events.record(use)


class Mounts:
    """Keeps a session's tools equal to what the disk and the ledger allow."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._lock = threading.RLock()
        self.by_key: dict[str, Mount] = {}
        session.shared(has_mounted).append(True)
        session.on_close(lambda: self._keep_only({}))

    def sync(self) -> None:
        session = self._session
        with self._lock:
            keys = keys_of(session)
            by_name: dict[str, tuple[Slot, Forged]] = {}
            # Of two with one name the project's comes first, and takes the place of the user's.
            for slot, plugin in approved_plugins(session.app, session.workspace):
                if slot.key(plugin.digest) in keys:
                    by_name.setdefault(slot.name, (slot, plugin))
            wanted = {slot.key(plugin.digest): (slot, plugin) for slot, plugin in by_name.values()}
            self._keep_only(wanted)
            for key, (slot, plugin) in wanted.items():
                if key not in self.by_key and (revision := slot.history.get(plugin.digest)):
                    self._mount(key, slot, Mount(slot, plugin, revision))

    def _mount(self, key: str, slot: Slot, mount: Mount) -> None:
        taken = {tool.name for tool in self._session.tools.all()}
        if clash := [tool.name for tool in mount.tools if tool.name in taken]:
            self._session.app.report(slot.ref, OmdError(f"Another tool is named {clash[0]}."))
        else:
            self.by_key[key] = mount
            self._session.tools.add(*mount.tools)

    def _keep_only(self, wanted: Mapping[str, object]) -> None:
        for key in [key for key in self.by_key if key not in wanted]:
            mount = self.by_key.pop(key)
            self._session.tools.remove(*(tool.name for tool in mount.tools))
            mount.worker.close()


def find_tool(session: Session, name: str) -> Iterator[Tool]:
    session.root.shared(Mounts).sync()
    yield from (tool for tool in session.tools.all() if tool.name == name)
