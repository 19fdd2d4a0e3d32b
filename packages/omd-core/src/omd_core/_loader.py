"""Finds plugins through entry points. One that is broken is named and skipped."""

import sys
from collections.abc import Mapping
from importlib.metadata import Distribution, EntryPoint, entry_points, version
from typing import Literal

import attrs
import pluggy
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ._errors import OmdError, explain
from ._hookspecs import HookSpecs
from ._redact import redact

CORE = "core"


@attrs.frozen
class PluginInfo:
    """``guards`` says that it is declared in the entry-point group ``omd.guards``."""

    name: str
    distribution: str
    version: str
    status: Literal["loaded", "disabled", "broken"]
    guards: bool = False
    problem: str = ""
    file: str = ""

    def is_named(self, name: str) -> bool:
        """People write a plugin's own name or its distribution's, in any case."""
        return canonicalize_name(name) in map(canonicalize_name, (self.name, self.distribution))


def installed_plugins() -> list[EntryPoint]:
    """The core first, then by name. Nothing is imported."""
    return sorted(entry_points(group="omd.plugins"), key=lambda p: (p.name != CORE, p.name))


def load_plugins(
    enabled: Mapping[str, bool], extra: Mapping[str, object]
) -> tuple[pluggy.PluginManager, list[PluginInfo]]:
    manager = pluggy.PluginManager("omd")
    manager.add_hookspecs(HookSpecs)
    core_version = version("omd-core")
    plugins: list[PluginInfo] = []
    for point in installed_plugins():
        assert point.dist is not None
        metadata = point.dist.metadata
        guards = bool(point.dist.entry_points.select(group="omd.guards"))
        info = PluginInfo(point.name, metadata["Name"], metadata["Version"], "loaded", guards)
        switches = [on for name, on in enabled.items() if info.is_named(name)]
        if point.name != CORE and switches[-1:] == [False]:
            plugins.append(attrs.evolve(info, status="disabled"))
            continue
        try:
            if twin := next((other for other in plugins if other.name == point.name), None):
                raise OmdError(f"{twin.distribution} already has a plugin of this name")
            _require_core(point.dist, core_version)
            _register(manager, point.name, point.load())
            info = attrs.evolve(info, file=sys.modules[point.module].__file__ or "")
        except (Exception, SystemExit) as error:
            info = attrs.evolve(info, status="broken", problem=redact(explain(error)))
        plugins.append(info)
    for name, plugin in extra.items():
        _register(manager, name, plugin)
        plugins.append(PluginInfo(name, name, "", "loaded"))
    return manager, plugins


def _require_core(distribution: Distribution, core_version: str) -> None:
    for line in distribution.requires or ():
        if not canonicalize_name(line).startswith("omd-core"):
            continue
        needed = Requirement(line)
        fits = needed.specifier.contains(core_version, prereleases=True)
        if canonicalize_name(needed.name) == "omd-core" and not fits:
            raise OmdError(f"needs omd-core{needed.specifier}, and {core_version} is installed")


def _register(manager: pluggy.PluginManager, name: str, plugin: object) -> None:
    for attribute in dir(plugin):
        if manager.parse_hookimpl_opts(plugin, attribute) and not hasattr(HookSpecs, attribute):
            raise OmdError(f"implements {attribute}, which is not a hook")
    try:
        manager.register(plugin, name)
    except pluggy.PluginValidationError as error:
        manager.unregister(name=name)
        raise OmdError(" ".join(str(error).split())) from None
