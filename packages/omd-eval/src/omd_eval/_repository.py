"""Builds a workspace's Git repository: one commit, and no object of any later state."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import attrs

import omd_sandbox
from omd_core import App, OmdError

from ._git import SUBMODULE, Blob, differences, files_of, git, git_program
from ._mirror import EMPTY_FOLDER, Copy, Source
from ._trees import File, Tree

_SECONDS = 1800
_SETTINGS = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_PARAMETERS": "'core.fsync=none' 'core.compression=1' 'safe.directory=*'",
    **{f"GIT_{role}_NAME": "user" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "user@localhost" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_DATE": "2020-01-01T00:00:00Z" for role in ("AUTHOR", "COMMITTER")},
}
_CONFIG = """\
[core]
\trepositoryformatversion = 1
\tbare = false
[extensions]
\tobjectformat = {}
[gc]
\tauto = 0
[maintenance]
\tauto = false
"""
_CHECK_OUT = '"$GIT" checkout-index -f -z --stdin'
_BUILD = f"""
if [ -s "$WORK/shared" ]; then
  "$GIT" pack-objects -q --window=0 "$SHARED/pack" <"$WORK/shared" >/dev/null &
  packing=$!
fi
if [ -s "$WORK/own" ]; then
  GIT_ALTERNATE_OBJECT_DIRECTORIES= "$GIT" -c fastimport.unpackLimit=0 fast-import --quiet \\
    --depth=0 <"$WORK/own"
fi
"$GIT" update-index -z --replace --index-info <"$WORK/entries"
if [ -s "$WORK/paths" ]; then {_CHECK_OUT} -u <"$WORK/paths"; fi
tree=$("$GIT" write-tree --missing-ok)
commit=$("$GIT" commit-tree -m Start "$tree")
echo "$commit" >"$GIT_DIR/refs/heads/main"
"$GIT" rev-list --objects --filter=blob:none --no-object-names "$commit" >>"$WORK/borrowed"
"$GIT" pack-objects -q --window=0 "$GIT_DIR/objects/pack/pack" <"$WORK/borrowed" >/dev/null
if [ -n "$packing" ]; then wait "$packing"; fi
"""


@attrs.define(eq=False)
class _Base:
    """A commit whose files are packed once, in ``packs``, for all that descend from it."""

    origin: Path
    commit: str
    objects: str
    files: dict[str, Blob]
    packs: Path


@attrs.frozen(eq=False)
class Commit:
    """A commit of the user's clone, as its differences from an ancestor."""

    base: _Base
    changes: Mapping[str, Blob | None]

    def files(self) -> dict[str, Blob]:
        return {path: blob for path, blob in {**self.base.files, **self.changes}.items() if blob}


class Repositories:
    """Git's work for one workspace. ``keeps(path, id)`` says which files of a commit belong in it.

    Git runs on repositories in ``store``, which the agent cannot reach, and only reads the clone.
    """

    def __init__(
        self, app: App, store: Path, workspace: Path, keeps: Callable[[str, str], bool]
    ) -> None:
        self._app, self._store, self._workspace, self._keeps = app, store, workspace, keeps
        self._bases: list[_Base] = []
        self._last: tuple[Path, str, dict[str, Blob]] | None = None

    def read(self, origin: Path, name: str) -> Commit:
        app = self._app
        try:
            asked = ("--path-format=absolute", "--git-path", "objects", f"{name}^{{commit}}")
            objects, commit = os.fsdecode(git(app, origin, "rev-parse", *asked)).splitlines()
        except OmdError:
            raise OmdError(f"{origin} does not hold the commit {name}. Fetch it first.") from None
        for base in (base for base in self._bases if base.origin == origin):
            if not git(app, origin, "rev-list", "-1", base.commit, f"^{commit}"):
                changes = differences(app, origin, base.commit, commit).items()
                return Commit(
                    base, {p: b if self._belongs(p, b) else None for p, (_, b) in changes}
                )
        files = {p: b for p, b in files_of(app, origin, commit).items() if self._belongs(p, b)}
        packs = self._store / f"packs-{len(self._bases)}"
        self._bases.append(_Base(origin, commit, objects, files, packs))
        return Commit(self._bases[-1], {})

    def _belongs(self, path: str, blob: Blob) -> bool:
        return bool(blob.mode) and self._keeps(path, blob.id)

    def build(
        self,
        folder: Path,
        commit: Commit | None,
        tracked: Mapping[str, Blob | File],
        untracked: Sequence[str],
        check_out: Sequence[str],
    ) -> dict[str, Source]:
        """Make the repository in ``folder``, and return the files of the workspace's ``.git``."""
        kind = "sha256" if commit and len(commit.base.commit) == 64 else "sha1"
        own = {path: file for path, file in tracked.items() if isinstance(file, File)}
        entries = {path: blob for path, blob in tracked.items() if isinstance(blob, Blob)}
        entries |= {p: Blob(f.mode, blob_id(f.content, kind)) for p, f in own.items()}
        _create(folder, kind, untracked)
        before: dict[str, Blob] = {}
        if self._last and self._last[1] == kind:
            # The last index knows which files are unchanged, which spares `git status` reading all.
            shutil.copy2(self._last[0] / "index", folder)
            before = self._last[2]
        listed = [f"0 {before[path].id}\t{path}\0" for path in before.keys() - entries.keys()]
        listed += [f"{b.mode:o} {b.id}\t{p}\0" for p, b in entries.items() if before.get(p) != b]
        unpacked = commit and not any(commit.base.packs.glob("*.idx"))
        inputs = {
            "shared": _ids(commit.base.files) if commit and unpacked else b"",
            "borrowed": _ids(commit.changes) if commit else b"",
            "own": _as_stream(own),
            "entries": os.fsencode("".join(listed)),
            "paths": _paths(check_out),
        }
        for name, content in inputs.items():
            (self._store / name).write_bytes(content)
        packs = commit.base.packs if commit else folder / "objects/pack"
        packs.mkdir(exist_ok=True)
        self._run(_BUILD, folder, commit, SHARED=str(packs))
        self._last = folder, kind, entries
        files: dict[str, Source] = {".git/refs/tags": EMPTY_FOLDER}
        files |= {f".git/objects/pack/{path.name}": Copy(str(path)) for path in packs.iterdir()}
        for path in folder.rglob("*"):
            # The loose objects are in the last pack too.
            if path.is_file() and len(path.parent.name) != 2:
                files[f".git/{path.relative_to(folder)}"] = Copy(str(path))
        return files

    def check_out(self, folder: Path, commit: Commit | None, paths: Sequence[str]) -> None:
        self._run(_CHECK_OUT, folder, commit, _paths(paths))

    def content(self, folder: Path, commit: Commit | None, path: str) -> bytes:
        """The file as a checkout would write it."""
        return self._run('"$GIT" cat-file --filters ":0:$FILE"', folder, commit, FILE=path)

    def _run(
        self, script: str, folder: Path, commit: Commit | None, given: bytes = b"", **names: str
    ) -> bytes:
        base = omd_sandbox.base_policy(self._app)
        objects = commit.base.objects if commit else ""
        policy = omd_sandbox.Policy(
            read=["/", *filter(None, [objects])],
            write=[self._store, self._workspace],
            hide=base.hide,
            network=False,
            backend=base.backend,
        )
        env = _SETTINGS | names | {"GIT": str(git_program(self._app)), "WORK": str(self._store)}
        env |= {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(self._workspace)}
        env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{objects}"' if ":" in objects else objects
        done = omd_sandbox.run(
            ["/bin/sh", "-ec", script],
            policy,
            env=env,
            cwd=self._workspace,
            input=given,
            timeout=_SECONDS,
            max_output=1 << 30,
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-1000:]
            raise OmdError(f"Git could not set up the workspace: {said}")
        return done.stdout


def blob_id(content: bytes, kind: str) -> str:
    return hashlib.new(kind, b"blob %d\0%b" % (len(content), content)).hexdigest()


def _create(folder: Path, kind: str, untracked: Sequence[str]) -> None:
    for name in ("objects/pack", "refs/heads", "info"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text("ref: refs/heads/main\n", "ascii")
    (folder / "config").write_text(_CONFIG.format(kind), "ascii")
    (folder / "info/exclude").write_bytes(os.fsencode("".join(f"/{p}\n" for p in untracked)))


def _ids(files: Mapping[str, Blob | None]) -> bytes:
    return "".join(f"{b.id}\n" for b in files.values() if b and b.mode != SUBMODULE).encode()


def _paths(paths: Sequence[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def _as_stream(files: Tree) -> bytes:
    return b"".join(b"blob\ndata %d\n%b\n" % (len(f.content), f.content) for f in files.values())
