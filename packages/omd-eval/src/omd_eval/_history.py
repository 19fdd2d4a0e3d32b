"""Reads commits: which ones change code and tests, and what a commit's fix and tests are."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs

from omd_core import App, OmdError, canonical_json, digest

from ._git import SUBMODULE, contents, differences, git
from ._roles import INLINE_TESTS, is_configuration, is_prose, is_test, split_rust, whole_files
from ._store import Store
from ._tasks import Task
from ._trees import File
from ._worktree import belongs_in_a_task


class LoggedCommit(NamedTuple):
    id: str
    parent: str
    paths: list[str]


@attrs.frozen
class Fix:
    """What a commit changed. ``shown`` are its checks as whole files, over the parent's code."""

    checks: dict[str, File]
    shown: dict[str, File]
    solution: dict[str, File]
    deleted_tests: list[str]
    deleted_code: list[str]
    before: dict[str, bytes]

    @property
    def tests(self) -> list[str]:
        """The changed files that hold tests or their data."""
        return [path for path in self.shown if is_test(path) or path not in self.checks]

    def added_lines(self, tree: dict[str, File]) -> Iterator[str]:
        for path, file in tree.items():
            old = self._old_lines(path)
            new = (line for line in file.content.splitlines() if line not in old)
            yield from (line.decode(errors="replace").strip() for line in new)

    def digest_of(self, tree: dict[str, File]) -> str:
        """Of the lines that came and went in these files, so it stays the same after a rebase."""
        lines = {
            path: sorted(map(digest, set(file.content.splitlines()) ^ self._old_lines(path)))
            for path, file in tree.items()
        }
        return digest(canonical_json(lines)) if any(lines.values()) else ""

    def _old_lines(self, path: str) -> set[bytes]:
        return set(self.before.get(path, b"").splitlines())


def recent_commits(app: App, root: Path, count: int) -> list[LoggedCommit]:
    """Newest first, without merges, whose changes are those of the commits they bring."""
    options = ("--no-merges", "--no-renames", "--no-show-signature", "--name-only", "-z")
    log = git(app, root, "log", f"-{count}", *options, "--format=%x01%H %P", "HEAD", "--")
    commits = []
    for entry in os.fsdecode(log).split("\x01")[1:]:
        head, *paths = entry.split("\0")
        commit, _, parent = head.partition(" ")
        commits.append(LoggedCommit(commit, parent, [path.lstrip("\n") for path in paths if path]))
    return commits


def may_change_code_and_tests(commit: LoggedCommit) -> bool:
    """Whether the commit's file names suggest both. A Rust file can hold code and tests."""
    paths = list(filter(belongs_in_a_task, commit.paths))
    has_tests = any(is_test(path) or path.endswith(".rs") for path in paths)
    return bool(commit.parent) and has_tests and any(map(_is_code, paths))


def _is_code(path: str) -> bool:
    return not (is_test(path) or is_configuration(path) or is_prose(path))


def message_of(app: App, root: Path, commit: str) -> str:
    options = ("-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B")
    return git(app, root, "log", *options, commit, "--").decode(errors="replace")


def read_fix(app: App, root: Path, parent: str, commit: str) -> Fix:
    changes = {
        path: sides
        for path, sides in differences(app, root, parent, commit).items()
        if belongs_in_a_task(path) and all(blob.mode != SUBMODULE for blob in sides)
    }
    blobs = contents(app, root, (blob for sides in changes.values() for blob in sides))
    fix = Fix({}, {}, {}, [], [], {p: blobs[old] for p, (old, _) in changes.items() if old.mode})
    for path, (old, new) in changes.items():
        # The runner's configuration is out of the agent's reach, so it comes with the tests.
        is_check = is_test(path) or is_configuration(path)
        if not new.mode:
            (fix.deleted_tests if is_check else fix.deleted_code).append(path)
            continue
        (fix.checks if is_check else fix.solution)[path] = File(blobs[new], new.mode)
        if path.endswith(".rs") and not is_check:
            old_code, old_tests = split_rust(blobs.get(old, b""))
            code, tests = split_rust(blobs[new])
            if tests and tests != old_tests:
                fix.checks[path + INLINE_TESTS] = File(tests)
                if code == old_code:
                    del fix.solution[path]
    fix.shown.update(whole_files(fix.checks, dict(fix.before)))
    return fix


def changes_code(fix: Fix) -> bool:
    return any(map(_is_code, (*fix.solution, *fix.deleted_code)))


def with_fix(app: App, task: Task, fix: Fix | None = None) -> Task:
    """The task with the checks and the solution that its ``fix`` and ``show_checks`` stand for."""
    spec, shown = task.spec, dict(task.checks)
    if spec.fix:
        try:
            fix = fix or read_fix(app, Path(task.repository), spec.commit, spec.fix)
        except OmdError as error:
            raise OmdError(
                f"{task.repository} lacks the commit {spec.commit[:12]} or {spec.fix[:12]}. In a "
                f"shallow clone, run `git fetch --unshallow`. ({error})"
            ) from None
        code, tests = (
            fix.digest_of(fix.solution),
            fix.digest_of({p: fix.shown[p] for p in fix.tests}),
        )
        Store(app).add_fix(spec.fix, code, tests)
        absent, deletes = (*spec.absent, *fix.deleted_tests), (*spec.deletes, *fix.deleted_code)
        shown = fix.shown | shown
        checks, solution = {**fix.checks, **task.checks}, {**fix.solution, **task.solution}
        task = task.with_spec(absent=absent, deletes=deletes)
        task = attrs.evolve(task, checks=checks, solution=solution)
    return attrs.evolve(task, fixture={**task.fixture, **shown}) if spec.show_checks else task
