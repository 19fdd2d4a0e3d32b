"""A reusable place that prepares a task's workspace and runs confined commands in it."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache as remembered
from functools import partial
from pathlib import Path

import attrs

import omd_sandbox
from omd_core import App, OmdError, digest, redact
from omd_sandbox.background import Stopped

from . import _caches
from ._git import SUBMODULE, Blob
from ._hiding import answers, asset_homes, opened_credentials
from ._lending import Loan, moved
from ._mirror import EMPTY_FOLDER, Copy, Mirror, Source
from ._recipes import Recipe, StartingFiles, tracked_files
from ._repository import Commit, Repositories
from ._trees import File, relative_path, remove
from ._worktree import belongs_in_a_task

SETUP_SECONDS = 1800
REDIRECT = Path(__file__).parent / "redirect"
_MAX_OUTPUT = 4 << 20
_MAX_KEPT_BYTES = 2 << 30
_MANIFESTS = ("Cargo.toml", "go.mod")


@attrs.define
class _Built:
    """What a recipe needed Git and its set-up for, kept in ``folder`` to be laid again."""

    folder: Path
    commit: Commit | None
    git: dict[str, Source] = attrs.field(factory=dict)
    made: dict[str, Source | None] = attrs.field(factory=dict)
    size: int = 0
    is_warm: bool = False


class Site:
    """A workspace for one thread at a time. ``keeps(path, blob id)`` filters a commit's files.

    The agent may be given ``shared``, which holds the workspace, and nothing else of ``folder``.
    Any thread may set ``is_stopped``, after which ``prepare`` raises.
    """

    is_stopped = is_offline = False

    def __init__(
        self,
        app: App,
        folder: Path,
        hide: Sequence[Path] = (),
        keeps: Callable[[str, str], bool] = lambda path, _: belongs_in_a_task(path),
    ) -> None:
        self._app, self._hide, self._store = app, hide, folder / "store"
        self.shared, self.workspace = folder / "shared", folder / "shared" / "project"
        for made in (self._store, self.workspace):
            made.mkdir(parents=True)
        self._mirror = Mirror(self.workspace, self._store)
        self._repositories = Repositories(app, self._store, self.workspace, keeps)
        self._built: dict[object, _Built] = {}
        self.hidden, self.opened = remembered(self._hidden), remembered(self._opened)
        self._loan = remembered(partial(Loan, app, workspace=self.workspace))
        self._recipe, self._layout = Recipe(), dict[str, Source]()
        self._current: _Built | None = None
        # Checks hold hidden tests and run solutions, so no agent gets what they cached.
        self._check_cache = _caches.CacheCopy(self._store / "checks", self._store)
        self._copied_for_checks: Path | None = None

    def prepare(self, recipe: Recipe) -> Path:
        """Make the workspace what the recipe says, whatever was done to it since."""
        if self.is_stopped:
            raise Stopped
        key, mirror = recipe.key, self._mirror
        last, self._current, self._recipe = self._current, None, recipe
        try:
            mirror.discard(mirror.differences())
            if (built := self._built.get(key)) is None:
                built = self._build(recipe)
                self._remember(key, built)
            elif built is not last:
                self._layout = self._layout_of(recipe, built)
            self._current = built
            self.restore([])
        except OSError as error:
            self._current = None
            raise OmdError(f"The workspace could not be prepared: {error}") from None
        return self.workspace

    @property
    def start(self) -> Mapping[str, bytes]:
        """The regular files as ``prepare`` left them, but for Git's and the lent ones."""
        return StartingFiles(self._layout, [".git", *self._recipe.lend], self._content)

    @property
    def cache(self) -> Path:
        """The package caches of set-up, shared by the tasks of one clone. Others get copies."""
        recipe = self._recipe
        # Tasks of no clone share one if they have the same manifests.
        key = recipe.origin or sorted(path for path in recipe.files if path.endswith(_MANIFESTS))
        cache = self._store / f"cache-{digest(str(key))[:12]}"
        if not cache.exists():
            _caches.create(self._app, cache, self.workspace, recipe.origin)
        return cache

    def reset_caches(self, of_the_agent: _caches.CacheCopy) -> None:
        """Remove what earlier trials, and the checks of their work, have cached."""
        assert self._current, "prepare comes first"
        of_the_agent.refresh(self.cache)
        self._copied_for_checks = None
        if not self._current.is_warm and (command := _caches.go_warm_up(self._layout)):
            self._check_cache.refresh(self.cache)
            for copy in (of_the_agent, self._check_cache):
                self.run(command, seconds=SETUP_SECONDS, cache=copy.root)
                copy.keep_changes()
            self.restore(self.changed())
        self._current.is_warm = True

    def changed(self) -> list[str]:
        """The files that were added, removed or written to since ``prepare``, Git's own aside."""
        mirror = self._mirror
        tops = [top for top in mirror.differences() if top.partition("/")[0] != ".git"]
        found = {p for top in tops for p in (*mirror.laid_below(top), *mirror.present_below(top))}
        return sorted(p for p in found if _is_file(self.workspace / p, self._layout.get(p)))

    def restore(self, paths: Iterable[str]) -> None:
        """Put these files and folders back as ``prepare`` left them, or remove them if new."""
        mirror, built = self._mirror, self._current
        assert built, "prepare comes first"
        if wanted := {relative_path(path) for path in paths}:
            around = {str(parent) for path in wanted for parent in Path(path).parents}
            for top in mirror.differences():
                if not wanted.isdisjoint((top, *map(str, Path(top).parents))):
                    mirror.discard([top])
                elif top in around:
                    self._restore_inside(top, wanted)
        mirror.lay(
            self._layout,
            lambda blobs: self._repositories.check_out(built.folder / "git", built.commit, blobs),
        )

    def run(
        self,
        command: str,
        *,
        seconds: float,
        network: bool = False,
        env: Mapping[str, str] | None = None,
        cache: Path | None = None,
        write: Sequence[Path] = (),
    ) -> tuple[int | None, str]:
        """A confined ``sh`` command's exit code (``None`` if out of time) and its output."""
        base, recipe = omd_sandbox.base_policy(self._app), self._recipe
        cache = cache or self._cache_of_checks()
        opened = self.opened(recipe.origin)
        # The workspace lies in OMD's state; all the rest of that stays hidden and unwritable.
        policy = attrs.evolve(
            base,
            read=["/", *opened, *self.readable(recipe), *omd_sandbox.python_paths()],
            write=[self.workspace, cache, *write],
            hide=[
                *(path for path in base.hide if path not in opened),
                *self.hidden(recipe.origin),
            ],
            protect=(),
            temp=True,
            sockets=opened,
            network=network and not self.is_offline,
        )
        environ = omd_sandbox.scrubbed_environment(self.environment([recipe.origin]))
        environ |= {"PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": "1"}
        environ |= omd_sandbox.cache_variables(cache)
        done = omd_sandbox.run(
            ["/bin/sh", "-c", f"exec 2>&1\n{command}"],
            policy,
            env={**environ, **(env or {})},
            cwd=self.workspace,
            timeout=seconds,
            max_output=_MAX_OUTPUT,
        )
        # The command's own errors went to standard output, so these are the sandbox's.
        if done.stderr and done.returncode and not done.stdout and not done.timed_out:
            raise OmdError(f"`{command}` did not start: {done.stderr.decode(errors='replace')}")
        return None if done.timed_out else done.returncode, done.stdout.decode(errors="replace")

    def environment(self, origins: Iterable[Path | None]) -> dict[str, str]:
        """The user's environment, with each path in one of their clones leading here instead."""
        clones = sorted({str(origin) for origin in origins if origin}, reverse=True)
        moves = dict.fromkeys(clones, str(self.workspace))
        environ = {
            name: value if name in ("HOME", "DSH_HOME") else moved(value, moves)
            for name, value in self._app.environ.items()
        }
        environ |= omd_sandbox.npm_settings_without_secrets(self._app.environ)
        if clones:
            environ["TRIAL_PROJECTS"] = os.pathsep.join([str(self.workspace), *clones])
            paths = filter(None, [str(REDIRECT), environ.get("PYTHONPATH")])
            environ["PYTHONPATH"] = os.pathsep.join(paths)
        return environ

    def _hidden(self, origin: Path | None) -> list[Path]:
        own = [origin, _caches.session_cache(self._app, origin)] if origin else []
        return [*answers(self._app, [*self._hide, *own]), *asset_homes(self._app)]

    def _opened(self, origin: Path | None) -> list[Path]:
        """The credentials that the user has made readable in the project's sessions."""
        return opened_credentials(self._app, [origin, *self._hide])

    def readable(self, recipe: Recipe) -> list[Path]:
        """The originals that the recipe's workspace links to."""
        loans = (self._loan(name, source, recipe.origin) for name, source in recipe.lend.items())
        return [path for loan in loans for path in loan.shared]

    def _cache_of_checks(self) -> Path:
        if self._copied_for_checks != self.cache:
            self._check_cache.refresh(self.cache)
            self._copied_for_checks = self.cache
        return self._check_cache.root

    def _set_up(self, command: str) -> None:
        self._copied_for_checks = None
        code, output = self.run(command, seconds=SETUP_SECONDS, network=True, cache=self.cache)
        if code != 0:
            ending = "ran out of time" if code is None else f"exited with {code}"
            said = redact(output[-2000:].strip())
            raise OmdError(f"The set-up command `{command}` {ending}: {said}")

    def _content(self, path: str) -> bytes:
        source, built = self._layout[path], self._current
        assert built, "prepare comes first"
        if isinstance(source, File):
            return source.content
        if isinstance(source, Copy):
            return Path(source.path).read_bytes()
        if self._mirror.is_intact(path):
            return (self.workspace / path).read_bytes()
        return self._repositories.content(built.folder / "git", built.commit, path)

    def _restore_inside(self, top: str, wanted: set[str]) -> None:
        """Restore those of ``wanted`` that lie in ``top``, a folder that is new or was replaced."""
        path = self.workspace / top
        if next(self._mirror.laid_below(top), None) or path.is_symlink():
            self._mirror.discard([top])
            return
        for name in wanted:
            inner = self.workspace / name
            is_direct = os.path.realpath(inner.parent) == str(inner.parent)
            if name.startswith(f"{top}/") and is_direct and inner.parent.is_dir():
                remove(inner)

    def _build(self, recipe: Recipe) -> _Built:
        commit = None
        if recipe.commit:
            if recipe.origin is None:
                raise OmdError(f"No repository is known to hold the commit {recipe.commit}.")
            commit = self._repositories.read(recipe.origin, recipe.commit)
        built = _Built(self._store / os.urandom(4).hex(), commit)
        tracked = tracked_files(recipe, commit)

        def make_repository(blobs: list[str]) -> None:
            folder, lent = built.folder / "git", list(recipe.lend)
            built.git = self._repositories.build(folder, commit, tracked, lent, blobs)

        self._layout = self._layout_of(recipe, built)
        # The packs that the last repository shares with this one need not be copied again.
        shared = {p: s for p, s in self._mirror.laid.items() if p.startswith(".git/objects/pack/")}
        self._mirror.lay(self._layout | shared, make_repository)
        if not built.git:
            make_repository([])
        self._layout |= built.git
        self._mirror.lay(self._layout, make_repository)
        for command in recipe.setup:
            self._set_up(command)
        if recipe.setup:
            built.made = self._mirror.adopt(built.folder / "made")
            self._layout = dict(self._mirror.laid)
        built.size = sum(path.lstat().st_size for path in built.folder.rglob("*"))
        return built

    def _remember(self, key: object, built: _Built) -> None:
        while self._built and sum(b.size for b in self._built.values()) > _MAX_KEPT_BYTES:
            remove(self._built.pop(next(iter(self._built))).folder)
        self._built[key] = built

    def _layout_of(self, recipe: Recipe, built: _Built) -> dict[str, Source]:
        layout: dict[str, Source] = {**tracked_files(recipe, built.commit)}
        lend = dict(recipe.lend)
        for path in [p for p, s in layout.items() if isinstance(s, Blob) and s.mode == SUBMODULE]:
            layout[path] = EMPTY_FOLDER
            if recipe.origin and (recipe.origin / path / ".git").exists():
                del layout[path]
                lend[path] = recipe.origin / path
        for name, source in lend.items():
            layout = {**self._loan(name, source, recipe.origin).files, **layout}
        layout |= built.git
        for path, made in built.made.items():
            layout.pop(path, None)
            layout |= {path: made} if made else {}
        return layout


def _is_file(path: Path, laid: Source | None) -> bool:
    return laid not in (None, EMPTY_FOLDER) or path.is_symlink() or path.is_file()
