"""What a workspace borrows from the user's clone: dependencies and generated files."""

import csv
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import omd_sandbox
from omd_contracts.secrets import is_secret_file
from omd_core import App, OmdError, inside

from ._git import git
from ._mirror import Copy, Source
from ._trees import EXECUTABLE, LINK, File, read_file, relative_path
from ._worktree import belongs_in_a_task

MAX_FILES = 1_000_000
# A larger file is shared through a link, read-only.
_MAX_COPIED_BYTES = 64 << 20
_MAX_GENERATED_BYTES = 256 << 20
_MAX_REWRITTEN_BYTES = 1 << 20
_DEPENDENCIES = ("node_modules", "vendor", ".yarn")
# These are made from today's code, so they would give away what a later commit did.
_DERIVED = re.compile(
    r"(^|/)(dist|build|_build|target|out|site|coverage|htmlcov|tmp|logs?|[^/]*[._]cache|"
    r"\.(tox|nox|next|nuxt|turbo|gradle|idea|vscode|hypothesis|coverage[^/]*|eslintcache))(/|$)"
    r"|\.(log|orig|rej|bak|sw.|patch|diff|pyc|tsbuildinfo|whl|tgz|md|test|out)$|~$"
)
_COMPILED_JAVASCRIPT = ("lib", "es", "esm", "cjs", "umd")
_CACHES = re.compile(r"(^|/)(\.git|node_modules/\.(cache|vite|vitest|vite-temp))$")
# Installers write absolute paths into these.
_HOLDS_PATHS = re.compile(
    r"(^|/)(\.?bin/[^/]+|pyvenv\.cfg|direct_url\.json|\.modules\.yaml|\.pnpm-workspace-state[^/]*|"
    r"(__editable__|_editable_|_[^/]*_editable)[^/]*\.py|[^/]+\.(pth|egg-link))$"
)


def lendable(app: App, root: Path) -> list[str]:
    """The paths that Git ignores in the clone and that its tests may need."""
    options = ("--others", "--exclude-standard", "--directory", "-z")
    ignored, untracked = (
        {name.rstrip("/") for name in os.fsdecode(output).split("\0") if name}
        for output in (git(app, root, "ls-files", *options, *more) for more in (["-i"], []))
    )
    # A virtual environment ignores itself, so Git may list what it holds instead.
    listed = ignored | untracked
    tops = listed | {os.path.dirname(name) for name in listed if name.endswith("/pyvenv.cfg")}
    found: list[str] = []
    for name in sorted(tops):
        if any(name.startswith(f"{other}/") for other in found):
            continue
        if not belongs_in_a_task(name) or is_secret_file(name) or _DERIVED.search(name):
            continue
        path = root / name
        if path.name in _COMPILED_JAVASCRIPT and path.with_name("package.json").exists():
            continue
        # Git also lists a folder of which it ignores every entry. The entries are judged instead.
        whole = name in ignored and not any(other.startswith(f"{name}/") for other in ignored)
        if _is_environment(path) or (whole and _is_small_and_no_checkout(path)):
            found.append(name)
    return found


def _is_environment(path: Path) -> bool:
    markers = (path / "pyvenv.cfg", path / "conda-meta")
    return path.name in _DEPENDENCIES or any(map(os.path.exists, markers))


def _is_small_and_no_checkout(path: Path) -> bool:
    size = path.lstat().st_size
    for folder, folders, files in os.walk(path):
        size += sum(4096 + os.lstat(f"{folder}/{name}").st_size for name in files)
        if size > _MAX_GENERATED_BYTES or ".git" in (*folders, *files):
            return False
    return size <= _MAX_GENERATED_BYTES


class Loan:
    """One lent path as a workspace gets it: a private copy whose own paths lead to the workspace.

    ``shared`` are the originals that it only links to, which must stay readable.
    """

    def __init__(
        self, app: App, name: str, source: Path, origin: Path | None, workspace: Path
    ) -> None:
        name, private = relative_path(name), (app.home.root, *omd_sandbox.base_policy(app).hide)
        if not source.exists() or any(inside(source, place) for place in private):
            raise OmdError(f"cannot borrow {source}: it is missing, hidden, or OMD's own.")
        real = source.resolve()
        self._moves = {str(source): str(workspace / name), str(real): str(workspace / name)}
        beside = str(source).removesuffix(f"/{name}")
        for project in (origin, beside if _is_environment(source) else None):
            if project:
                self._moves.setdefault(str(project), str(workspace))
        self.shared: list[Path] = []
        self.files: dict[str, Source] = {}
        if _is_environment(source) or (origin and inside(source, origin)):
            self.files = dict(self._walk(name, str(real), private))
            if origin:
                self._make_editable(name, real, origin, workspace)
        else:
            self.files[name] = self._share(str(source))

    def _walk(self, top: str, real: str, private: tuple[Path, ...]) -> Iterator[tuple[str, Source]]:
        queue, hidden = [(top, real)], set(map(os.path.realpath, private))
        # Packages ship sample keys that their code reads; anything else may hold the user's own.
        packages = _is_environment(Path(real))
        for name, path in queue:
            if len(queue) > MAX_FILES:
                raise OmdError(f"cannot borrow {real}: it holds more than {MAX_FILES:,} files.")
            secret = not packages and name != top and is_secret_file(name)
            if secret or path in hidden or _CACHES.search(name):
                continue
            if os.path.islink(path):
                yield name, File(os.fsencode(self._target(name, path)), LINK)
            elif os.path.isdir(path):
                queue += [(f"{name}/{each}", f"{path}/{each}") for each in os.listdir(path)]
            elif os.path.isfile(path):
                yield name, self._file(name, path)

    def _make_editable(self, name: str, real: Path, origin: Path, workspace: Path) -> None:
        """Point a plain ``pip install .`` at the workspace: its copy holds every later fix."""
        for record in real.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError, KeyError):
                facts = json.loads(record.read_bytes())
                project = Path(unquote(urlsplit(facts["url"]).path))
                if facts["dir_info"].get("editable") or not project.is_relative_to(origin):
                    continue
                packages = f"{name}/{record.parents[1].relative_to(real)}"
                for path, *_ in csv.reader(record.with_name("RECORD").read_text().splitlines()):
                    if not path.startswith(("..", record.parent.name)):
                        self.files.pop(f"{packages}/{path}", None)
                code = project / "src" if (project / "src").is_dir() else project
                line = os.fsencode(workspace / code.relative_to(origin)) + b"\n"
                self.files[f"{packages}/{record.parent.stem}.pth"] = File(line)

    def _file(self, name: str, path: str) -> Source:
        size = os.path.getsize(path)
        if size > _MAX_COPIED_BYTES and "/bin/" not in path:
            return self._share(path)
        if size <= _MAX_REWRITTEN_BYTES and _HOLDS_PATHS.search(name):
            file = read_file(Path(path))
            text = os.fsdecode(file.content)
            if "\0" not in text and (rewritten := moved(text, self._moves)) != text:
                script = _startable(text, rewritten, self._moves) if file.mode == EXECUTABLE else ""
                return File(os.fsencode(script or rewritten), file.mode)
        return Copy(path)

    def _share(self, path: str) -> File:
        self.shared.append(Path(path))
        return File(os.fsencode(path), LINK)

    def _target(self, name: str, path: str) -> str:
        target = os.readlink(path)
        if os.path.normpath(os.path.join(os.path.dirname(name), target)).startswith(("..", "/")):
            return moved(os.path.normpath(os.path.join(os.path.dirname(path), target)), self._moves)
        return target


def moved(text: str, moves: Mapping[str, str]) -> str:
    """``text`` with each folder that is a key of ``moves`` replaced, the longest first."""
    folders = "|".join(map(re.escape, sorted(filter(None, moves), key=len, reverse=True)))
    pattern = rf"(?<![\w.-])(?:{folders})(?![\w.-])"
    return re.sub(pattern, lambda match: moves[match[0]], text) if folders else text


def _startable(old: str, new: str, moves: Mapping[str, str]) -> str:
    """The script with a shell launcher if its ``#!`` path is too long or has a space; else ""."""
    match = re.match(r"#!(\S+/python[\d.]*)\n", old)
    python = moved(match[1], moves) if match else ""
    if " " not in python and len(python) < 125:
        return ""
    body = new.partition("\n")[2]
    return f"#!/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''\n{body}"
