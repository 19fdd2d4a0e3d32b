"""Reads the options, confines a child and supervises it."""

import os
import sys

from . import FAILURE, TEMP_PREFIX, WRAPPED, backends, standby, supervisor
from .mark import mark
from .rules import Rules, Unenforceable

_CANNOT_START = 125


def main(arguments: list[str]) -> None:
    parent = os.getppid()
    cut = arguments.index("--")
    options, argv = arguments[:cut], arguments[cut + 1 :]
    env = _environment(wrapped="--wrapped" in options)
    try:
        waiting = standby.Standby(options) if standby.OPTION in options else None
        if "--already-confined" in options:
            supervisor.reset_signals()
            _execute(argv, env, waiting)
        if "--inside" in options:
            _start_broker(Rules(options))
            _execute(argv, env, waiting)
        rules, backend = _plan(options, _find(argv[0], env))
        env |= rules.env
        temp = _make_temp(env) if rules.temp and backend != "bubblewrap" else ""
        child = supervisor.fork()
        if child == 0:
            env |= {"TMPDIR": temp} if temp else {}
            _execute(*_confine(argv, env, rules, backend, temp), waiting)
    except (OSError, Unenforceable) as error:
        os.write(2, os.fsencode(f"{FAILURE}{error}\n"))
        os._exit(_CANNOT_START)
    depth = (
        2 if backend == "bubblewrap" else int(backend == "landlock" and rules.has_landlock_broker)
    )
    code = supervisor.supervise(child, int(rules.last("parent") or parent), depth)
    if temp:
        _remove_temp(temp)
    supervisor.exit_like(code)


def _plan(options: list[str], program: str) -> tuple[Rules, str]:
    if "--unconfined" in options:
        return Rules([*options, "--read=/"]), ""
    from_harness = "--harness" in options
    if from_harness:
        cut = options.index("--harness")
        options, asked = options[:cut], options[cut:]
        options += ["--temp"] if "--tmpfs" in asked else []
        options += [f"--write={asked[at + 1]}" for at, word in enumerate(asked) if word == "--bind"]
    rules = Rules(options, program)
    backend = rules.last("backend") or backends.choose(rules.last("prefer"))
    if backend is None:
        raise Unenforceable(backends.NONE_WORKS)
    if from_harness and backend == "landlock" and rules.inside_writable():
        rules.write = []
    return rules, backend


def _confine(
    argv: list[str], env: dict[str, str], rules: Rules, backend: str, temp: str
) -> tuple[list[str], dict[str, str]]:
    """Confine this process, or give the command that will, with its environment."""
    if backend:
        _leave_terminal()
        mark()
    if backend == "bubblewrap":
        from . import bubblewrap

        argv, env = bubblewrap.command(rules, argv, env), {}
    elif backend == "seatbelt":
        from . import seatbelt

        argv = seatbelt.command(rules, argv, temp)
    if rules.last("memory") and sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (int(rules.last("memory")),) * 2)
    if backend == "landlock":
        from . import landlock

        landlock.restrict(rules, temp)
    return argv, env


def _start_broker(rules: Rules) -> None:
    """The runner's second start, as the first process inside bubblewrap."""
    from . import broker, landlock, linux, seccomp

    mark()
    scratch = ["/tmp", "/dev/shm"] if rules.temp else []
    ruleset = landlock.beyond_mounts(rules, scratch)
    broker.start(rules, scratch)
    if ruleset is not None:
        landlock.enforce(ruleset)
    linux.add_filter(seccomp.program(rules))


def _execute(argv: list[str], env: dict[str, str], waiting: standby.Standby | None) -> None:
    if waiting:
        env.pop(standby.VARIABLE, None)
        argv = waiting.await_command()
    if not (program := _find(argv[0], env)):
        raise Unenforceable(f"{argv[0]}: no such program")
    os.execve(program, argv, env)


def _find(name: str, env: dict[str, str]) -> str:
    for folder in [""] if "/" in name else env.get("PATH", os.defpath).split(os.pathsep):
        path = os.path.abspath(os.path.join(folder, name))
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return ""


def _environment(wrapped: bool) -> dict[str, str]:
    if not wrapped:
        return dict(os.environ)
    return {
        name.removeprefix(WRAPPED): value
        for name, value in os.environ.items()
        if name.startswith(WRAPPED)
    }


def _leave_terminal() -> None:
    """Give up the controlling terminal, unless the command was handed one as its input."""
    if os.isatty(0):
        return
    try:
        terminal = os.open("/dev/tty", os.O_RDONLY)
    except OSError:
        return
    import fcntl
    import termios

    fcntl.ioctl(terminal, termios.TIOCNOTTY)
    os.close(terminal)


def _make_temp(env: dict[str, str]) -> str:
    name = f"{TEMP_PREFIX}{os.urandom(6).hex()}"
    try:
        os.mkdir(path := os.path.realpath(f"/tmp/{name}"), 0o700)
    except PermissionError:
        # Inside another sandbox, only that one's temp folder is writable.
        os.mkdir(path := os.path.realpath(f"{env.get('TMPDIR') or '/tmp'}/{name}"), 0o700)
    return path


def _remove_temp(path: str) -> None:
    try:
        os.rmdir(path)
    except OSError:
        import shutil

        shutil.rmtree(path, ignore_errors=True)
