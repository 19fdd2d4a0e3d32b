"""Runs a command whose Python or Node checks must be seen to reach their end."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ._finished import Finished
from ._roles import is_checking_script
from ._runners._calls import Call
from ._runners._runner import respell
from ._trees import EXECUTABLE, File

# It runs the real code. An exit from any other file of the workspace is not that code's end.
_PYTHON = """\
def _omd_run(source, mark, own):
    import os, sys
    open(mark + ".started", "w").close()
    try:
        exec(compile(source, own, "exec"), globals())
    except SystemExit as exit:
        frame = exit.__traceback__
        while frame.tb_next:
            frame = frame.tb_next
        file = frame.tb_frame.f_code.co_filename
        library = file.startswith(("<frozen", os.path.join(sys.base_prefix, "lib")))
        if exit.code in (None, 0) and (file == own or library or "site-packages" in file):
            open(mark + ".ended", "w").close()
        raise
    open(mark + ".ended", "w").close()
_omd_run({source!r}, {mark!r}, globals().get("__file__", "<string>"))
"""
_NODE = '\n;import("node:fs").then((fs) => fs.writeFileSync({mark!r} + ".ended", ""));\n'


def script_of(call: Call) -> str:
    """The file that a call of Python or Node runs, or ""."""
    return call.path(call.argv[1]) if call.argv[0] in ("python", "node") and call.argv[1:] else ""


def run_to_the_end(
    trial: Finished, command: str, started: Sequence[Call], seconds: float, network: bool
) -> tuple[int | None, str, str]:
    """The exit code, the output, and the name of a check that stopped early, if one did."""
    with trial.report_folder() as folder:
        marks: dict[Path, str] = {}
        scripts: dict[str, File] = {}
        is_nested = any(call.argv[0] in ("sh", "bash") and "-c" in call.argv for call in started)
        for index, call in enumerate(started):
            mark, path = folder / str(index), script_of(call)
            if call.argv[:2] == ("python", "-c"):
                if not is_nested and (marking := _marking_inline(command, call, mark)):
                    command, marks[mark] = marking, "its Python code"
            elif path not in scripts and (content := _marking_script(trial, path, mark)):
                scripts[path], marks[mark] = File(content, EXECUTABLE), path
        with trial.overlaid(scripts):
            code, output = trial.site.run(command, seconds=seconds, network=network, write=[folder])
        cut_short = (
            name
            for mark, name in marks.items()
            if (name.endswith("js") or mark.with_suffix(".started").exists())
            and not mark.with_suffix(".ended").exists()
        )
        return code, output, next(cut_short, "")


def _marking_inline(command: str, call: Call, mark: Path) -> str | None:
    # What the shell would expand must stay as it was typed.
    if call.parent or len(call.argv) != 3 or re.search(r"[$`]", call.argv[2]):
        return None
    code = shlex.quote(_PYTHON.format(source=call.argv[2], mark=str(mark)))
    return respell(command, call, f"{call.typed.partition(' -c ')[0]} -c {code}")


def _marking_script(trial: Finished, path: str, mark: Path) -> bytes | None:
    if path.startswith(("/", "..")) or not (path in trial.checks or is_checking_script(path)):
        return None
    if (source := trial.read(path)) is None:
        return None
    if path.endswith(".py"):
        return _PYTHON.format(source=source, mark=str(mark)).encode()
    if path.endswith("js") and b"process.exit" not in (trial.read_original(path) or b""):
        return source + _NODE.format(mark=str(mark)).encode()
    return None
