"""What the user reads before a server starts."""

import shlex

from omd_core import Block, Review, Session
from omd_core.contracts.mcp import McpServer

from ._configured import NpmServer
from ._launch import unset, variables
from ._secrets import shown

_TRANSPORTS = {"http": "streamable HTTP", "sse": "SSE", "http-or-sse": "streamable HTTP or SSE"}


def command_or_address(server: McpServer) -> str:
    if server.transport != "stdio":
        return shown([server.url])[0]
    program = [server.command]
    if isinstance(server, NpmServer):
        program = ["node", f"{server.npm.name}@{server.npm.version}/{server.npm.script}"]
    return shlex.join(shown([*program, *server.args]))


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
    lists = {
        "Reads these variables": variables(server),
        "Sets these variables": server.env,
        "Reads variables from": [server.env_file] if server.env_file else [],
        "Sends these headers": [*server.headers, *server.env_headers],
    }
    effects += [f"{words}: {', '.join(names)}." for words, names in lists.items() if names]
    if missing := unset(server, session.app.environ):
        warnings.append(f"It will not start while these are unset: {', '.join(missing)}.")
    block = Block(label, command_or_address(server))
    return Review(f"Start the MCP server {server.name}", (*effects,), (*warnings,), (block,))
