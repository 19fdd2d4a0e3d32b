"""Finds the subcommand and runs it, loading as little as possible."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from omd_core import OmdError, UsageError, explain, lazy

from .cli import Cli
from .stamps import cacheable_sources, installation_stamp, load_entry_points

_CACHE = "commands.json"


def run(argv: Sequence[str]) -> int:
    """Run a command line and return its exit code: 2 for a usage error, 1 for a failure."""
    cli = Cli(os.environ)
    try:
        try:
            return _dispatch(list(argv), cli) or 0
        finally:
            cli.close()
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        from omd_core import redact, visible

        if not isinstance(error, OmdError | OSError) and "app" in vars(cli):
            cli.app.report("the command line", error)
        print(f"omd: {visible(redact(explain(error)))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1


def _dispatch(argv: list[str], cli: Cli) -> int | None:
    first = argv[0] if argv else ""
    if first in ("-V", "--version"):
        from importlib.metadata import version

        print(f"omd {version('omd-core')}")
        return 0
    commands = _cached_commands(cli)
    if commands is None and (entry := _repair_command(cli, first)):
        return _run(cli, first, argv[1:], entry)
    commands = commands or installed_commands(cli)
    if first == "help" and argv[1:]:
        return _dispatch([argv[1], "--help"], cli)
    default = next((name for name, entry in commands.items() if entry["default"]), None)
    if first in ("-h", "--help", "help") or not (argv or default):
        print(_help(commands, default))
        return 0
    if default and (not argv or first.startswith("-")):
        argv = [default, *argv]
    name, *rest = argv
    if name not in commands:
        import difflib

        hint = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, commands, 1))
        raise UsageError(f"There is no command {name!r}.{hint} See `omd --help`.")
    return _run(cli, name, rest, commands[name])


def _run(cli: Cli, name: str, rest: list[str], entry: dict[str, Any]) -> int | None:
    raw = argparse.Namespace(rest=rest)
    args = raw if entry["passthrough"] else parser_of(cli, name, entry).parse_args(rest)
    status: int | None = _module(cli, name, entry["target"]).run(args, cli)
    return status


def parser_of(cli: Cli, name: str, entry: dict[str, Any]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"omd {name}", description=entry["summary"])
    _module(cli, name, entry["target"]).configure(parser)
    return parser


def _module(cli: Cli, name: str, target: str) -> Any:
    if target:
        return lazy(target)()
    from .hooks import omd_cli

    return cli.app.named(omd_cli)[name].load()


def _repair_command(cli: Cli, name: str) -> dict[str, Any] | None:
    """Find a repair command without loading the plugins, which may be what is broken."""
    from omd_core import installed_points

    load_entry_points(cli.home)
    for point in installed_points("omd.repair"):
        if point.name == name:
            return {"target": point.value, "passthrough": False, "summary": None}
    return None


def _cached_commands(cli: Cli) -> dict[str, dict[str, Any]] | None:
    with suppress(OSError, ValueError, KeyError):
        saved = json.loads((cli.home.cache / _CACHE).read_bytes())
        if saved["stamp"] == installation_stamp(cli.home, saved["files"]):
            return dict(saved["commands"])
    return None


def installed_commands(cli: Cli) -> dict[str, dict[str, Any]]:
    """Every subcommand, from the cache while that is current."""
    if cached := _cached_commands(cli):
        return cached
    from omd_core import write_atomically

    from .hooks import omd_cli

    commands = {
        name: {
            "summary": command.summary,
            "target": command.load.target if isinstance(command.load, lazy) else "",
            "passthrough": command.passthrough,
            "default": command.default,
        }
        for name, command in cli.app.named(omd_cli).items()
    }
    if (files := cacheable_sources(cli.app)) is not None:
        saved = {"stamp": installation_stamp(cli.home, files), "files": files, "commands": commands}
        with suppress(OSError):
            cli.home.create()
            write_atomically(cli.home.cache / _CACHE, json.dumps(saved), sync=False)
    return commands


def _help(commands: dict[str, dict[str, Any]], default: str | None) -> str:
    width = max(map(len, commands))
    lines = [
        "usage: omd [COMMAND] [ARGUMENTS]",
        "",
        "oh-my-dsh: a coding agent that learns from real work, with you approving each change.",
        "",
        *(f"  {name:{width}}  {commands[name]['summary']}" for name in sorted(commands)),
        "",
        *([f"With no command, omd runs `omd {default}`."] if default else []),
        "`omd COMMAND --help` explains a command; `omd --version` prints the version.",
    ]
    return "\n".join(lines)
