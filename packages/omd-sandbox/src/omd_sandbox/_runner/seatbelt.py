"""Builds the macOS command. Untested: it has never run on a Mac."""

import os

from .backends import SEATBELT
from .rules import Rules

_DEVICES = ("null", "zero", "random", "urandom", "tty", "fd", "dtracehelper")
_GIT_CODE = r"/\.git/(.*/)?(config|config\.worktree|hooks/.*)$"


def command(rules: Rules, argv: list[str], temp: str) -> list[str]:
    """The Seatbelt command. Its last matching rule decides, so the deepest paths come last."""
    own = [*(f"/dev/{name}" for name in _DEVICES), *filter(None, [temp])]
    forms = ["(version 1)", "(allow default)", "(deny file-read-data file-write*)"]
    forms += ['(allow file-read-data (literal "/"))', "(deny signal)"]
    forms += ["(allow signal (target same-sandbox))", "(deny appleevent-send lsopen job-creation)"]
    for path in sorted({*rules.read, *rules.write, *rules.hide, *rules.protect}):
        forms.append(_form(rules.readable(path), "file-read-data", "subpath", path))
        forms.append(_form(rules.writable(path), "file-write*", "subpath", path))
    for path in rules.inside_writable():
        while path != "/":
            forms.append(_form(False, "file-write-unlink", "literal", path))
            path = os.path.dirname(path)
    forms.append('(deny file-read-data file-write* (regex #"^/dev/ttys"))')
    forms += [_form(True, "file-read-data file-write*", "subpath", path) for path in own]
    literal = (path for path in rules.frozen if not any(sign in path for sign in "*?["))
    forms += [_form(False, "file-write*", "subpath", path) for path in literal]
    if rules.git_settings:
        forms.append(f'(deny file-write* (regex #"{_GIT_CODE}"))')
        forms.append('(allow file-write* (regex #"/\\.git/hooks/[^/]*\\.sample$"))')
    if not rules.network:
        forms.append("(deny network*)")
    if not rules.subprocesses:
        forms.append("(deny process-fork)")
    return [SEATBELT, "-p", "\n".join(forms), "--", *argv]


def _form(allowed: bool, operations: str, match: str, path: str) -> str:
    quoted = path.replace("\\", "\\\\").replace('"', '\\"')
    return f'({"allow" if allowed else "deny"} {operations} ({match} "{quoted}"))'
