"""One process's view of a home: its plugins, settings, ledger and services."""

from __future__ import annotations

import os
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar, cast

from ._approval.decider import Decider
from ._approval.decisions import Decisions
from ._approval.proposals import Proposals
from ._approval.trust import Trust
from ._base.errors import MissingService, OmdError, explain
from ._base.home import Home
from ._base.redact import redact
from ._base.scope import Scope
from ._base.text import visible
from ._plugins.calls import by_name
from ._plugins.loader import load_plugins
from ._plugins.points import installed_points
from ._plugins.records import ServiceKey
from ._sessions.host import Host
from ._sessions.observers import Observers
from ._sessions.session import Session
from ._storage.events import Events
from ._storage.ledger import Ledger
from .hooks import omd_services, omd_start
from .settings import CoreSettings, Layer, Settings

MAX_LOG_BYTES = 4 << 20


class _Named(Protocol):
    @property
    def name(self) -> str: ...


P = ParamSpec("P")
T = TypeVar("T")
N = TypeVar("N", bound=_Named)


class App(Scope):
    """``environ`` is the launching environment: no workspace ``.env`` ever reaches it.

    ``plugins`` adds plugin objects by name beside the installed ones, as tests do.
    ``layers`` stand in for the chosen bundle's settings, to check another bundle.
    """

    def __init__(
        self,
        environ: Mapping[str, str] | None = None,
        plugins: Mapping[str, object] | None = None,
        layers: list[Layer] | None = None,
    ) -> None:
        super().__init__()
        self.environ: Mapping[str, str] = dict(os.environ if environ is None else environ)
        self.home = Home.from_environment(self.environ)
        self.settings = Settings(self.home)
        self.settings.add_below(self._shared_layers() if layers is None else layers)
        self.ledger = Ledger(self.home)
        self.observers = Observers(self)
        self.sessions: dict[str, Session] = {}
        self.problems: dict[str, str] = {}
        enabled = self.settings.get("plugins", dict[str, bool])
        self._manager, self.plugins = load_plugins(enabled, plugins or {}, self.report)
        self._named: dict[object, dict[str, Any]] = {}

    def _shared_layers(self) -> list[Layer]:
        """The chosen bundle's settings. They are read first, since they say which plugins load."""
        if (name := self.settings.get("core", CoreSettings).bundle) == CoreSettings().bundle:
            return []
        for point in installed_points("omd.layers"):
            return list(point.load()(name))
        raise OmdError(f"The bundle {name} is chosen, and nothing reads it. Install omd-bundles.")

    @cached_property
    def events(self) -> Events:
        return Events(self.ledger, self.report)

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions(self)

    @cached_property
    def proposals(self) -> Proposals:
        return Proposals(self)

    @cached_property
    def trust(self) -> Trust:
        return Trust(self)

    def start(self) -> list[str]:
        """Recover from earlier processes, and return lines for the host to show the user."""
        lines = [
            f"The plugin {plugin.name} ({plugin.distribution}) was skipped: {plugin.problem}"
            for plugin in self.plugins
            if plugin.status == "broken"
        ]
        return lines + self.collect(omd_start) + self.shared(Decider).recover()

    def open_session(
        self, host: Host, folder: Path, *, id: str = "", parent: Session | None = None
    ) -> Session:
        """Start a session, or resume the one that had this ``id``."""
        session = Session(self, host, id or f"{host.name}-{os.urandom(8).hex()}", folder, parent)
        self.sessions[session.id] = session
        session.start()
        return session

    def collect(
        self, hook: Callable[Concatenate[App, P], Iterable[T]], /, *_: P.args, **given: P.kwargs
    ) -> list[T]:
        """What every plugin yields from ``hook``, a hookspec. Pass its arguments by name."""
        groups = getattr(self._manager.hook, hook.__name__)(app=self, **given)
        return [record for group in groups for record in group]

    def named(self, hook: Callable[[App], Iterable[N]]) -> Mapping[str, N]:
        """The records of a once-per-process hook by name. The first to claim a name keeps it."""
        if hook not in self._named:
            groups = getattr(self._manager.hook, hook.__name__)(app=self)
            self._named[hook] = by_name(groups, hook, self.report)
        return self._named[hook]

    def hookspecs(self) -> list[Callable[..., Any]]:
        """The hooks that the installed packages declare."""
        return [hook.spec.function for hook in vars(self._manager.hook).values() if hook.spec]

    def service(self, key: ServiceKey[T]) -> T:
        """The named service. ``MissingService`` names the package to add."""
        record = self.named(omd_services).get(key.name)
        if record is None:
            raise MissingService(f"This needs the {key.name} service. Install {key.package}.")
        return cast("T", self.shared(record.load()))

    def report(self, where: str, error: BaseException) -> None:
        """Note an isolated failure for ``omd doctor`` and in ``omd.log``, without secrets."""
        message = redact(explain(error))
        if self.problems.get(where) == message:
            return
        self.problems[where] = message
        detail = (
            message if isinstance(error, OmdError) else "".join(traceback.format_exception(error))
        )
        with suppress(OSError):
            self.home.create()
            log = self.home.log
            if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
                log.replace(log.with_suffix(".log.1"))
            with open(log, "a", encoding="utf-8") as file:
                file.write(visible(redact(f"{time.strftime('%F %T')} {where}: {detail}")) + "\n")

    def close(self) -> None:
        for session in reversed(list(self.sessions.values())):
            session.close()
        self.observers.close()
        self._clean_up(self.report)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
