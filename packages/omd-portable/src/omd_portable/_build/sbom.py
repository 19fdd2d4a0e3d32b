"""A CycloneDX 1.5 list of what an archive holds, read from the files themselves."""

import json
import subprocess
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from urllib.parse import quote

from packaging.utils import canonicalize_name

from omd_contracts.files import file_digest

RUNTIMES = "runtimes.json"
Component = dict[str, Any]


def bill_of_materials(tree: Path, site: Path, version: str) -> dict[str, Any]:
    runtimes = json.loads((tree / RUNTIMES).read_bytes()) if (tree / RUNTIMES).exists() else []
    found = {c["purl"]: c for c in (*runtimes, *_python(site), *_npm(tree), *_models(tree))}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": {"type": "application", "name": "oh-my-dsh", "version": version}},
        "components": [found[purl] for purl in sorted(found)],
    }


def runtime_components(folder: Path, program: str) -> Iterator[Component]:
    """The program, and the conda packages of its folder, if it is conda's."""
    said = subprocess.check_output([folder / "bin" / program, "--version"], text=True)
    yield _component("generic", program, said.split()[-1].lstrip("v")) | {"type": "application"}
    for path in folder.glob("conda-meta/*.json"):
        record = json.loads(path.read_bytes())
        yield _component("conda", record["name"], record["version"], record.get("license"))


def _python(site: Path) -> Iterator[Component]:
    for found in distributions(path=[str(site)]):
        fields = found.metadata.json
        licence = fields.get("license_expression") or fields.get("license")
        # Our packages are not on PyPI, so a PyPI reference could name a stranger's.
        kind = "generic" if found.name.startswith("omd-") else "pypi"
        yield _component(kind, canonicalize_name(found.name), found.version, licence)


def _npm(tree: Path) -> Iterator[Component]:
    for path in tree.rglob("package.json"):
        folder = path.parent.parent
        if (folder.parent if folder.name.startswith("@") else folder).name == "node_modules":
            about = json.loads(path.read_bytes())
            if "name" in about and "version" in about:
                yield _component("npm", about["name"], about["version"], about.get("license"))


def _models(tree: Path) -> Iterator[Component]:
    for path in tree.glob("downloads/models/*/**/*.onnx"):
        name, _, revision = path.relative_to(tree).parts[2].rpartition("-")
        hashes = [{"alg": "SHA-256", "content": file_digest(path)}]
        yield _component("generic", f"search-model-{name}", revision) | {
            "type": "machine-learning-model",
            "hashes": hashes,
        }


def _component(kind: str, name: str, version: str, licence: object = None) -> Component:
    purl = f"pkg:{kind}/{quote(name)}@{quote(version)}"
    component: Component = {"type": "library", "name": name, "version": version, "purl": purl}
    if isinstance(licence, str) and licence.strip():
        component["licenses"] = [{"license": {"name": licence.strip().splitlines()[0]}}]
    return component
