"""``base_policy`` for a launcher, which has no app yet and no time to import one."""

from collections.abc import Mapping
from pathlib import Path

from omd_core import Home, OmdError

from ._places import START, credentials, hidden, protected
from ._runner import FAILURE, backends
from ._runner.rules import Rules, Unenforceable, under
from ._search_paths import safe_node_options

__all__ = [
    "FAILURE_SIGNATURES",
    "credentials",
    "runner_command",
    "safe_node_options",
    "why_read_only",
]

FAILURE_SIGNATURES = (FAILURE, "bwrap: ", "sandbox-exec: ")


def runner_command(home: Home, environ: Mapping[str, str]) -> list[str]:
    """The harness's ``runnerCommand``, to which it appends the workspace and the command.

    A workspace that cannot be made writable safely stays read-only.
    """
    wanted = environ.get("OMD_SANDBOX", "")
    try:
        backends.check_name(wanted)
    except Unenforceable as error:
        raise OmdError(str(error)) from None
    return [
        # A workspace's .env can set this, and the C library would load code from there.
        *("/usr/bin/env", "-u", "GCONV_PATH"),
        *START,
        *(f"--hide={path}" for path in hidden(home, environ)),
        *(f"--protect={path}" for path in protected(home, environ)),
        *("--read=/", "--network", "--guard-sockets", "--subprocesses", "--veil"),
        *(f"--prefer={wanted}", "--harness"),
    ]


def why_read_only(runner: list[str], folder: Path) -> str:
    """Why commands under this ``runner_command`` cannot write ``folder``; empty if they can."""
    rules = Rules([*runner, f"--write={folder}"])
    if under(str(folder), rules.protect):
        return f"{folder} holds settings or code that OMD runs. Start in another folder."
    exposed = rules.inside_writable()
    if exposed and backends.choose(rules.last("prefer")) == "landlock":
        return backends.cannot_protect(exposed[0])
    return ""
