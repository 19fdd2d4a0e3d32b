"""Starts commands whose whole tree can be ended."""

import errno
import os
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

import attrs

from ._confine import enforcing_options
from ._places import START
from ._policy import Policy
from ._runner.main import WRAPPED
from ._runner.supervisor import END_TREE

_CHUNK = 1 << 16


class Process(subprocess.Popen[bytes]):
    """``pid`` is a supervisor, which passes signals on and exits as the command does.

    What the command started ends with it, and all of it ends when this process dies.
    """

    def kill(self) -> None:
        self.send_signal(END_TREE)

    def stop(self, grace: float = 1.0) -> int:
        """Ask the command to end, kill its tree after ``grace`` seconds, and wait."""
        if grace > 0:
            self.terminate()
            with suppress(subprocess.TimeoutExpired):
                return self.wait(grace)
        self.kill()
        try:
            return self.wait(5)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            return self.wait()


@attrs.frozen
class Finished:
    """``truncated``: a stream was longer than ``max_output``, and its start was kept."""

    returncode: int
    stdout: bytes
    stderr: bytes
    timed_out: bool = False
    truncated: bool = False


def spawn(
    argv: Sequence[str | Path],
    policy: Policy | None,
    *,
    env: Mapping[str, str],
    cwd: str | Path | None = None,
    stdin: Any = subprocess.DEVNULL,
    **popen: Any,
) -> Process:
    """Start ``argv`` with exactly ``env``, away from the terminal; unconfined with no policy.

    Other arguments are ``Popen``'s. A program that is not there raises ``FileNotFoundError``.
    """
    command = [os.fspath(word) for word in argv]
    _require_program(command[0], env, cwd or ".")
    options = ["--unconfined"] if policy is None else enforcing_options(policy)
    # The runner is not confined, so a variable such as LD_PRELOAD must not act on it.
    wrapped = {WRAPPED + name: value for name, value in env.items()}
    if "LD_LIBRARY_PATH" in os.environ:
        folders = os.environ["LD_LIBRARY_PATH"].split(os.pathsep)
        wrapped["LD_LIBRARY_PATH"] = os.pathsep.join(filter(os.path.isabs, folders))
    return Process(
        [*START, *options, f"--parent={os.getpid()}", "--wrapped", "--", *command],
        env=wrapped,
        cwd=cwd,
        stdin=stdin,
        **{**popen, "start_new_session": True},
    )


def run(
    argv: Sequence[str | Path],
    policy: Policy | None,
    *,
    env: Mapping[str, str],
    cwd: str | Path | None = None,
    input: bytes | str = b"",
    timeout: float | None = None,
    max_output: int = 1 << 20,
    cancelled: Event | None = None,
) -> Finished:
    """Run to the end, to ``timeout`` or until ``cancelled``. Surplus output is read and dropped."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    unsent = memoryview(input.encode() if isinstance(input, str) else input)
    out, err, pipe = bytearray(), bytearray(), subprocess.PIPE
    with (
        spawn(argv, policy, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe) as process,
        selectors.DefaultSelector() as selector,
    ):
        assert process.stdin and process.stdout and process.stderr
        try:
            os.set_blocking(process.stdin.fileno(), False)
            selector.register(process.stdin, selectors.EVENT_WRITE)
            selector.register(process.stdout, selectors.EVENT_READ, out)
            selector.register(process.stderr, selectors.EVENT_READ, err)
            # The supervisor holds stderr open, so the streams end only when the tree has.
            while selector.get_map() and (left := deadline - time.monotonic()) > 0:
                if cancelled is not None and cancelled.is_set():
                    break
                for key, _ in selector.select(min(left, 0.1)):
                    if key.data is None:
                        unsent = _send(key.fd, unsent)
                        if not unsent:
                            selector.unregister(process.stdin)
                            process.stdin.close()
                    elif chunk := os.read(key.fd, _CHUNK):
                        key.data.extend(chunk[: max_output + 1 - len(key.data)])
                    else:
                        selector.unregister(key.fileobj)
        finally:
            if unfinished := bool(selector.get_map()):
                process.stop(grace=0)
    return Finished(
        process.returncode,
        bytes(out[:max_output]),
        bytes(err[:max_output]),
        timed_out=unfinished and time.monotonic() >= deadline,
        truncated=max(len(out), len(err)) > max_output,
    )


def _send(descriptor: int, data: memoryview) -> memoryview:
    try:
        return data[os.write(descriptor, data[:_CHUNK]) :]
    except BrokenPipeError:
        return data[:0]


def _require_program(name: str, env: Mapping[str, str], cwd: str | Path) -> None:
    folders = os.pathsep.join(os.path.join(cwd, folder) for folder in os.get_exec_path(env))
    if not shutil.which(os.path.join(cwd, name) if os.sep in name else name, path=folders):
        raise FileNotFoundError(errno.ENOENT, "No such program", name)
