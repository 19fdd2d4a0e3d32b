"""Keeps ``.git`` and ``commondir`` files from leading to a repository that the agent cannot write.

Git would use that repository's hooks and settings here, where their relative paths name the
agent's files. A path that is harmless when it is written must stay so, whatever is later moved or
replaced by a link. Three kinds do: ``../..`` in ``commondir``; one into the ``worktrees`` or
``modules`` of a repository around the file, where no link may be made; and one through a *pin*, a
folder that only its target has and that no link may be named like.
"""

import os

from .caller import Place
from .git_config import read_text
from .git_uses import GitUses, names_in
from .rules import Rules, Unenforceable, hold, under, within

_PIN, _LASTING_PIN = "omd-pin-", "omd-pin-lasting-"
_LINKED = ("worktrees", "modules")
_ELSEWHERE = "could lead Git to the hooks and settings of another repository"


def is_pointer(path: str) -> bool:
    return path.rpartition("/")[2].lower() in (".git", "commondir")


def why_not_unchecked(path: str) -> str:
    """For anything but a folder that would get this name without a look at its content."""
    return f"{path} {_ELSEWHERE}" if is_pointer(path) else ""


def link_text(path: str, text: str) -> str:
    """What to store in a new link. With a final slash it can never be read as a file.

    pnpm links to the npm package ``commondir`` by that name.
    """
    folder, _, name = path.rpartition("/")
    to_folder = name.lower() == "commondir" and not os.path.isfile(os.path.join(folder, text))
    return f"{text.rstrip('/')}/" if to_folder and text else text


class Pointers:
    """``temp`` is the command's own temp folder, which nothing outside it may point into."""

    def __init__(self, rules: Rules, uses: GitUses, temp: str) -> None:
        self._rules, self._uses, self._temp = rules, uses, temp
        self._missing_pins: dict[str, str] = {}

    def is_temporary(self, path: str) -> bool:
        return bool(self._temp) and within(path, self._temp) and not under(path, self._rules.write)

    def is_private(self, path: str) -> bool:
        """Only bubblewrap's /tmp is. A link in the workspace can lead the user into any other."""
        return self._temp == "/tmp" and self.is_temporary(path)

    def checked(self, path: str, text: str) -> tuple[str, str]:
        """What to store in place of ``text``, and the reason to refuse it, if there is one."""
        folder, _, name = path.rpartition("/")
        is_marker = name.lower() == ".git"
        if not text or (is_marker and not text.lstrip().startswith("gitdir:")):
            return text, ""
        named = text.strip().removeprefix("gitdir:").strip()
        above, _, last = named.removesuffix("/..").rpartition("/")
        named = above if last.startswith(_PIN) else named
        target = os.path.realpath(os.path.join(folder, named)) if named.isprintable() else "/"
        is_near = self.is_temporary(path) and self.is_temporary(target)
        if is_near or self._rules.writable(target):
            if is_marker:
                return f"gitdir: {self._lasting_path(named, target)}\n", ""
            if target == os.path.normpath(f"{folder}/../.."):
                return "../..\n", ""
        return "", f"{path} {_ELSEWHERE}"

    def pin_marker(self, tree: str) -> None:
        """Pin a ``.git`` file that the user made, before the agent changes anything in its tree."""
        text = _marker_text(tree).strip()
        named = text.removeprefix("gitdir:").strip()
        if named == text or _PIN in named or tree in self._uses.project_trees():
            return
        # Links are not followed, since the agent may have put one on the way already.
        target = os.path.normpath(os.path.join(tree, named))
        if not (self._rules.writable(target) and self._rules.writable(f"{tree}/.git")):
            return
        if _PIN in (pinned := self._lasting_path(named, target)):
            self.add_pins()
            folder = hold(tree, [tree])
            try:
                Place(folder, ".git", None).replace(os.fsencode(f"gitdir: {pinned}\n"), 0o644)
            finally:
                os.close(folder)

    def add_pins(self) -> None:
        """Git and ``cp`` may write a ``.git`` file before the folder that it names."""
        for target, pin in list(self._missing_pins.items()):
            try:
                folder = hold(target, [target])
            except (OSError, Unenforceable):
                continue
            del self._missing_pins[target]
            try:
                os.mkdir(pin, 0o755, dir_fd=folder)
            except OSError:  # It is there already, or else the file leads nowhere.
                continue
            finally:
                os.close(folder)

    def why_not_link(self, path: str, target: str = "") -> str:
        folder, _, name = path.rpartition("/")
        # Git tries whether links work. That one leads to a name under the same rule.
        is_trial = target == "testing" and self._holds_linked(folder)
        is_pin = name.lower().startswith(_PIN)
        is_read = is_pointer(path) and not (name.lower() == "commondir" and target.endswith("/"))
        if is_pin or is_read or (not is_trial and self._is_on_the_way(path)):
            return f"the link {path} {_ELSEWHERE}"
        return ""

    def why_not_folder(self, path: str) -> str:
        is_pin = path.rpartition("/")[2].lower().startswith(_LASTING_PIN)
        return f"{path} {_ELSEWHERE}" if is_pin and self.is_temporary(path) else ""

    def why_not_move(self, source: str, target: str) -> str:
        """Why the links in a folder forbid moving it."""
        if not (target.lower().endswith(".git") or self._is_on_the_way(target)):
            return self.why_not_folder(target)
        for name in names_in(source):
            old, new = f"{source}/{name}", f"{target}/{name}"
            if reason := self.why_not_link(new) if os.path.islink(old) else "":
                return reason
            if not os.path.islink(old) and (reason := self.why_not_move(old, new)):
                return reason
        return ""

    def _lasting_path(self, named: str, target: str) -> str:
        names = named.split("/")
        while names[:1] == [".."]:
            del names[0]
        if names[:2] in ([".git", kind] for kind in _LINKED) and ".." not in names:
            return named
        if any(within(target, f"{own}/{kind}") for own in self._project()[1] for kind in _LINKED):
            return target
        from hashlib import sha256

        prefix = _PIN if self.is_temporary(target) else _LASTING_PIN
        self._missing_pins[target] = pin = prefix + sha256(os.fsencode(target)).hexdigest()[:32]
        return f"{named}/{pin}/.."

    def _is_on_the_way(self, path: str) -> bool:
        """Whether a ``.git`` file without a pin may lead through ``path``."""
        return self._holds_linked(path) or any(within(own, path) for own in self._project()[0])

    def _holds_linked(self, path: str) -> bool:
        """Whether ``path`` lies where a repository keeps its worktrees and submodules."""
        kinds = [kind for kind in _LINKED if f"/{kind}/" in f"{path.lower()}/"]
        for tree in self._uses.project_trees() if kinds else ():
            if within(path, tree) and any(f"/{kind}/" in tree for kind in kinds):
                path = path.removeprefix(tree)  # The user keeps a working tree there.
        return any(f".git/{kind}/" in f"{path.lower()}/" for kind in kinds) or any(
            within(path, f"{own}/{kind}") for kind in kinds for own in self._project()[1]
        )

    def _project(self) -> tuple[list[str], list[str]]:
        """The folders that the project's own ``.git`` name, and the repositories of those."""
        named = [
            os.path.normpath(os.path.join(tree, text.strip() or ".git"))
            for tree in dict.fromkeys(self._uses.project_trees())
            for text in [_marker_text(tree).removeprefix("gitdir:")]
        ]
        return named, [folder.rpartition("/worktrees/")[0] or folder for folder in named]


def _marker_text(tree: str) -> str:
    try:
        return "" if os.path.isdir(f"{tree}/.git") else read_text(f"{tree}/.git")
    except ValueError:  # Too large for Git as well.
        return ""
