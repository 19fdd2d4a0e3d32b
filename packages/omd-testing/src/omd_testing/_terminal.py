"""Runs a command on a pseudo-terminal and answers its approval prompts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pexpect  # type: ignore[import-untyped]


def run_on_terminal(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], answers: str
) -> tuple[int, str]:
    """The exit code and all that was shown. A prompt past the last answer is left undecided."""
    child = pexpect.spawn(argv[0], list(argv[1:]), cwd=cwd, env=env, encoding="utf-8", timeout=240)
    screen, remaining = "", iter(answers)
    try:
        while child.expect_exact(["Enter to decide later: ", pexpect.EOF]) == 0:
            screen += child.before + child.after
            child.sendline(next(remaining, ""))
        child.wait()
    finally:
        child.close(force=True)
    code = -child.signalstatus if child.exitstatus is None else child.exitstatus
    return code, (screen + child.before).replace("\r\n", "\n")
