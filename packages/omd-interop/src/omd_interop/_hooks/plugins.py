"""The hooks of an installed plugin. The agents all pack them much as Claude Code does."""

from collections.abc import Iterator
from pathlib import Path

import attrs

from omd_core import inside

from .._claude_plugins import Plugin
from .._dialect import Hook, HookDialect
from .._scan import Scan, strings
from .reading import Keeps, read_hooks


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
    keeps: Keeps | None = None,
) -> Iterator[Hook]:
    """Those of the file ``usual`` and of the manifest, or else those of ``hooks/hooks.json``."""
    for written in strings(plugin.manifest.get("hooks")):
        path = plugin.root / written
        if not (scan.watch(path) and path.is_file() and inside(path, plugin.root)):
            hint = "; write / between folders" * ("\\" in written)
            problem = f"the hooks of {written} do not run: the plugin has no such file{hint}"
            scan.error(plugin.root / plugin.manifest_file, problem)
    variables = {name: value for name, value in plugin.variables.items() if "." not in name}
    usual = usual or "hooks/hooks.json" * ("hooks" not in plugin.manifest)
    for path, events in plugin.documents(scan, "hooks", usual):
        for hook in read_hooks(scan, path, events, dialect, command_keys=command_keys, keeps=keeps):
            yield hook if hook.handler else attrs.evolve(hook, env=variables | dict(hook.env))
