"""Applies the Git guard to one call of the broker, so that nothing changes after a check."""

import errno
import os
import stat

from . import git_lock
from .caller import Caller, Place, failure
from .calls import WRITING
from .git_config import parse, read_text
from .git_guard import MARKS, completes, is_repository, is_settings_file
from .git_pointers import is_pointer, why_not_unchecked
from .git_rebase import REBASE_STEPS, confine_commands
from .judge import Judge
from .rules import within

_DECISIVE = {*MARKS, ".git", "config", "hooks"}


class GitFiles:
    def __init__(self, judge: Judge, caller: Caller) -> None:
        self._judge, self._guard, self._caller = judge, judge.git, caller
        self._lock: int | None = None
        self._alone = False

    def place(self, start: int, path: str, *, follow: bool, alone: bool = False) -> Place:
        """Look up what is to be changed, once no other command can change what it means to Git."""
        self._take_lock(alone=alone)
        place = self._caller.place(start, path, follow=follow)
        decisive = not _DECISIVE.isdisjoint(place.path.lower().split("/")[-2:])
        if self._guard and decisive and not self._alone:
            return self.place(start, path, follow=follow, alone=True)
        return place

    def must_copy(self, place: Place) -> bool:
        """Whether ``place`` may have another name under which the command could not change it."""
        judge, guard = self._judge, self._guard
        if not judge.may_lead_outside(place):
            return False
        roots = [root for root in judge.rules.write if within(place.path, root)]
        if not (guard and roots and place.held is not None):
            return True
        self._take_lock(alone=True)
        names = judge.hard_links.all_names(os.fstat(place.held), roots[0])
        return not names or any(
            not (judge.rules.writable(name) and os.access(name, os.W_OK))
            or judge.globs.cover(name)
            or judge.frozen.cover(name)
            or guard.why_not_write(name)
            or is_pointer(name)
            for name in names
        )

    def before_change(self, place: Place) -> None:
        self._prepare(place)
        self._judge.require_changeable(place)

    def before_unchecked_change(self, place: Place) -> None:
        """For a change to a file whose new content the broker does not see."""
        self.before_change(place)
        if self._guard and self._judge.is_writable(place):
            self._judge.require_no_objection(why_not_unchecked(place.path))

    def before_mkdir(self, place: Place) -> None:
        self._prepare(place)
        if self._guard and self._judge.is_writable(place):
            self._judge.require_no_objection(self._guard.why_not_create(place.path))
            self._judge.require_no_objection(self._guard.why_not_folder(place.path))

    def before_symlink(self, place: Place, target: str = "") -> None:
        self.before_change(place)
        if self._guard:
            self._judge.require_no_objection(self._guard.why_not_folder(place.path))
            self._judge.require_no_objection(self._guard.pointers.why_not_link(place.path, target))

    def keeps(self, place: Place) -> bool:
        """Whether a removal is to seem done, though ``place`` stays. Other guarded ones raise."""
        if not (self._guard and place.status):
            return False
        reason = self._guard.why_not_remove(place.path)
        if reason and self._is_checked_out(place):
            self._judge.held_back.removal(place.path)
            return True
        self._judge.require_no_objection(reason)
        return False

    def stand_in(self, place: Place) -> int | None:
        """A descriptor in place of a tracked hook, so that a checkout does not stop half-way.

        A new worktree gets the project's own hook.
        """
        if not (self._guard and place.folder is not None and self._is_checked_out(place)):
            return None
        if not place.status and (named := self._guard.original_of(place.path)):
            original = self._caller.place(0, named, follow=True)
            self._judge.require_openable(original)
            if original.status:
                place.replace(os.fsencode(read_text(original.handle)), original.status.st_mode)
        return self._judge.held_back.stand_in(place.path, place.folder)

    def before_bind(self, place: Place) -> None:
        if not place.status:
            self._judge.require_not_kept(place)
        if self._guard and place.name.lower() in MARKS:
            raise failure(errno.EACCES)

    def before_move(self, source: Place, target: Place) -> None:
        is_folder = source.status and stat.S_ISDIR(source.status.st_mode)
        (self.before_change if is_folder else self.before_unchecked_change)(target)
        if self._guard:
            is_temporary = self._guard.pointers.is_temporary
            if is_folder and is_temporary(source.path) != is_temporary(target.path):
                raise failure(errno.EXDEV)  # So that it is copied, and each file is checked.
            if target.name.lower() == ".git" and not is_repository(source.path):
                self._detach_settings(source.path)
            self._judge.require_no_objection(self._guard.why_not_move(source.path, target.path))

    def draft(self, place: Place, flags: int, mode: int) -> int | None:
        """A descriptor that stands in for ``place``, if that is a pointer or new settings."""
        drafts, old = self._judge.drafts, place.status
        if not (drafts and flags & WRITING and place.folder is not None):
            return None
        is_kept = old and not (
            stat.S_ISREG(old.st_mode) and (flags & os.O_TRUNC or not old.st_size)
        )
        if is_pointer(place.path) and not is_kept:
            self.before_change(place)
            return drafts.begin(place, old.st_mode if old else mode)
        if old or not is_settings_file(place.path):
            return None
        self._judge.require_visible(place)
        return drafts.begin(place, mode)

    def save_settings(self, source: Place, target: Place) -> bool:
        """If ``target`` is a pointer, Git's settings or a rebase's steps, put a checked copy there.

        Git saves them by renaming a finished draft, to which the caller could still write.
        """
        is_todo = target.name.lower() == REBASE_STEPS
        if not (self._guard and self._judge.is_writable(target)):
            return False
        if not (is_todo or is_pointer(target.path) or is_settings_file(target.path)):
            return False
        if not (source.status and stat.S_ISREG(source.status.st_mode)):
            return False
        self._judge.require_openable(source)
        if is_pointer(target.path):
            self.before_change(target)
            text, reason = self._guard.pointers.checked(target.path, read_text(source.handle))
            self._judge.require_no_objection(reason)
            target.replace(os.fsencode(text), source.status.st_mode)
            self._guard.pointers.add_pins()
            return True
        if is_todo:
            steps = read_text(target.handle) if target.status else ""
            steps = confine_commands(steps, read_text(source.handle))
            target.replace(os.fsencode(steps), source.status.st_mode)
            return True
        try:
            text = read_text(source.handle)
            old = parse(read_text(target.handle)) if target.status else []
            reason = self._guard.why_not_settings(target.path, old, parse(text))
        except ValueError as error:
            reason = f"{target.path} cannot be checked: {error}"
        # Even with the same value: that stops installers such as Husky before they touch a hook.
        after = self._caller.file("cmdline").lower().partition(b"\0core.hookspath\0")[2]
        if after not in (b"", b"/dev/null\0"):
            reason = "the Git setting core.hooksPath could run a program"
        self._judge.require_no_objection(reason)
        target.replace(os.fsencode(text), source.status.st_mode)
        return True

    def copy_pointer(self, source: Place, target: Place) -> bool:
        """If ``source`` is a pointer, copy it: through a hard link it could be changed unseen."""
        if not (self._guard and source.status and is_pointer(source.path)):
            return False
        self.before_change(target)
        self._judge.require_openable(source)
        target.replace(os.fsencode(read_text(source.handle)), source.status.st_mode)
        return True

    def _take_lock(self, *, alone: bool) -> None:
        if self._guard and not self._alone:
            if self._lock is None:
                self._lock = self._caller.keep(git_lock.open_lock())
            git_lock.take(self._lock, alone=alone)
            self._alone = alone

    def _is_checked_out(self, place: Place) -> bool:
        """Another program that goes by Git's name gains nothing, since nothing is written."""
        if not (self._guard and self._judge.is_writable(place)):
            return False
        return self._caller.file("comm") == b"git\n" and self._guard.is_tracked_hook(place.path)

    def _prepare(self, place: Place) -> None:
        if self._guard and completes(place.path) and self._judge.is_writable(place):
            self._detach_settings(os.path.dirname(place.path))

    def _detach_settings(self, folder: str) -> None:
        """Replace the settings of a future repository by a copy that nobody has open or linked."""
        if os.path.isdir(folder):
            config = self._caller.place(0, f"{folder}/config", follow=False)
            if config.status and stat.S_ISREG(config.status.st_mode):
                self._judge.require_visible(config)
                config.replace(os.fsencode(read_text(config.handle)), config.status.st_mode)
