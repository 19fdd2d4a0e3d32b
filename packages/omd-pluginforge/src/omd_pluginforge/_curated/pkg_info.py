"""A curated plugin: metadata of the packages that a project has installed."""

import json
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs

from omd_core import Call, OmdError, Tool, describe, hookimpl, inside

_NPM_FIELDS = ("name", "version", "description", "license", "homepage", "dependencies")


@attrs.frozen
class Arguments:
    name: str = describe("An npm or Python package, such as react or requests")


def pkg_info(arguments: Arguments, call: Call) -> dict[str, Any]:
    """Version, licence and dependencies of a package as this project has it installed, from
    node_modules or a virtual environment. Uses no network."""
    name, root = arguments.name, call.session.workspace.root
    if not re.fullmatch(r"(@\w[\w.-]*/)?\w[\w.-]*", name):
        raise OmdError(f"{name!r} is not the name of a package.")
    cwd = call.session.cwd
    folders = [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root)]
    found = [
        package
        for folder in folders
        for read in (_npm, _python)
        for package in read(folder, name, root)
    ]
    if not found:
        raise OmdError(f"{name} is in no node_modules or virtual environment of this project.")
    return {"packages": found}


def _npm(folder: Path, name: str, root: Path) -> Iterator[dict[str, Any]]:
    file = folder / "node_modules" / name / "package.json"
    if file.is_file() and inside(file, root):
        try:
            data = json.loads(file.read_bytes())
            fields = {field: data[field] for field in _NPM_FIELDS if field in data}
        except (ValueError, TypeError) as error:
            raise OmdError(f"{file}: {error}") from None
        yield {"ecosystem": "npm", "path": file.parent, **fields}


def _python(folder: Path, name: str, root: Path) -> Iterator[dict[str, Any]]:
    for file in sorted(folder.glob("*/lib/python*/site-packages/*.dist-info/METADATA")):
        if _normal(file.parent.name.partition("-")[0]) == _normal(name) and inside(file, root):
            fields = metadata.PathDistribution(file.parent).metadata.json
            yield {
                "ecosystem": "python",
                "path": file.parent,
                "name": fields.get("name"),
                "version": fields.get("version"),
                "description": fields.get("summary"),
                "license": (fields.get("license_expression") or fields.get("license", ""))[:200],
                "dependencies": fields.get("requires_dist", []),
            }


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@hookimpl
def omd_tools() -> Iterator[Tool]:
    yield Tool("pkg_info", "Look up an installed npm or Python package.", lambda: pkg_info)
