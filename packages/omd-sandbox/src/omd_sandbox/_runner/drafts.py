"""Files that point to a repository, and the settings of one that is being copied or unpacked.

Their content is unknown when they are opened, so the caller writes to a draft. The broker
installs it, if the guard allows, before the command's next call.
"""

import os
import stat

from .caller import Place
from .git_config import parse, read_text
from .git_guard import GitGuard
from .git_pointers import is_pointer

_MAX_WATCHED = 4


class Drafts:
    def __init__(self, guard: GitGuard) -> None:
        self._guard = guard
        self._watched: list[_Draft] = []

    def begin(self, place: Place, mode: int) -> int:
        """Create ``place`` with harmless content, and return a descriptor that stands in for it."""
        assert place.folder is not None
        own = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o600, dir_fd=place.folder)
        # An empty one would stop Git in the whole repository.
        is_common = place.name.lower() == "commondir"
        first = self._guard.pointers.checked(place.path, "../..")[0] if is_common else ""
        place.replace(first.encode(), mode)
        self._watched.append(_Draft(Place(os.dup(place.folder), place.name, None), own, mode))
        if len(self._watched) > _MAX_WATCHED:
            self._watched.pop(0).close()
        return os.dup(own)

    def install(self) -> list[str]:
        """Copy each changed draft into place. Returns why some could not be."""
        reasons = []
        for draft in self._watched:
            if (size := os.fstat(draft.descriptor).st_size) == draft.size:
                continue
            draft.size = size
            try:
                path, text = draft.place.path, read_text(f"/proc/self/fd/{draft.descriptor}")
                if is_pointer(path):
                    text, reason = self._guard.pointers.checked(path, text)
                else:
                    reason = self._guard.why_not_settings(path, [], parse(text))
                if reason:
                    reasons.append(reason)
                else:
                    draft.place.replace(os.fsencode(text), stat.S_IMODE(draft.mode))
            except (OSError, ValueError):  # Half written, or its folder is gone.
                continue
        self._guard.pointers.add_pins()
        return reasons


class _Draft:
    def __init__(self, place: Place, descriptor: int, mode: int) -> None:
        self.place, self.descriptor, self.mode, self.size = place, descriptor, mode, 0

    def close(self) -> None:
        assert self.place.folder is not None
        os.close(self.place.folder)
        os.close(self.descriptor)
