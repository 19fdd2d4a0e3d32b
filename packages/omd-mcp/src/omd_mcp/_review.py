"""What the user reads before a server starts."""

import re
import shlex

from omd_contracts.mcp import McpServer
from omd_core import MASK, Block, Review, Session

from ._configured import NpmServer
from ._launch import env_file, read_env_file
from ._secrets import shown

_TRANSPORTS = {"http": "streamable HTTP", "sse": "SSE", "http-or-sse": "streamable HTTP or SSE"}
_PACKAGE = re.compile(r"(?=.*(?:mcp|server)|@.*/)[\w@./:-]+", re.IGNORECASE)


def _words(server: McpServer) -> list[str]:
    program = [server.command]
    if isinstance(server, NpmServer):
        program = ["node", f"{server.npm.name}@{server.npm.version}/{server.npm.script}"]
    return [*program, *server.args] if server.transport == "stdio" else [server.url]


def outline(server: McpServer) -> str:
    """The host, or the program and package. Any other word could be a password."""
    first, *arguments = shown(_words(server))
    if server.transport != "stdio":
        return re.split("[/?#]", first.partition("://")[2])[0].rpartition("@")[2]
    return " ".join([*first.split()[:1], *filter(_PACKAGE.fullmatch, arguments)])


def masking_warnings(server: McpServer) -> list[str]:
    """The agent can write a project's definition, and so could dress a command as a secret."""
    if server.scope != "project" or MASK not in "".join(shown(_words(server))):
        return []
    return [f"Part of {server.name} is masked as a secret. Read that part in {server.source}."]


def start_review(session: Session, server: McpServer) -> Review:
    effects = [f"Defined in {server.source}."]
    if server.transport == "stdio":
        label = "Command"
        effects.append(f"Runs the command below in {session.workspace.folder / server.cwd}.")
        warnings = [
            "The server runs with your permissions, outside the sandbox. The agent can use it to "
            "do whatever its tools do, and can change any workspace file that it runs."
        ]
    else:
        label = "Address"
        effects.append(f"Connects to the address below over {_TRANSPORTS[server.transport]}.")
        warnings = ["Whatever the agent passes to its tools is sent to that address."]
    if isinstance(server, NpmServer):
        effects.append("Downloads that third-party package from npm, unless it is there already.")
    file = env_file(server, session.app.environ, session.workspace)
    lists = {
        "Reads these variables": server.variables(),
        "Sets these variables": server.env,
        "Reads variables from": [server.env_file] if server.env_file else [],
        "That file sets": read_env_file(file) if server.env_file and file.is_file() else [],
        "Sends these headers": [*server.headers, *server.env_headers],
    }
    effects += [f"{words}: {', '.join(names)}." for words, names in lists.items() if names]
    if missing := server.unset(session.app.environ):
        warnings.append(f"It will not start while these are unset: {', '.join(missing)}.")
    words = shown(_words(server))
    block = Block(label, shlex.join(words) if server.transport == "stdio" else words[0])
    warnings += masking_warnings(server)
    return Review(f"Start the MCP server {server.name}", (*effects,), (*warnings,), (block,))
