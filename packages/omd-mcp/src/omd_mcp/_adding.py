"""``omd mcp add`` and ``remove``. The definitions are kept with what other commands chose."""

import json
import os
import re
from argparse import Namespace
from typing import Any

from omd_console.cli import Cli
from omd_core import OmdError, UsageError, file_lock, one_line, write_atomically

from ._catalog import definitions
from ._launch import SCRIPTS
from ._servers import Servers
from ._settings import servers_in

_FILES = (*SCRIPTS, ".json", ".toml", ".yaml", ".yml", ".env", ".db", ".sqlite", ".sqlite3")


def add(args: Namespace, cli: Cli) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name := args.name):
        raise UsageError("A server's name is up to 64 letters, digits, dots and hyphens.")
    entry, other = _entry(args), definitions(cli.session).get(name)
    if name in servers_in(cli.app.settings.layers[-1]):
        raise OmdError(f"{cli.home.config} already defines {name}. Change it there.")
    if other and not _is_added(cli, name):
        raise OmdError(f"{other.source} already defines {name}. Choose another name.")
    if other:
        raise OmdError(f"{name} was added before. To replace it, first run: omd mcp remove {name}")
    _store(cli, name, entry)
    print(f"Added {name}. The agent can propose starting it, or run: omd mcp allow {name}")


def remove(args: Namespace, cli: Cli) -> None:
    if not _is_added(cli, name := args.name):
        other = definitions(cli.session).get(name)
        hint = f" It is defined in {other.source}." if other else ""
        raise OmdError(f"`omd mcp add` has added no server {name!r}.{hint}")
    Servers.of(cli.session).revoke(name, "terminal")
    _store(cli, name, None)
    print(one_line(f"Removed {name}. It is stopped in every session, and no longer approved."))


def _entry(args: Namespace) -> dict[str, Any]:
    first, *rest = args.target
    if re.match(r"(?i)https?://", first):
        if rest or args.env or args.transport == "stdio":
            raise UsageError("An address takes --header, and no command, arguments or --env.")
        entry = {"url": first, "headers": _pairs(args.header, ":", "--header 'NAME: VALUE'")}
    elif args.header or args.transport in ("http", "sse"):
        raise UsageError("--header and that transport need an http:// or https:// address.")
    elif not first.strip() or (" " in first and not os.path.exists(first)):
        raise UsageError("Give the command as separate words: omd mcp add NAME -- npx -y PACKAGE")
    else:
        # The definition holds in every project, so ./server must not mean another file there.
        here = [os.path.abspath(first) if re.match(r"[^/~$].*/|\./", first) else first]
        here += [os.path.abspath(word) if _is_path(word) else word for word in rest]
        entry = {
            "command": here[0],
            "args": here[1:],
            "env": _pairs([each for each in args.env if "=" in each], "=", "--env NAME[=VALUE]"),
            "pass_env": [each for each in args.env if "=" not in each],
        }
    return {key: value for key, value in (entry | {"type": args.transport}).items() if value}


def _is_path(word: str) -> bool:
    """A package, image or module stays a name even if a file here has that name too."""
    is_file = re.fullmatch(r"[^-@][^@:]*", word) and word.lower().endswith(_FILES)
    return bool(re.match(r"\.\.?/", word) or (is_file and os.path.isfile(word)))


def _pairs(given: list[str], separator: str, form: str) -> dict[str, str]:
    parts = [each.partition(separator) for each in given]
    if not all(found and re.fullmatch(r"[\w-]+", name.strip()) for name, found, _ in parts):
        raise UsageError(f"Write it as {form}.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _is_added(cli: Cli, name: str) -> bool:
    return name in servers_in(cli.app.settings.layers[-2])


def _store(cli: Cli, name: str, entry: dict[str, Any] | None) -> None:
    """``settings.choose`` merges, so it can neither replace an entry nor delete one."""
    with file_lock(cli.home.locks / "choices"):
        choices = json.loads(cli.home.choices.read_bytes()) if cli.home.choices.exists() else {}
        servers = choices.setdefault("mcp", {}).setdefault("servers", {})
        servers.pop(name, None)
        servers |= {name: entry} if entry else {}
        write_atomically(cli.home.choices, json.dumps(choices, indent=2) + "\n", mode=0o600)
