"""Claude Code's plugins: which are installed and enabled, and where their parts lie."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from omd_core import Definition, inside

from ._claude_settings import SETTINGS, level_folder, user_folder
from ._scan import Scan, strings, table

_MANIFEST = ".claude-plugin/plugin.json"
_SWITCH = "Claude Code plugin"
_ON, _OFF = "Enable it in this project.\n", "Disable it in this project.\n"
_NOT_USED = {
    "outputStyles": "output-styles",
    "lspServers": ".lsp.json",
    "workflows": "workflows",
    "monitors": "monitors",
    "channels": "channels",
    "bin": "bin",
}


@attrs.frozen
class Plugin:
    """``variables`` are what ``${NAME}`` stands for in its files, and what its processes get."""

    name: str
    root: Path
    manifest: Mapping[str, Any]
    variables: Mapping[str, str]
    manifest_file: str = _MANIFEST

    def paths(self, key: str, default: str) -> list[Path]:
        """The places that the manifest lists under ``key``, or else the usual one."""
        listed = [self.root / path for path in strings(self.manifest.get(key)) or [default]]
        return [path for path in listed if inside(path, self.root)]

    def documents(self, scan: Scan, key: str, default: str) -> Iterator[tuple[Path, Any]]:
        """The ``hooks`` or ``mcpServers`` table of each file that has one, the manifest too."""
        for path in dict.fromkeys([self.root / default, *self.paths(key, default)]):
            if data := scan.data(path):
                yield path, data.get(key, data)
        written = self.manifest.get(key)
        for inline in written if isinstance(written, list) else [written]:
            if isinstance(inline, dict):
                yield self.root / self.manifest_file, inline.get(key, inline)


def plugins(scan: Scan) -> list[Plugin]:
    """The enabled plugins of this level. Installed ones belong to the user's level."""
    found = dict(_installed(scan)) if scan.user else {}
    for folder in scan.children(level_folder(scan) / "skills"):
        if scan.is_file(folder / _MANIFEST):
            found[f"{folder.name}@skills-dir"] = folder
    loaded = {key: _plugin(scan, key, root) for key, root in found.items()}
    defaults = {
        key: each.manifest.get("defaultEnabled") is not False for key, each in loaded.items()
    }
    switches = _switches(scan, defaults) if loaded else {}
    return [plugin for key, plugin in loaded.items() if switches[key]]


def note_plugins_not_installed(scan: Scan) -> None:
    installed = dict(_installed(scan))
    for folder in (user_folder(scan), *(each / ".claude" for each in scan.project_folders)):
        for key, on in _chosen(scan, folder).items():
            if on and key not in installed and not key.endswith("@skills-dir"):
                scan.note(folder, f"the plugin {key} is enabled, but not installed in Claude Code")


def note_what_is_left_out(scan: Scan, plugin: Plugin) -> None:
    declared = {*plugin.manifest, *table(plugin.manifest.get("experimental"))}
    for key, folder in _NOT_USED.items():
        if key in declared or scan.watch(plugin.root / folder):
            scan.note(plugin.root, f"the {key} part of the plugin {plugin.name} is not used")


def _installed(scan: Scan) -> Iterator[tuple[str, Path]]:
    path = user_folder(scan) / "plugins/installed_plugins.json"
    here = {str(folder) for folder in (*scan.project_folders, scan.workspace.repository)}
    for key, written in table(scan.data(path).get("plugins")).items():
        # The file's first version holds one record for a plugin, the second one for each scope.
        records = map(table, written if isinstance(written, list) else [written])
        usable = [r for r in records if not r.get("projectPath") or str(r["projectPath"]) in here]
        if usable:
            nearest = max(usable, key=lambda record: bool(record.get("projectPath")))
            root = scan.locate(str(nearest.get("installPath")), path.parent)
            if scan.watch(root):
                yield key, root
            else:
                scan.error(path, f"the plugin {key} is missing from {root}")


def _chosen(scan: Scan, folder: Path) -> dict[str, bool]:
    tables = (table(scan.data(folder / name).get("enabledPlugins")) for name in SETTINGS)
    return {key: bool(value) for each in tables for key, value in each.items()}


def _switches(scan: Scan, defaults: dict[str, bool]) -> dict[str, bool]:
    """Read ``enabledPlugins``. A project's choice can change hooks, so it waits for review."""
    own = defaults | _chosen(scan, user_folder(scan))
    asked: dict[str, bool] = {}
    for folder in scan.project_folders:
        asked |= _chosen(scan, folder / ".claude")
    texts = {key: _ON if on else _OFF for key, on in asked.items() if on != own.get(key, on)}
    present = [
        Definition(_SWITCH, key, text, sticky=True, summary=text.strip())
        for key, text in texts.items()
    ]
    scan.links |= {each: scan.app.trust.approved(scan.workspace, each) for each in present}
    approved = scan.follow(lambda: scan.app.trust.in_force(scan.workspace, _SWITCH, present))
    return own | {each.name: each.text == _ON for each in approved}


def _plugin(scan: Scan, key: str, root: Path) -> Plugin:
    name, _, marketplace = key.partition("@")
    manifest = _marketplace_entry(scan, name, marketplace) | scan.data(root / _MANIFEST)
    settings = scan.data(user_folder(scan) / "settings.json")
    declared = table(manifest.get("userConfig")).items()
    options = {option: each["default"] for option, each in declared if "default" in table(each)}
    options |= table(table(table(settings.get("pluginConfigs")).get(key)).get("options"))
    variables = {
        "CLAUDE_PLUGIN_ROOT": str(root),
        "CLAUDE_PLUGIN_DATA": str(user_folder(scan) / "plugins/data" / re.sub(r"[^\w-]", "-", key)),
    }
    for option, value in options.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        variables |= {f"user_config.{option}": text, f"CLAUDE_PLUGIN_OPTION_{option.upper()}": text}
    return Plugin(str(manifest.get("name") or name).strip(), root, manifest, variables)


def _marketplace_entry(scan: Scan, name: str, marketplace: str) -> dict[str, Any]:
    """A plugin's entry in its marketplace, which can stand in for a missing manifest."""
    known = table(scan.data(user_folder(scan) / "plugins/known_marketplaces.json").get(marketplace))
    written = str(known.get("installLocation") or f"marketplaces/{marketplace}")
    path = scan.locate(written, user_folder(scan) / "plugins") / ".claude-plugin/marketplace.json"
    # The agent can write a marketplace that is kept in the project.
    if scan.in_project(path):
        return {}
    listed = scan.data(path).get("plugins")
    entries = map(table, listed if isinstance(listed, list) else ())
    return next((entry for entry in entries if entry.get("name") == name), {})
