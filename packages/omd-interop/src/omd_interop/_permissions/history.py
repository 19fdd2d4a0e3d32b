"""Which files a Git command would show or copy from what the repository has stored.

The sandbox hides a denied file, but cannot hide its revisions, which Git packs with all others.
"""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

import omd_sandbox
from omd_core import OmdError, Session

from .operands import FILE_AT_REVISION
from .spellings import without_git_options

_SECONDS = 5
_MAX_OUTPUT = 32 << 20
_NAMES_ONLY = ("--name-only", "--no-renames", "-z", "--format=")
_PATCH = re.compile(
    r"-[a-z\d]*[pu]\w*|-c|-[UL].*|"
    r"--(patch.*|cc|dd|unified.*|(word|remerge)-diff.*|diff-merges.*|color-words.*|binary)"
)
_LAYOUT = re.compile(r"--(format|pretty|oneline|graph|color|relative|exit-code|output).*")
_SUMMARY = re.compile(r"-s|--(no-patch|quiet|raw|name-.*|(short|num|dir)?stat(=.*)?|.*summary)")
_LISTS = re.compile(r"log|whatchanged|reflog|diff-(tree|index|files)|stash list")
_SHOWS = re.compile(r"show|diff|stash show")
_UNTOLD = re.compile(
    r"(archive|fast-export|format-patch|range-diff|merge-tree|difftool|checkout-index|unpack-file|"
    r"bundle create|worktree add)( .*)?|cat-file .*--batch(?!-check).*|clone (?!.*(://|@)).*|"
    r"(add|checkout|restore|reset|stash|commit|request-pull) (.* )?(-p|--patch)( .*)?|"
    r"(status|commit .*--dry-run) (.* )?(-v+|--verbose)( .*)?|"
    r"update-index .*--(cacheinfo|index-info).*|read-tree .*--prefix.*|\$.*"
)
_NO_ALIAS = re.compile(
    r"status|add|commit|checkout|switch|restore|reset|branch|tag|push|pull|fetch|merge|rebase|"
    r"stash|rev-parse|rev-list|ls-files|ls-tree|remote|config|rm|mv|init|clone|blame|worktree|"
)
_MOVES_REVISIONS = re.compile(
    r"checkout|switch|reset|pull|fetch|merge|rebase|cherry-pick|revert|commit|branch|tag"
)


class History:
    """Asks Git, in a sandbox that can write nothing. One of these follows one call's commands."""

    def __init__(self, session: Session) -> None:
        self._session, self._is_stale = session, False
        self._stored: dict[str, list[str]] = {}

    def shown(self, argv: Sequence[str], folder: str, *, plain: bool) -> tuple[list[str], bool]:
        """The files, and whether they are surely shown. Raises ``OmdError`` if Git does not say.

        A command is ``plain`` if its words are known and no variable points Git elsewhere.
        """
        words = without_git_options(argv)[1:] or [""]
        options, names = " ".join(argv[: len(argv) - len(words)]), None
        if not (root := _root_of(folder)):
            return [], True
        if not re.search(r" (--git-dir|--work-tree|alias\.)", options):
            with suppress(OmdError):
                names = self._asked(words, folder, plain=plain and not self._is_stale)
        self._is_stale |= bool(_MOVES_REVISIONS.fullmatch(words[0]))
        listed = self._all(root) if names is None else names
        return [os.path.join(root, name) for name in dict.fromkeys(listed) if name], bool(names)

    def _asked(self, words: list[str], folder: str, *, plain: bool) -> list[str] | None:
        """The names that the command lists when asked for names alone; ``None`` for any file."""
        size = 2 if words[0] == "stash" else 1
        name, rest = " ".join(words[:size]), words[size:]
        given = rest[: rest.index("--")] if "--" in rest else rest
        operands = [word for word in given if not word.startswith("-")]
        has_patch = any(map(_PATCH.fullmatch, given))
        if _UNTOLD.fullmatch(" ".join(words)):
            return None
        if name == "grep":
            if "--cached" not in given and not operands[1:]:
                return []
            found = self._git(folder, "grep", "-lz", "--full-name", *rest) if plain else None
            return found and [n.partition(":")[2] or n * ("--cached" in given) for n in found]
        if _LISTS.fullmatch(name) or _SHOWS.fullmatch(name) or name == "cat-file":
            is_brief = name == "stash show" or any(map(_SUMMARY.fullmatch, given))
            if not has_patch and (_LISTS.fullmatch(name) or {"-t", "-e"} & set(given)):
                return []
            if self._has_blob(folder, operands):
                return None
            if (is_brief and not has_patch) or (name == "cat-file" and plain):
                return []
            return self._names(folder, words[:size], given, rest[len(given) :]) if plain else None
        if _NO_ALIAS.fullmatch(words[0]):
            return []
        alias = self._git(folder, "config", "-z", "--get", f"alias.{words[0]}")[0]
        with suppress(ValueError):
            if (expanded := shlex.split(alias)) and expanded[0] != words[0] and alias[0] != "!":
                return self._asked(expanded + rest, folder, plain=plain)
        return None if alias else []

    def _names(
        self, folder: str, command: list[str], given: list[str], paths: list[str]
    ) -> list[str]:
        if command == ["show"] and any(map(FILE_AT_REVISION.match, given)):
            # That is judged by its name, like any other operand.
            given = [word for word in given if not FILE_AT_REVISION.match(word)]
            if all(word.startswith("-") for word in given):
                return []
        kept = [w for w in given if not _LAYOUT.fullmatch(w) and not _SUMMARY.fullmatch(w)]
        return self._git(folder, *command, *_NAMES_ONLY, *kept, *paths)

    def _has_blob(self, folder: str, operands: list[str]) -> bool:
        """Whether a file's content is named by its hash, which does not tell the file."""
        hashes = [word for word in operands if re.fullmatch(r"[\da-f]{4,64}(\^\{\w*\})?", word)]
        asked = ("cat-file", "--batch-check=%(objecttype)")
        return bool(hashes) and "blob" in self._git(folder, *asked, input="\n".join(hashes))

    def _all(self, root: str) -> list[str]:
        if root not in self._stored:
            past = self._git(root, "log", "--all", "--reflog", "-m", *_NAMES_ONLY)
            self._stored[root] = past + self._git(root, "ls-files", "-z")
        return self._stored[root]

    def _git(self, folder: str, *words: str, input: str = "") -> list[str]:
        app = self._session.app
        done = omd_sandbox.run(
            ["git", "-c", "diff.relative=false", *words],
            omd_sandbox.project_policy(app, self._session.workspace, writing=False),
            env=omd_sandbox.scrubbed_environment(app.environ),
            cwd=folder,
            input=input,
            timeout=_SECONDS,
            max_output=_MAX_OUTPUT,
        )
        if done.returncode not in (0, 1) or done.truncated or done.timed_out:
            raise OmdError("Git did not list the files that it would show")
        return re.split("[\0\n]", os.fsdecode(done.stdout))  # A tag's message ends in a newline.


def _root_of(folder: str) -> str:
    """The folder that Git's names start from, or "" outside a repository."""
    folder = os.path.realpath(folder) if os.path.isdir(folder) else ""
    while folder and not os.path.exists(os.path.join(folder, ".git")):
        folder = os.path.dirname(folder).rstrip("/")
    return folder
