"""Makes the root distribution depend on every package in ``packages/``."""

import os
import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class WorkspaceDependencies(MetadataHookInterface):
    """By path, since no index has our names; by version range when ``OMD_RELEASE=1``."""

    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = []
        for manifest in sorted(Path(self.root).glob("packages/*/pyproject.toml")):
            project = tomllib.loads(manifest.read_text("utf-8"))["project"]
            released = os.environ.get("OMD_RELEASE") == "1"
            where = f"~={project['version']}" if released else f" @ {manifest.parent.as_uri()}"
            metadata["dependencies"].append(project["name"] + where)
