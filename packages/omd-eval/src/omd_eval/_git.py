"""Reads the user's repository with Git."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import omd_sandbox
from omd_core import App, OmdError

from ._trees import MAX_BYTES, refuse_if_large

SUBMODULE = 0o160000


class Blob(NamedTuple):
    """A file that Git checks out."""

    mode: int
    id: str


def files_of(app: App, root: Path, commit: str) -> dict[str, Blob]:
    # Not `git archive`, which leaves out what .gitattributes marks export-ignore.
    files = {}
    for line in os.fsdecode(git(app, root, "ls-tree", "-rz", commit)).split("\0")[:-1]:
        facts, _, path = line.partition("\t")
        mode, _, blob = facts.split(" ")
        files[path] = Blob(int(mode, 8), blob)
    return files


def differences(app: App, root: Path, old: str, new: str) -> dict[str, tuple[Blob, Blob]]:
    """Each changed file in the two commits. Where it is missing, its mode is 0."""
    words = os.fsdecode(git(app, root, "diff-tree", "-r", "-z", old, new, "--")).split("\0")
    changes = {}
    for facts, path in zip(words[::2], words[1::2], strict=False):
        old_mode, mode, old_id, blob, _ = facts[1:].split(" ")
        changes[path] = Blob(int(old_mode, 8), old_id), Blob(int(mode, 8), blob)
    return changes


def contents(app: App, root: Path, blobs: Iterable[Blob]) -> dict[Blob, bytes]:
    wanted = [blob for blob in dict.fromkeys(blobs) if blob.mode]
    refuse_if_large(f"a commit of {root}", len(wanted), 0)
    output = git(app, root, "cat-file", "--batch", given="".join(f"{b.id}\n" for b in wanted))
    found, at = {}, 0
    for blob in wanted:
        start = output.index(b"\n", at) + 1
        size = output[at:start].split()[-1]
        if not size.isdigit():
            raise OmdError(f"the file {blob.id[:12]} is not in this partial clone")
        found[blob], at = output[start : start + int(size)], start + int(size) + 1
    return found


def git(app: App, root: Path, *arguments: str, given: str = "") -> bytes:
    """Run Git in the sandbox, because a repository's configuration can name programs to run."""
    base = omd_sandbox.base_policy(app)
    done = omd_sandbox.run(
        [git_program(app), "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
        omd_sandbox.Policy(hide=base.hide, network=False, backend=base.backend),
        env=omd_sandbox.scrubbed_environment(app.environ),
        cwd=root,
        input=given,
        timeout=120,
        max_output=MAX_BYTES,
    )
    if done.truncated:
        raise OmdError(f"git {arguments[0]} gave more than {MAX_BYTES >> 20} MiB from {root}")
    if done.returncode:
        raise OmdError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def git_program(app: App) -> Path:
    if (program := app.shared(_find_git)) is None:
        raise OmdError("Evals need Git, and it is not on PATH.")
    return program


def _find_git(app: App) -> Path | None:
    return omd_sandbox.find_program(app, "git")
