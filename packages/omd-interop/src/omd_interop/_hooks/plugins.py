"""The hooks of an installed plugin. The agents all pack them much as Claude Code does."""

from collections.abc import Iterator
from pathlib import Path

import attrs

from .._claude_plugins import Plugin
from .._dialect import Hook, HookDialect
from .._scan import Scan
from .reading import read_hooks


def newest_version(scan: Scan, folder: Path) -> Path:
    """A plugin's folder in a cache that has one for each version."""
    versions = filter(Path.is_dir, scan.children(folder))
    return max(
        versions, key=lambda path: (path.name == "local", path.stat().st_mtime), default=folder
    )


def plugin_at(
    scan: Scan, root: Path, agent: str, *manifests: str, data: Path | None = None
) -> Plugin:
    """``manifests`` are the folders that may hold its ``plugin.json``, and ``data`` its own."""
    files = [f"{folder}/plugin.json" for folder in (*manifests, ".claude-plugin")]
    file = next((name for name in files if scan.is_file(root / name)), files[0])
    variables = {
        f"{prefix}PLUGIN_{name}": str(path)
        for name, path in (("ROOT", root), ("DATA", data))
        for prefix in ("", "CLAUDE_", f"{agent.upper()}_")
        if path
    }
    return Plugin(root.name, root, scan.data(root / file), variables, file)


def plugin_hooks(
    scan: Scan,
    plugin: Plugin,
    dialect: HookDialect,
    *,
    usual: str = "",
    command_keys: tuple[str, ...] = ("command",),
) -> Iterator[Hook]:
    """Those of the file ``usual`` and of the manifest, or else those of ``hooks/hooks.json``."""
    variables = {name: value for name, value in plugin.variables.items() if "." not in name}
    usual = usual or "hooks/hooks.json" * ("hooks" not in plugin.manifest)
    for path, events in plugin.documents(scan, "hooks", usual):
        for hook in read_hooks(scan, path, events, dialect, command_keys=command_keys):
            yield hook if hook.handler else attrs.evolve(hook, env=variables | dict(hook.env))
