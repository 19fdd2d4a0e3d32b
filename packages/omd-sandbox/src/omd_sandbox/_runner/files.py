"""Opens, creates, links, renames and removes files for a caller, as far as the judge allows."""

import errno
import os
import stat

from . import SHARED_MEMORY, linux
from .caller import Caller, Place, failure, signed
from .calls import EMPTY_PATH, FOLLOW, HERE, REMOVE_FOLDER, WRITING
from .git_files import GitFiles
from .git_pointers import link_text
from .git_rebase import REBASE_STEPS
from .judge import Judge

_ONLY_FOR_LOOKUP = os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW
_NO_REPLACE, _EXCHANGE = 1, 2


class Opened:
    """A descriptor for the caller. With ``waiting``, it is a FIFO that is still to be opened."""

    def __init__(self, descriptor: int, flags: int, waiting: bool = False) -> None:
        self.descriptor, self.flags, self.waiting = descriptor, flags, waiting


class LeaveToKernel(Exception):
    """The broker cannot make this call for the caller."""


def _is_link(place: Place) -> bool:
    return place.status is not None and stat.S_ISLNK(place.status.st_mode)


class Files:
    """Makes file calls for a caller. Arguments are its registers: descriptors, addresses, flags."""

    def __init__(self, judge: Judge, caller: Caller) -> None:
        self._judge, self._caller = judge, caller
        self._git = GitFiles(judge, caller)
        self.touched: list[Place] = []

    def open(self, start: int, address: int, flags: int, mode: int) -> Opened:
        path, flags = self._caller.text(address), signed(flags)
        exclusive = flags & os.O_CREAT and flags & os.O_EXCL
        follow = not (exclusive or flags & os.O_NOFOLLOW)
        place = (self._git if flags & WRITING else self._caller).place(start, path, follow=follow)
        if self._judge.is_for_kernel(place, reading=not flags & WRITING):
            raise LeaveToKernel
        if flags & WRITING and self._judge.may_lead_outside(place):
            place = self._git.place(start, path, follow=follow, alone=True)
        if exclusive and (stand_in := self._git.stand_in(place)) is not None:
            return Opened(stand_in, flags)
        if exclusive and place.status:
            raise failure(errno.EEXIST)
        if not place.status and not flags & os.O_CREAT:
            raise failure(errno.ENOENT)
        if place.path == "/dev/tty":
            place = self._judge.terminal_of(self._caller)
        unnamed = flags & os.O_TMPFILE == os.O_TMPFILE
        if flags & WRITING:
            self.touched.append(place)
        if not (unnamed and place.path == SHARED_MEMORY):
            self._judge.require_openable(place)
        if flags & WRITING and not unnamed:
            self._judge.require_not_kept(place)
        if unnamed or not place.status:
            mode = self._caller.without_umask(mode)
        if (draft := self._git.draft(place, flags, mode)) is not None:
            return Opened(draft, flags)
        if flags & WRITING and not unnamed:
            self._git.before_unchecked_change(place)
            place = self._unshared(place)
        if not place.status:
            try:
                new = os.open(place.name, flags | os.O_EXCL, mode, dir_fd=place.folder)
            except FileExistsError:  # Another command was quicker.
                return self.open(start, address, flags, mode)
            return Opened(new, flags)
        flags = flags & ~(0 if unnamed else _ONLY_FOR_LOOKUP) | os.O_NOCTTY
        if stat.S_ISFIFO(place.status.st_mode) and not place.is_nameless:
            return Opened(os.open(place.handle, os.O_PATH), flags, waiting=True)
        opened = os.open(place.handle, flags & ~os.O_NOFOLLOW, mode & 0o7777)
        if place.path in ("/dev/ptmx", "/dev/pts/ptmx"):
            self._judge.adopt_terminal(opened)
        return Opened(opened, flags)

    def truncate(self, address: int, length: int) -> None:
        place = self._place(HERE, address, follow=True, alone=True)
        self._git.before_unchecked_change(place)
        linux.call("truncate", os.fsencode(self._unshared(place).handle), length)

    def mkdir(self, start: int, address: int, mode: int) -> None:
        place = self._new_place(start, address)
        self._git.before_mkdir(place)
        os.mkdir(place.name, self._caller.without_umask(mode), dir_fd=place.folder)

    def mknod(self, start: int, address: int, mode: int) -> None:
        place, kind = self._new_place(start, address), stat.S_IFMT(mode & 0xFFFF)
        if kind in (stat.S_IFCHR, stat.S_IFBLK):
            raise failure(errno.EPERM)
        self._git.before_unchecked_change(place)
        os.mknod(place.name, kind | self._caller.without_umask(mode), dir_fd=place.folder)

    def symlink(self, target: int, start: int, address: int) -> None:
        place = self._new_place(start, address)
        self._keep_frozen(place, for_link=True)
        text = link_text(place.path, self._caller.text(target))
        self._git.before_symlink(place, text)
        os.symlink(text, place.name, dir_fd=place.folder)

    def link(self, old_start: int, old: int, start: int, address: int, flags: int) -> None:
        path, place = self._caller.text(old), self._new_place(start, address)
        if not path and flags & EMPTY_PATH:
            source = Place(None, "", self._caller.descriptor(old_start))
        else:
            source = self._caller.place(old_start, path, follow=bool(flags & FOLLOW))
        if source.status and not source.has_other_names:
            self._judge.linked_here.add((source.status.st_dev, source.status.st_ino))
        handle = os.fsencode(source.handle)
        self._judge.require_not_kept(source)
        if self._git.save_settings(source, place):
            return
        self._judge.require_changeable(source)
        if self._git.copy_pointer(source, place):
            return
        self._keep_frozen(place, for_link=_is_link(source))
        (self._git.before_symlink if _is_link(source) else self._git.before_unchecked_change)(place)
        assert place.folder is not None
        linux.call("linkat", HERE, handle, place.folder, os.fsencode(place.name), FOLLOW)

    def rename(self, old_start: int, old: int, start: int, address: int, flags: int) -> None:
        source, place = self._place(old_start, old, alone=True), self._place(start, address)
        if not source.status:
            raise failure(errno.ENOENT)
        if flags & _NO_REPLACE and place.status:
            raise failure(errno.EEXIST)
        self._judge.require_visible(source)
        for each in (source, place):
            self._judge.require_not_kept(each)
            self._keep_frozen(each, for_link=_is_link(source) or _is_link(place))
        if source.name != REBASE_STEPS:  # Editors keep a backup that way.
            self._judge.require_changeable(source)
        if not flags & _EXCHANGE and self._git.save_settings(source, place):
            os.unlink(source.name, dir_fd=source.folder)
            return
        for moved, to in [(source, place), (place, source)][: 2 if flags & _EXCHANGE else 1]:
            self._git.before_move(moved, to)
            self._check_content(moved, to)
        assert source.folder is not None and place.folder is not None
        names = source.folder, os.fsencode(source.name), place.folder, os.fsencode(place.name)
        linux.call("syscall", linux.rename_call(), *names, signed(flags))

    def unlink(self, start: int, address: int, flags: int) -> None:
        place = self._place(start, address)
        if place.status:
            self._judge.require_not_kept(place)
        if not self._git.keeps(place):
            (os.rmdir if flags & REMOVE_FOLDER else os.unlink)(place.name, dir_fd=place.folder)

    def _place(self, start: int, path: int, *, follow: bool = False, alone: bool = False) -> Place:
        place = self._git.place(start, self._caller.text(path), follow=follow, alone=alone)
        if self._judge.is_for_kernel(place):
            raise LeaveToKernel
        self.touched.append(place)
        return place

    def _new_place(self, start: int, address: int) -> Place:
        if (place := self._place(start, address)).status:
            raise failure(errno.EEXIST)
        self._judge.require_not_kept(place)
        return place

    def _keep_frozen(self, place: Place, *, for_link: bool) -> None:
        """A folder on the way to a frozen path is not moved, and no link takes its place."""
        frozen = self._judge.frozen
        if frozen.lead_through(place.path) or (for_link and frozen.may_lead_through(place.path)):
            self._judge.refuse_frozen(f"What is in {place.path}")

    def _check_content(self, source: Place, target: Place) -> None:
        """Moving a folder must not uncover a hidden file, or take or bring a frozen one."""
        globs, frozen = self._judge.globs, self._judge.frozen
        if not (source.status and stat.S_ISDIR(source.status.st_mode)):
            return
        if not (globs or frozen.have_wildcards):
            return

        def refuse(_error: OSError) -> None:
            raise failure(errno.EACCES)

        for folder, folders, names in os.walk(source.path, onerror=refuse):
            for path in (f"{folder}/{name}" for name in (*folders, *names)):
                moved = target.path + path[len(source.path) :]
                if globs.cover(path) and not globs.cover(moved):
                    raise failure(errno.EACCES)
                for each in filter(frozen.cover, (path, moved)):
                    self._judge.refuse_frozen(each)

    def _unshared(self, place: Place) -> Place:
        if not self._git.must_copy(place):
            return place
        if not os.access(place.handle, os.W_OK):
            raise failure(errno.EACCES)
        return self._caller.own_copy(place)
