"""What ``nushell.mjs`` asks of Python."""

import sys
from collections.abc import Mapping
from typing import Any

from omd_core import App, OmdError, one_line

from ._program import find_nu
from ._redirects import correction
from ._settings import settings

_DESCRIPTION = (
    "Execute a Nushell command (`nu --no-config-file -c`) and return its stdout/stderr. Despite "
    "the tool's name, bash syntax does not work. Each call is a new process; pass `workdir` "
    "instead of using `cd`. `$env.DSH_*` variables describe the harness. Long output is truncated "
    "to its tail, and the whole is saved to a file whose path is reported. Give `description` "
    "before `command`. Before a delete or move, check the resolved absolute path. A file "
    "operation that the sandbox blocks is reported as `[sandbox: file access denied under <mode> "
    "mode]`, a policy denial: do not retry another way."
)
_GUIDE = """\
The bash tool runs Nushell. These go wrong without an error:
- `>`, `>>`, `<` and `&` are plain words. Write with `"text" | save -f file` (`--append` to add) \
or `cmd o> file` (`e>`, `o+e>`, `o>>`), feed input with `open --raw file | cmd`, and use \
`run_in_background`.
- Only the last value is shown: `echo a; echo b` shows b. Use `print`.
- `"$x"`, `"$(cmd)"` and backticks do not expand. Use `$"($x) (cmd)"`.
- Tables are cut to 80 columns. End a pipeline of records with `| to json -r`.
- `ls`, `find`, `sort`, `rm`, `cp` and `ps` are Nushell's own; `^find` runs the system's. Its \
`cp` can fail and exit 0, so read stderr.
Also: join commands with `;`, which stops at the first failure, not `&&`; use `try { } catch { }` \
for `||`, `o+e>|` for `2>&1 |`, `cmd | complete` for an exit code, `$env.NAME` for `$NAME` and \
`$env.NAME = "v"` for `export`. Durations have units: `sleep 2sec`. A bash snippet needs \
`^bash -c '...'`."""
# Nushell's own wording of a write that the sandbox refused.
_DENIALS = ("read-only filesystem", "nu::shell::io::permission_denied")


def describe(app: App, _params: Mapping[str, Any], _cancelled: object) -> object:
    try:
        program = find_nu(app)
    except OmdError as error:
        program = "nu"  # Never started: `objection` refuses every command.
        print(f"omd: {one_line(str(error))}", file=sys.stderr)
    return {
        "program": program,
        "presets": settings(app).presets,
        "description": _DESCRIPTION,
        "guide": _GUIDE,
        "denials": _DENIALS,
    }


def objection(app: App, params: Mapping[str, Any], _cancelled: object) -> str | None:
    """Why a command must not run, if there is a reason."""
    try:
        find_nu(app)
        return correction(app.sessions[params["session"]], str(params.get("command", "")))
    except OmdError as error:
        return str(error)
