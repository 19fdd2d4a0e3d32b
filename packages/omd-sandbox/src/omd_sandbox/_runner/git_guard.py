"""Decides which writes could make the user's own Git run a program.

Git takes settings and hooks from any folder that has ``objects`` and ``refs``, whatever leads
there: a ``.git`` folder, file or link, a worktree or a submodule. So every such folder is kept
free of unreviewed code, and a folder that holds some cannot become one.
"""

import os

from .git_config import Setting, is_inert, read_settings
from .git_pointers import Pointers
from .git_rebase import REBASE_STEPS
from .git_uses import GitUses, exists, names_in, trees_around
from .rules import Rules, under, within

MARKS = ("objects", "refs")
_IN_USE = "a Git hook, or a file that Git's settings run or include"
# Only a command that changes a repository from inside runs these. A prompt's `git status`, an
# editor's fetch and a push from elsewhere run none.
_DELIBERATE_HOOKS = """
    applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
    commit-msg post-commit pre-rebase post-checkout post-merge pre-push post-rewrite
"""


class GitGuard:
    """Its methods take real paths and give the reason for a refusal, or an empty text.

    They raise ``OSError`` when they cannot tell. ``temp`` is the command's own temp folder. If that
    is a private /tmp, a repository there may have aliases and most hooks: the user never enters it.
    """

    def __init__(self, rules: Rules, temp: str = "") -> None:
        self._rules = rules
        self._uses = GitUses(rules, lambda tree: self.pointers.pin_marker(tree))
        self.pointers: Pointers = Pointers(rules, self._uses, temp)

    def why_not_write(self, path: str) -> str:
        """For a file or link that would be created, changed or replaced."""
        folder, _, name = path.lower().rpartition("/")
        if is_settings_file(path):
            return f"{path} holds Git's settings; change them with `git config`"
        if name == REBASE_STEPS:
            return f"{path} can hold commands; replace it with `mv` or `sed -i`, which is allowed"
        is_marker = name == ".git" and os.path.dirname(path) in self._rules.write
        if is_marker or (name == "commondir" and folder.endswith("/.git")):
            return f"{path} says which repository this project belongs to"
        return self.why_not_change(path) or self.why_not_create(path, linked=True)

    def why_not_change(self, path: str) -> str:
        """The part of ``why_not_write`` that is about hooks and the files that settings name."""
        uses = self._uses.around(path.rpartition("/")[0])
        is_sample = path.endswith(".sample") and path not in uses.files
        if self._is_test_hook(path) and path not in uses.files:
            by_setting = [folder for folder in uses.folders if not folder.endswith(".git/hooks")]
            return f"{path} is {_IN_USE}" if under(path, by_setting) else ""
        if not is_sample and (_is_hook(path) or uses.covers(path)):
            return f"{path} is {_IN_USE}"
        return f"{path} holds {_IN_USE}" if uses.inside(path) else ""

    def why_not_create(self, path: str, *, linked: bool = False) -> str:
        """For anything new, an empty folder included. Only a new folder cannot be ``linked``."""
        folder, _, name = path.rpartition("/")
        if name.lower() == ".git" and not os.path.isfile(path):
            return self._why_not_tree(folder, linked)
        return self.why_not_repository(folder) if completes(path) else ""

    def why_not_folder(self, path: str) -> str:
        """For a new folder, or a link. A rebase with the strategy "x/y" runs ./git-merge-x/y."""
        folder, _, name = path.rpartition("/")
        if name.lower().startswith("git-merge-") and exists(f"{folder}/.git"):
            return f"{path} could hold a merge strategy for Git"
        return self.pointers.why_not_folder(path)

    def why_not_remove(self, path: str) -> str:
        """The project's own hooks stay, as they could not be put back. A nested clone may go."""
        if path.endswith(".sample") or is_settings_file(path):
            return ""
        for root in self._rules.write:
            if within(path, root) and self._uses.around(root).covers(path):
                return f"{path} is {_IN_USE}"
        return ""

    def is_tracked_hook(self, path: str) -> bool:
        """Whether ``path`` is guarded, yet in a working tree, where a checkout may change it."""
        return "/.git/" not in path and self._uses.around(path.rpartition("/")[0]).covers(path)

    def original_of(self, path: str) -> str:
        """The project's own copy of a hook in a new worktree; empty if it has none."""
        for tree in trees_around(path.rpartition("/")[0])[:1]:
            for project in self._uses.project_trees():
                same = project + path.removeprefix(tree)
                if self.is_tracked_hook(same) and os.path.isfile(same):
                    return same
        return ""

    def why_not_move(self, source: str, target: str) -> str:
        """Why a folder's content forbids moving it. ``target`` is judged apart, as a write."""
        as_repository = is_repository(source) or target.lower().endswith("/.git")
        if as_repository and (reason := self.why_not_repository(source)):
            return reason
        is_file = os.path.isfile(source) and not os.path.islink(source)
        if is_file:
            return ""
        if os.path.islink(source):
            return self.why_not_folder(target) or self.pointers.why_not_link(target)
        # Higher up, a relative path in a .git file could lead out of the workspace.
        for folder, _, files in os.walk(source) if target.count("/") < source.count("/") else ():
            if ".git" in files:
                self.pointers.pin_marker(folder)
        return self.why_not_folder(target) or self.pointers.why_not_move(source, target)

    def why_not_repository(self, folder: str) -> str:
        hooks, config = f"{folder}/hooks", f"{folder}/config"
        active = (f"{hooks}/{name}" for name in names_in(hooks) if not name.endswith(".sample"))
        if os.path.islink(hooks) or not all(map(self._is_test_hook, active)):
            return f"{hooks} holds Git hooks"
        if os.path.lexists(config) and (os.path.islink(config) or not os.path.isfile(config)):
            return f"{config} is not an ordinary file"
        try:
            return self.why_not_settings(config, [], read_settings(config))
        except ValueError as error:
            return f"{config} cannot be checked: {error}"

    def why_not_settings(self, path: str, old: list[Setting], new: list[Setting]) -> str:
        known = set(old)
        for key, value in new:
            if (key, value) in known or is_inert(key, value):
                continue
            if key.startswith("alias.") and self.pointers.is_private(path):
                continue
            # Test suites turn hooks off in the repositories that they make.
            if (key, value) == ("core.hookspath", os.devnull) and not self._is_projects(path):
                continue
            if key != "core.worktree" or not self._is_submodule_tree(path, value):
                return f"the Git setting {key} could run a program"
        return ""

    def _is_test_hook(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        is_deliberate = name.partition(".")[0] in _DELIBERATE_HOOKS.split()
        return is_deliberate and folder.endswith("/hooks") and self.pointers.is_private(path)

    def _is_projects(self, config: str) -> bool:
        return any(config == f"{tree}/.git/config" for tree in self._uses.project_trees())

    def _is_submodule_tree(self, config: str, value: str) -> bool:
        tree = os.path.realpath(os.path.join(os.path.dirname(config), value))
        is_near = self.pointers.is_temporary(config) and self.pointers.is_temporary(tree)
        is_module = "/modules/" in config.rpartition(".git")[2]
        return is_module and (is_near or self._rules.writable(tree))

    def _why_not_tree(self, folder: str, linked: bool) -> str:
        """Settings with relative paths would start to mean what the folder already holds."""
        before = self._uses.around(os.path.dirname(folder))
        for path in self._uses.in_tree(folder, linked=linked).inside(folder):
            if not within(path, f"{folder}/.git") and not before.covers(path) and exists(path):
                return f"{path} would become {_IN_USE}"
        return ""


def is_repository(folder: str) -> bool:
    return folder.lower().endswith("/.git") or all(exists(f"{folder}/{mark}") for mark in MARKS)


def is_settings_file(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return name.lower() == "config.worktree" or (name.lower() == "config" and is_repository(folder))


def completes(path: str) -> bool:
    """Whether creating ``path`` turns its folder into a repository."""
    folder, _, name = path.rpartition("/")
    if name.lower() not in MARKS or exists(path):
        return False
    return all(mark == name.lower() or exists(f"{folder}/{mark}") for mark in MARKS)


def _is_hook(path: str) -> bool:
    if "/hooks" not in path.lower():
        return False
    names = path.split("/")
    folders = ("/".join(names[:at]) for at, name in enumerate(names) if name.lower() == "hooks")
    return any(map(is_repository, folders))
