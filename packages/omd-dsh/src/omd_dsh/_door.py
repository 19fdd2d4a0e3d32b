"""What ``door.mjs`` enforces: the harness's packages that may start a process unconfined."""

from collections.abc import Mapping
from pathlib import Path
from threading import Event
from typing import Any

import attrs

from omd_core import App, Workspace, describe
from omd_sandbox import (
    backend,
    base_policy,
    confine,
    remember_writable,
    trusted_environment,
    unsupervised_prefix,
)

_HARNESS = "@deepseek-ai/dsh-"
_LISTED = {
    "They confine the agent's commands themselves, by the chat's permission mode": (
        "bash-local",
        "pwsh-local",
        "terminal-bash",
        "ptc-runtime-node",
        "experimental-worktree",
    ),
    "The user drives them by hand in the web UI": (
        "api-terminal-controller",
        "native-command",
        "host-open-in-app",
        "plugin-manager",
    ),
    "The user named the program in a patch": ("mcp-client", "subagent-acp"),
}
# mcp-client starts its server through this, after an await has taken it off the stack.
_MCP_SDK = "@modelcontextprotocol/client"
_GIT_RUNS_NO_HOOKS = {
    "GIT_CONFIG_PARAMETERS": "'core.fsmonitor=false' 'core.hooksPath=/dev/null'",
}


@attrs.frozen
class HarnessSettings:
    unconfined: tuple[str, ...] = describe(
        "npm packages of the harness's plugins that may start programs outside the sandbox.",
        default=(),
    )
    on_demand: bool = describe(
        "Offer the harness's rarer tools when they matter, and list only as many skills as fit.",
        default=True,
    )


def rules(app: App, params: Mapping[str, Any], _cancelled: Event) -> dict[str, object]:
    """The rules for ``door.mjs``. A chat's ``folder`` is also recorded as agent-writable."""
    if params.get("folder"):
        remember_writable(app, [Workspace.at(Path(params["folder"])).root])
    environ = trusted_environment(app)
    changed = {n: environ.get(n) for n, value in app.environ.items() if environ.get(n) != value}
    listed = [_HARNESS + name for names in _LISTED.values() for name in names]
    listed.append(_MCP_SDK)
    listed += app.settings.get("harness", HarnessSettings).unconfined
    return {
        "environment": {**changed, "PATH": environ.get("PATH", "")},
        "git_environment": _GIT_RUNS_NO_HOOKS,
        **(_with_sandbox if backend(app.environ) else _without_sandbox)(app, listed),
    }


def _with_sandbox(app: App, listed: list[str]) -> dict[str, object]:
    """``runners`` are the first words of a command that is confined already."""
    policy = base_policy(app)
    prefix, quick = confine([], policy), unsupervised_prefix(policy, [])
    runners = [prefix[:3], *([quick[:1]] if quick else [])]
    return {"listed": listed, "prefix": prefix, "quick_prefix": quick, "runners": runners}


def _without_sandbox(app: App, listed: list[str]) -> dict[str, object]:
    """The rules when no sandbox works: only listed packages may spawn, except in full access."""
    full_access = app.environ.get("DSH_PERMISSION_MODE") == "danger-full-access"
    listed = [*listed, f"{_HARNESS}tool-fs-search"]
    return {"listed": listed, "prefix": [] if full_access else None, "runners": []}
