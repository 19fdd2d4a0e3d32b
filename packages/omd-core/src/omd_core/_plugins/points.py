"""OMD's entry points, as plain data that a host can keep between runs."""

import re
import sys
from operator import call
from typing import Any, NamedTuple

from .._base.lazy import lazy


class EntryPoint(NamedTuple):
    """``problem`` says why its package does not fit the installed core."""

    name: str
    group: str
    value: str
    distribution: str
    version: str
    problem: str

    def load(self) -> Any:
        return lazy(self.value)()


_found: dict[tuple[str, ...], list[EntryPoint]] = {}


def installed_points(group: str = "omd.plugins", via: Any = call) -> list[EntryPoint]:
    """The entry points of a group, by name. Once for each process, ``via(read)`` gives them all."""
    if (path := tuple(sys.path)) not in _found:
        _found[path] = [EntryPoint(*fields) for fields in via(_read)]
    return [point for point in _found[path] if point.group == group]


def _read() -> list[tuple[str, ...]]:
    from importlib.metadata import entry_points, version

    everything, core, points = entry_points(), version("omd-core"), []
    for group in (group for group in everything.groups if group.startswith("omd.")):
        for point in everything.select(group=group):
            about, value = point.dist.metadata, re.sub(r"\s|\[.*", "", point.value)  # type: ignore[union-attr]
            misfit = _misfit(about.get_all("Requires-Dist") or [], core)
            points.append((point.name, group, value, about["Name"], about["Version"], misfit))
    return sorted(points, key=lambda fields: fields[0])


def _misfit(requirements: list[str], core: str) -> str:
    from packaging.requirements import Requirement

    for line in (line for line in requirements if re.match(r"(?i)omd[-_.]+core(?![\w.-])", line)):
        try:
            if not (needed := Requirement(line).specifier).contains(core, prereleases=True):
                return f"needs omd-core{needed}, and {core} is installed"
        except ValueError as error:
            return str(error)
    return ""
