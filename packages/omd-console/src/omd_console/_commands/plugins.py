"""``omd plugins``."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

import attrs

from omd_core import OmdError, can_switch_off, installed_points
from omd_core.settings import Settings

from ..cli import Cli
from ..scaffold import install_hint, scaffold


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    actions = parser.add_subparsers(dest="action")
    listing = actions.add_parser("list", help="list the installed plugins")
    listing.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON")
    actions.add_parser("enable", help="load a plugin again").add_argument("name")
    actions.add_parser("disable", help="stop loading a plugin").add_argument("name")
    actions.add_parser("new", help="make a plugin package in a new folder").add_argument("name")


def run(args: Namespace, cli: Cli) -> None:
    if args.action == "new":
        print(install_hint(scaffold("plugin", args.name, Path(__file__).parents[1] / "template")))
        return
    if args.action in ("enable", "disable"):
        # No App here: the plugin being disabled may hang or kill whoever imports it.
        name = _plugin_named(args.name)
        Settings(cli.home).choose("plugins", name, args.action == "enable")
        print(f"The plugin {name} is {args.action}d from the next start on.")
        return
    rows = [attrs.asdict(plugin) for plugin in cli.app.plugins]
    columns = ["name", "distribution", "version", "status"]
    columns += ["problem"] if any(row["problem"] for row in rows) else []
    cli.print_rows(rows, columns, as_json=args.json, empty="No plugin is installed.")


def _plugin_named(wanted: str) -> str:
    points = [point for point in installed_points() if can_switch_off(point)]
    for point in points:
        if wanted.lower() in (point.name.lower(), point.distribution.lower()):
            return point.name
    known = ", ".join(point.name for point in points) or "none"
    raise OmdError(f"{wanted!r} is not a plugin that can be switched. These can: {known}.")
