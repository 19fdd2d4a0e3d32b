"""Finds bundles through entry points and resolves what one extends."""

from collections.abc import Iterator, Mapping
from importlib import metadata, util
from itertools import combinations
from pathlib import Path
from typing import Any

import attrs
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from omd_console.origins import leaves
from omd_core import App, EntryPoint, OmdError, can_switch_off, installed_points
from omd_core.settings import Layer, merge

from ._file import FILE, BundleFile, read_bundle


@attrs.frozen
class Bundle:
    name: str
    path: Path
    content: BundleFile
    ancestors: frozenset[str]

    def claims(self) -> dict[tuple[str, ...], Any]:
        """Every plugin choice, setting and harness field that it sets, keyed by path."""
        content = self.content
        plugins = {
            canonicalize_name(n): wanted is not False for n, wanted in content.plugins.items()
        }
        rows = {row["id"]: row for row in content.harness if "id" in row and "insert" not in row}
        fields = {("harness", id, key): value for id in rows for key, value in rows[id].items()}
        return dict(leaves({"plugins": plugins, "settings": content.settings})) | fields


def installed_bundles() -> dict[str, list[EntryPoint]]:
    found: dict[str, list[EntryPoint]] = {}
    for point in installed_points("omd.bundles"):
        found.setdefault(point.name, []).append(point)
    return found


def locate(name: str) -> Path:
    """The file of an installed bundle. None of its code is imported."""
    installed = installed_bundles()
    if name not in installed:
        raise OmdError(f"No bundle {name!r} is installed. Installed: {', '.join(installed)}.")
    if len(installed[name]) > 1:
        owners = " and ".join(point.distribution for point in installed[name])
        raise OmdError(f"{owners} both provide the bundle {name!r}.")
    package, *folders = installed[name][0].value.partition(":")[0].split(".")
    spec = util.find_spec(package)
    for root in (spec and spec.submodule_search_locations) or ():
        if (path := Path(root, *folders, FILE)).is_file():
            return path
    raise OmdError(f"The bundle {name!r} has no {FILE} in its package {package}.")


def resolve(name: str, path: Path | None = None) -> list[Bundle]:
    """The bundle after all that it extends, each once, checked against what is installed."""
    ordered: dict[str, Bundle] = {}

    def visit(name: str, path: Path | None, trail: tuple[str, ...]) -> Bundle:
        if name in trail:
            raise OmdError(f"Bundles extend each other in a circle: {' > '.join((*trail, name))}.")
        if name not in ordered:
            path = path or locate(name)
            content = read_bundle(path)
            parents = [visit(parent, None, (*trail, name)) for parent in content.extends]
            ancestors = frozenset(n for parent in parents for n in (parent.name, *parent.ancestors))
            ordered[name] = Bundle(name, path, content, ancestors)
        return ordered[name]

    visit(name, path, ())
    bundles = list(ordered.values())
    if problems := [*_conflicts(bundles), *_unmet_ranges(bundles)]:
        raise OmdError(" ".join(problems))
    return bundles


def _conflicts(bundles: list[Bundle]) -> Iterator[str]:
    """Describe each value on which two unrelated bundles differ, unless a third overrides it."""
    claims = {bundle.name: bundle.claims() for bundle in bundles}
    for first, second in combinations(bundles, 2):
        if first.name in second.ancestors:
            continue
        above = [claims[b.name] for b in bundles if {first.name, second.name} <= b.ancestors]
        for key, value in claims[first.name].items():
            if claims[second.name].get(key, value) != value and not any(key in c for c in above):
                yield (
                    f"The bundles {first.name} ({first.path}) and {second.name} ({second.path}) "
                    f"disagree on {'.'.join(key)}. Set it in the bundle that extends both."
                )


def _unmet_ranges(bundles: list[Bundle]) -> Iterator[str]:
    for bundle in bundles:
        for name, wanted in bundle.content.plugins.items():
            if wanted is False:
                continue
            versions = "" if wanted in (True, "*") else str(wanted)
            needs = f"The bundle {bundle.name} needs {name}{versions}"
            try:
                found = metadata.version(name)
                if not SpecifierSet(versions).contains(found, prereleases=True):
                    yield f"{needs}, and {name} {found} is installed."
            except InvalidSpecifier:
                yield f"{bundle.path}: plugins.{name}: {versions!r} is not a range such as '>=0.1'."
            except metadata.PackageNotFoundError:
                yield f"{needs}, which is not installed."


@attrs.frozen
class BundleLayer(Layer):
    bundle: Bundle = attrs.field(kw_only=True)


def chosen_layers(name: str) -> list[BundleLayer]:
    """The named bundle's settings. The core asks for them before it loads any plugin."""
    try:
        return layers(resolve(name))
    except OmdError as error:
        raise OmdError(f"{error} To go on without it: omd bundle use default") from None


def bundles_of(app: App) -> list[Bundle]:
    """The bundles in force, weakest first."""
    return [layer.bundle for layer in app.settings.layers if isinstance(layer, BundleLayer)]


def skill_files(app: App) -> list[Path]:
    """The bundles' ``SKILL.md`` files, the strongest bundle's first."""
    folders = [Path(name) for bundle in bundles_of(app)[::-1] for name in bundle.content.skills]
    return [file for folder in folders for file in sorted(folder.glob("*/SKILL.md"))]


def layers(bundles: list[Bundle]) -> list[BundleLayer]:
    """Their settings, with each one's choice of plugins as the ``plugins`` section."""
    listed: set[str] = set()
    found = []
    points = [point for point in installed_points() if can_switch_off(point)]
    for bundle in bundles:
        content = bundle.content
        wanted: Mapping[str, object] = {canonicalize_name(n): w for n, w in content.plugins.items()}
        listed |= wanted.keys()
        switches = {}
        for point in points:
            distribution = canonicalize_name(point.distribution)
            if distribution in wanted:
                switches[point.name] = wanted[distribution] is not False
            elif content.only_listed_plugins and distribution not in listed:
                switches[point.name] = False
        values = merge({"plugins": switches} if switches else {}, content.settings)
        name = f"the bundle {bundle.name}"
        found.append(BundleLayer(name, values, str(bundle.path), bundle=bundle))
    return found
