"""Changes modes, owners, times and attributes for a caller, where it may write."""

import errno
import os
import stat
import struct

from . import linux
from .caller import Caller, Place, failure, signed
from .calls import EMPTY_PATH, HERE, NO_FOLLOW
from .git_files import GitFiles
from .git_guard import is_settings_file
from .judge import Judge

_MAX_ATTRIBUTE = 1 << 16


class Metadata:
    """Each method takes a descriptor, the address of a path and flags, then its own values."""

    def __init__(self, judge: Judge, caller: Caller) -> None:
        self._judge, self._caller = judge, caller
        self.touched: list[Place] = []

    def chmod(self, start: int, path: int | None, flags: int, mode: int) -> None:
        place = self._place(start, path, flags)
        if place.status and (changed := (place.status.st_mode ^ mode) & 0o7777):
            if changed & stat.S_IXUSR:
                self._require_no_hook(place)
            os.chmod(self._own(place), mode & 0o7777)

    def chown(self, start: int, path: int | None, flags: int, user: int, group: int) -> None:
        os.chown(self._target(start, path, flags), user & 0xFFFFFFFF, group & 0xFFFFFFFF)

    def utime(self, start: int, path: int, flags: int, times: int, unit: int) -> None:
        """``unit`` is the nanoseconds in the finer field of a time; 0 where there is none."""
        target = os.fsencode(self._target(start, path or None, flags))
        stamps: bytes | int = 0
        if times:
            given = self._exactly(times, 32 if unit else 16)
            if unit:
                read, read_fine, written, written_fine = struct.unpack("4q", given)
            else:
                (read, written), read_fine, written_fine = struct.unpack("2q", given), 0, 0
            stamps = struct.pack("4q", read, read_fine * unit, written, written_fine * unit)
        linux.call("utimensat", HERE, target, stamps, 0)

    def setxattr(
        self, start: int, path: int | None, flags: int, name: int, value: int, size: int, how: int
    ) -> None:
        if size > _MAX_ATTRIBUTE:
            raise failure(errno.E2BIG)
        content = self._exactly(value, size) if size else b""
        place, attribute = self._place(start, path, flags), self._caller.text(name)
        if attribute == "system.posix_acl_access":  # It sets the mode too.
            self._require_no_hook(place)
        os.setxattr(self._own(place), attribute, content, signed(how))

    def removexattr(self, start: int, path: int | None, flags: int, name: int) -> None:
        os.removexattr(self._target(start, path, flags), self._caller.text(name))

    def _exactly(self, address: int, size: int) -> bytes:
        if len(content := self._caller.read(address, size)) < size:
            raise failure(errno.EFAULT)
        return content

    def _require_no_hook(self, place: Place) -> None:
        """Git runs a hook only while it is executable. It flips that bit on its own settings."""
        git, status = self._judge.git, place.status
        if git and status and stat.S_ISREG(status.st_mode) and not is_settings_file(place.path):
            self._judge.require_no_objection(git.why_not_change(place.path))

    def _own(self, place: Place) -> str:
        if not GitFiles(self._judge, self._caller).must_copy(place):
            return place.handle
        self._judge.require_visible(place)
        return self._caller.own_copy(place).handle

    def _target(self, start: int, address: int | None, flags: int) -> str:
        return self._own(self._place(start, address, flags))

    def _place(self, start: int, address: int | None, flags: int) -> Place:
        caller = self._caller
        path = "" if address is None else caller.text(address)
        if address is None or (not path and flags & EMPTY_PATH):
            place = Place(None, "", caller.descriptor(start))
        else:
            place = caller.place(start, path, follow=not flags & NO_FOLLOW or path.endswith("/"))
        if not place.status:
            raise failure(errno.ENOENT)
        self.touched.append(place)
        if not (self._judge.is_writable(place) or self._judge.owns_terminal(place)):
            raise failure(errno.EACCES)
        self._judge.require_not_kept(place)
        return place
