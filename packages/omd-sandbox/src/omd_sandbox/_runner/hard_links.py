"""Finds the other names of a file, which the kernel counts but does not list."""

import os

_MAX_SEARCHED = 50_000


class HardLinks:
    """Each folder is searched once. A name that this misses only makes the caller more careful."""

    def __init__(self) -> None:
        self._names: dict[str, dict[int, list[str]]] = {}

    def all_names(self, status: os.stat_result, root: str) -> list[str]:
        """Every name of a file, if they all lie below ``root``; else none."""
        if root not in self._names:
            self._names[root] = _names_by_inode(root)
        names = [path for path in self._names[root].get(status.st_ino, []) if _is(path, status)]
        return names if len(names) == status.st_nlink else []


def _names_by_inode(root: str) -> dict[int, list[str]]:
    names: dict[int, list[str]] = {}
    folders = [root]
    for folder in folders:  # Those below are appended on the way, so the nearest come first.
        if len(names) + len(folders) > _MAX_SEARCHED:
            break
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    else:
                        names.setdefault(entry.inode(), []).append(entry.path)
        except OSError:
            continue
    return names


def _is(path: str, status: os.stat_result) -> bool:
    try:
        return os.path.realpath(path) == path and os.path.samestat(os.lstat(path), status)
    except OSError:
        return False
