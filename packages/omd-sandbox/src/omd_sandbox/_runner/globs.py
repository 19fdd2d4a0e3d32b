"""Matches paths against the globs of a policy."""

from .rules import under, within


class Globs:
    """``**`` stands for any number of folders. A match covers all that is below it."""

    def __init__(self, patterns: list[str]) -> None:
        self._folders = [pattern for pattern in patterns if not _has_magic(pattern)]
        self._patterns = [pattern.split("/") for pattern in patterns if _has_magic(pattern)]
        self.have_wildcards = bool(self._patterns)

    def __bool__(self) -> bool:
        return bool(self._folders or self._patterns)

    def cover(self, path: str) -> bool:
        if under(path, self._folders):
            return True
        # A rule on *.lock means the package managers' files. Git cannot work without its own.
        is_gits_lock = path.endswith(".lock") and "/.git/" in path
        return not is_gits_lock and any(_matches(each, path.split("/")) for each in self._patterns)

    def lead_through(self, path: str) -> bool:
        """Whether ``path`` is a folder above one that is named without wildcards."""
        return any(within(folder, path) for folder in self._folders)

    def may_lead_through(self, path: str) -> bool:
        """Whether ``path`` matches the start of a pattern, up to its first ``**``."""
        names = path.split("/")
        above = (each[: len(names)] for each in self._patterns if len(each) > len(names))
        return any("**" not in each and _matches(each, names) for each in above)


def _has_magic(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def _matches(pattern: list[str], names: list[str]) -> bool:
    reached = {0}
    for part in pattern:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and _fits(names[at], part)}
        if not reached:
            return False
    return True


def _fits(name: str, part: str) -> bool:
    if not _has_magic(part):
        return name == part
    from fnmatch import fnmatchcase  # Imports re, which doubles start-up.

    return fnmatchcase(name, part)
