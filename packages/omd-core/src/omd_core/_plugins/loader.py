"""Finds plugins through entry points. One that is broken is named and skipped."""

import re
import sys
from collections.abc import Mapping
from typing import Literal

import attrs
import pluggy

from .. import hooks
from .._base.errors import OmdError, explain
from .._base.redact import redact
from .calls import Report, isolate
from .points import EntryPoint, installed_points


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
        names = (name, self.name, self.distribution)
        given, *own = (re.sub(r"[-_.]+", "-", each.lower()) for each in names)
        return given in own


def can_switch_off(point: EntryPoint) -> bool:
    """False for a package whose commands repair a setup that does not load."""
    return point.distribution not in {each.distribution for each in installed_points("omd.repair")}


def load_plugins(
    enabled: Mapping[str, bool], extra: Mapping[str, object], report: Report
) -> tuple[pluggy.PluginManager, list[PluginInfo]]:
    """Declare every installed package's hooks, then register each enabled plugin."""
    manager = pluggy.PluginManager("omd")
    manager.add_hookspecs(hooks)
    for point in installed_points("omd.hookspecs"):
        try:
            manager.add_hookspecs(point.load())
        except (Exception, SystemExit) as error:
            report(f"the hooks of {point.name}", error)
    points = installed_points()
    plugins = [PluginInfo(name, name, "", "loaded") for name in extra]
    # pluggy calls the plugin that was registered last first.
    for name, plugin in reversed(list(extra.items())):
        _register(manager, name, plugin, report)
    for position, point in reversed(list(enumerate(points))):
        guards = any(p.distribution == point.distribution for p in installed_points("omd.guards"))
        info = PluginInfo(point.name, point.distribution, point.version, "loaded", guards)
        switches = [on for name, on in enabled.items() if info.is_named(name)]
        if switches[-1:] == [False] and can_switch_off(point):
            plugins.insert(0, attrs.evolve(info, status="disabled"))
            continue
        try:
            if twin := next((p for p in points[:position] if p.name == point.name), None):
                raise OmdError(f"{twin.distribution} already has a plugin of this name")
            if point.problem:
                raise OmdError(point.problem)
            _register(manager, point.name, point.load(), report)
            info = attrs.evolve(info, file=sys.modules[point.value.split(":")[0]].__file__ or "")
        except (Exception, SystemExit) as error:
            info = attrs.evolve(info, status="broken", problem=redact(explain(error)))
        plugins.insert(0, info)
    return manager, plugins


def _register(manager: pluggy.PluginManager, name: str, plugin: object, report: Report) -> None:
    try:
        manager.register(plugin, name)
        for hook in manager.get_hookcallers(plugin) or ():
            for impl in (impl for impl in hook.get_hookimpls() if impl.plugin is plugin):
                if hook.spec is not None:
                    isolate(impl, hook.spec.function, report)
                elif not impl.optionalhook:
                    raise OmdError(f"implements {hook.name}, which is not a hook")
    except (pluggy.PluginValidationError, OmdError) as error:
        manager.unregister(name=name)
        raise OmdError(" ".join(str(error).split())) from None
