"""Hides what Landlock alone cannot: other processes, names in hidden folders, shared memory.

Landlock's rules cover whole trees, so the command is granted none of these places. The broker
opens the parts that the command may see. Any call that it leaves alone meets those rules.
"""

import errno
import os

from . import PROCESSES, SHARED_MEMORY
from .caller import Caller, Place, failure, signed
from .calls import HERE
from .rules import Rules, within


class Veil:
    """``folders`` may be listed, though they have something hidden below them."""

    def __init__(self, rules: Rules, folders: list[str], *, shared_memory: bool) -> None:
        self._rules, self._folders = rules, set(folders)
        self._trees = [PROCESSES] * rules.readable(PROCESSES) + [SHARED_MEMORY] * shared_memory
        self._inodes = {found for path in folders if (found := _identity(path))}
        self._devices = {found[0] for path in self._trees if (found := _identity(path))}
        # What the command has made in the shared memory's folder, by path.
        self._made: dict[str, tuple[int, int] | None] = {}

    def may_concern(self, caller: Caller, start: int, address: int) -> bool:
        """A quick look at an ``open``, which most often is the kernel's business alone."""
        try:
            path = caller.text(address)
            if path.startswith("/proc/"):  # Here, /proc/self would mean the broker.
                return True
            if not path.startswith("/"):
                origin = "cwd" if signed(start) == HERE else f"fd/{signed(start)}"
                path = f"{caller.proc}/{origin}/{path}"
            status = os.stat(path)
        except OSError:
            return False
        return status.st_dev in self._devices or (status.st_dev, status.st_ino) in self._inodes

    def covers(self, place: Place) -> bool:
        return place.path in self._folders or any(within(place.path, t) for t in self._trees)

    def lists(self, place: Place) -> bool:
        return place.path in self._folders

    def require_own(self, place: Place) -> None:
        """Refuse what belongs to a program outside the sandbox."""
        path = place.path
        if path.startswith(f"{PROCESSES}/") and (process := path.split("/")[2]).isdigit():
            try:  # Landlock shows this link only for processes in the sandbox.
                os.readlink(f"{PROCESSES}/{process}/root")
            except FileNotFoundError:  # It has ended.
                return
            except PermissionError:  # Programs that list processes expect one to vanish.
                raise failure(errno.ENOENT) from None
        elif within(path, SHARED_MEMORY) and not self._rules.writable(path):
            entry = "/".join(path.split("/")[:4])
            if place.is_nameless:  # The kernel names a file that never had a name "#NUMBER".
                is_own = entry.removesuffix(" (deleted)") in self._made or "/#" in entry
            else:
                is_own = _identity(entry) in (None, self._made.get(entry))
            if not is_own:
                raise failure(errno.EACCES)

    def adopt(self, places: list[Place]) -> None:
        """Note the shared memory that a call has just made."""
        for path in (place.path for place in places):
            if os.path.dirname(path) == SHARED_MEMORY and not self._rules.writable(path):
                self._made[path] = _identity(path)

    def clear(self) -> None:
        """Remove the command's shared memory, as its temp folder is."""
        for path, made in self._made.items():
            if made and made == _identity(path):
                import shutil

                if os.path.isdir(path) and not os.path.islink(path):
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    os.unlink(path)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
