"""Finds the command that runs a project's tests, by reading its files and running nothing."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .._runners import RUNNERS, find_runner
from .._runners._calls import calls

_OLD_STYLE = " -W ignore::pytest.PytestDeprecationWarning"
_PYTEST_STYLE = re.compile(rb"^((import|from) pytest|(async )?def test)", re.M)
_PYTEST_FILES = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt")
# Options of a package's test script that only make a run slow, endless or short.
_UNWANTED = re.compile(r"(run|watch|dev|-w|--(run|watch\w*|coverage|typecheck|bail|ui)([=.].*)?)")


def find_test_command(
    root: Path, folder: Path, changed: Sequence[str], environ: Mapping[str, str]
) -> str:
    """Of the runners that the project has, the one for most of the ``changed`` files, or ""."""
    for place in dict.fromkeys((folder, root)):
        found = dict(_candidates(root, place, changed, environ))
        scores = {
            runner.name: sum(1 for path in changed if runner.modules.search(path))
            for runner in RUNNERS
            if runner.name in found
        }
        if scores:
            move = "" if place == root else f"cd {shlex.quote(os.path.relpath(place, root))} && "
            return move + found[max(scores, key=scores.__getitem__)]
    return ""


def _candidates(
    root: Path, place: Path, changed: Sequence[str], environ: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    python_tests = [path for path in changed if RUNNERS[0].modules.search(path)]
    is_project = place == root or any((place / name).exists() for name in _PYTEST_FILES)
    if python_tests and is_project:
        yield _python(root, place, python_tests, environ)
    yield from _javascript(root, place)
    if (place / "go.mod").exists():
        yield "go", "go test ./..."
    if b"[" in (manifest := _read(place / "Cargo.toml")):
        yield "cargo", "cargo test --offline" + " --workspace" * (b"[workspace]" in manifest)


def _python(
    root: Path, place: Path, tests: Sequence[str], environ: Mapping[str, str]
) -> tuple[str, str]:
    found = (file.parent for base in (place, root) for file in sorted(base.glob("*/pyvenv.cfg")))
    environments = list(found)
    with_pytest = [each for each in environments if any(each.glob("lib/*/site-packages/pytest"))]
    path = environ.get("PATH", "")
    if environments:
        python = shlex.quote(
            os.path.relpath((with_pytest or environments)[0] / "bin/python", place)
        )
    else:
        python = "python" if shutil.which("python", path=path) else "python3"
    sources = [_read(root / test) for test in tests[:20]]
    needs_pytest = any(_PYTEST_STYLE.search(text) for text in sources)
    # Where an environment lacks pytest, a mention of it in tox.ini is no reason to use it.
    if not environments or not any(b"unittest" in text for text in sources):
        mentions = (b"pytest" in _read(place / name) for name in _PYTEST_FILES)
        needs_pytest = needs_pytest or any(mentions) or (place / "pytest.ini").exists()
    # A package that is installed as a copy would be today's code in every task.
    is_editable = any(
        os.fsencode(root) in _read(file) or "editable" in file.name
        for each in environments
        for file in each.glob("lib/*/site-packages/*.pth")
    )
    if any(place.glob("src/*/__init__.py")) and not is_editable:
        python = f"PYTHONPATH=src {python}"
    if with_pytest or needs_pytest:
        # Where warnings are errors, today's pytest would reject the style of older commits.
        is_strict = any(b"filterwarnings" in _read(place / name) for name in _PYTEST_FILES)
        return "pytest", f"{python} -m pytest -q" + _OLD_STYLE * is_strict
    loose = (d for d in ("tests", "test") if any((place / d).glob("test*.py")))
    start = next((d for d in loose if not (place / d / "__init__.py").exists()), "")
    return "unittest", f"{python} -m unittest" + f" discover -s {start}" * bool(start)


def _javascript(root: Path, place: Path) -> Iterator[tuple[str, str]]:
    """The runner itself, with the options of the package's test script but not its linters."""
    if not (place / "package.json").exists():
        return
    scripted = find_runner(calls("npm test", lambda name: _read(place / name)))
    for name, words in (("vitest", ["run"]), ("jest", [])):
        program, variables = name, tuple[str, ...]()
        if scripted and scripted[0].name == name:
            program, *options = scripted[1].argv
            words = [*words, *(word for word in options if not _UNWANTED.fullmatch(word))]
            is_module = "--experimental-vm-modules" in scripted[1].typed
            variables = (
                scripted[1].variables or ("NODE_OPTIONS=--experimental-vm-modules",) * is_module
            )
        elif scripted:
            continue
        installed = (base / "node_modules/.bin" / program for base in (place, root))
        if file := next(filter(Path.exists, installed), None):
            yield name, " ".join([*variables, shlex.join([os.path.relpath(file, place), *words])])


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
