"""The broker's decisions, and what it tells the command's reader about a denial."""

import errno
import os
import stat

from . import DENIAL, DEVICES, FROZEN, linux
from .caller import Caller, Place, failure
from .calls import HERE, WRITING
from .drafts import Drafts
from .git_guard import GitGuard
from .globs import Globs
from .hard_links import HardLinks
from .held_back import HeldBack
from .rules import Rules, under, within
from .veil import Veil

_TERMINAL_MAJORS = range(136, 144)
_TERMINAL_NUMBER = 0x80045430
_MAX_NAMED = 3
_SYSTEM_LOG = ["/dev/log", "/run/systemd/journal"]


def _is_memory(path: str) -> bool:
    return path.startswith("/memfd:")


class Judge:
    """Each ``require`` method raises the error that the caller gets."""

    def __init__(self, rules: Rules, scratch: list[str], veil: Veil | None) -> None:
        self.rules, self.veil = rules, veil
        self.globs, self.frozen = Globs(rules.globs), Globs(rules.frozen)
        self.git = GitGuard(rules, scratch[0] if scratch else "") if rules.git_settings else None
        self.drafts = self.git and Drafts(self.git)
        self.held_back, self.hard_links = HeldBack(), HardLinks()
        # Files, by device and inode, whose every hard link this command made.
        self.linked_here: set[tuple[int, int]] = set()
        # Socket addresses that the broker could not bind for the command.
        self.bound_by_kernel: set[bytes] = set()
        self.landlock_guards_sockets = linux.landlock_version() >= linux.SOCKET_FILES_SINCE
        self._scratch = scratch
        self._terminals: dict[int, int] = {}
        self._said: set[str] = set()
        self._denied: dict[str, dict[str, None]] = {"readable": {}, "writable": {}}
        self._denied_sockets: dict[str, None] = {}

    def is_writable(self, place: Place) -> bool:
        return (
            place.is_nameless or under(place.path, self._scratch) or self.rules.writable(place.path)
        )

    def may_lead_outside(self, place: Place) -> bool:
        """A hard link may, as uv's and pnpm's do, unless this command made it."""
        status = place.status
        if not (status and stat.S_ISREG(status.st_mode) and place.has_other_names):
            return False
        return (status.st_dev, status.st_ino) not in self.linked_here

    def is_plain_open(self, caller: Caller, start: int, address: int, flags: int) -> bool:
        """Whether an ``open`` came here only for the veil, and does not touch it."""
        if not self.veil or flags & (WRITING if self.rules.guards_files else os.O_CREAT):
            return False
        if self.globs and not flags & os.O_DIRECTORY:
            return False
        return not self.veil.may_concern(caller, start, address)

    def is_for_kernel(self, place: Place, *, reading: bool = False) -> bool:
        """Whether the kernel's rules are all that apply. A sandbox inside this one has its own."""
        is_guarded = self.globs if reading else self.rules.guards_files
        return not (is_guarded or (self.veil and self.veil.covers(place)))

    def require_not_kept(self, place: Place) -> None:
        """Refuse any change to what is frozen, or another program's."""
        if self.veil:
            self.veil.require_own(place)
        is_frozen = self.frozen and not place.is_nameless and self.frozen.cover(place.path)
        if is_frozen and self.rules.writable(place.path):
            self.refuse_frozen(place.path)

    def refuse_frozen(self, path: str) -> None:
        self._say(f"{path} {FROZEN}")
        raise failure(errno.EACCES)

    def require_visible(self, place: Place) -> None:
        if self.veil:
            self.veil.require_own(place)
        if self.globs and self.globs.cover(place.path.removesuffix(" (deleted)")):
            self._say(f"{place.path} is hidden by the user's rules. Do the work without it.")
            raise failure(errno.EACCES)

    def require_openable(self, place: Place) -> None:
        """Check a read, a device or the broker's own /proc. The kernel checks only its writes."""
        self.require_visible(place)
        # A file that was held while another program replaced it is as hidden as its name.
        path = place.path.removesuffix(" (deleted)")
        if path[0] != "/" or under(path, self._scratch) or (place.is_nameless and _is_memory(path)):
            return
        if path.startswith("/proc/") and os.path.exists(f"/proc/self/task/{path.split('/')[2]}"):
            raise failure(errno.ENOENT)
        if self.veil and self.veil.lists(place):
            return
        if within(path, "/dev"):
            if path[5:] not in (*DEVICES, "ptmx", "pts/ptmx") and not self.owns_terminal(place):
                raise failure(errno.EACCES)
        elif place.status and not self.rules.readable(path):
            self._denied["readable"][path] = None
            raise failure(errno.EACCES)

    def require_connectable(self, caller: Caller, path: str) -> int:
        """Check a socket file, and return a descriptor that holds it."""
        rules, place = self.rules, None
        try:
            place = caller.place(HERE, path, follow=True)
        except FileNotFoundError:  # Under bubblewrap, a hidden folder is empty or absent.
            if path[0] != "/":
                raise
        real = place.path if place else os.path.realpath(path)
        if place and place.held is not None and self._may_connect(place):
            self.require_visible(place)
            return place.held
        if not (place and place.status) and (rules.readable(real) or not rules.reads_everything):
            raise failure(errno.ENOENT)
        self.note_denied_socket(real)
        raise failure(errno.EACCES)

    def _may_connect(self, place: Place) -> bool:
        path, rules = place.path, self.rules
        if rules.writable(path) or (under(path, rules.sockets) and rules.readable(path)):
            return True
        # A read-only folder can be mounted inside the private /tmp.
        own = (os.stat(folder).st_dev for folder in self._scratch if within(path, folder))
        return place.status is not None and place.status.st_dev in own

    def note_denied_socket(self, name: str) -> None:
        if not under(name, _SYSTEM_LOG):  # Programs go on without it.
            self._denied_sockets[name] = None

    def require_no_objection(self, reason: str) -> None:
        if reason:
            self._object(reason)
            raise failure(errno.EACCES)

    def install_drafts(self) -> None:
        for reason in self.drafts.install() if self.drafts else ():
            self._object(reason)

    def require_changeable(self, place: Place) -> None:
        """Check a file or link that is about to be created, written or replaced."""
        self.require_visible(place)
        self.require_not_kept(place)
        if self.git and not place.is_nameless and self.is_writable(place):
            self.require_no_objection(self.git.why_not_write(place.path))

    def adopt_terminal(self, master: int) -> None:
        """Record a new pseudo-terminal as the command's. It is held so its number is not reused."""
        import fcntl

        number = int.from_bytes(fcntl.ioctl(master, _TERMINAL_NUMBER, bytes(4)), "little")
        if number in self._terminals:
            os.close(self._terminals[number])
        self._terminals[number] = os.open(f"/dev/pts/{number}", os.O_PATH)

    def adopt_streams(self) -> None:
        """A terminal that the command was handed is its own too."""
        for stream in filter(os.isatty, range(3)):
            self._terminals[-1 - stream] = os.open(f"/proc/self/fd/{stream}", os.O_PATH)

    def owns_terminal(self, place: Place) -> bool:
        status = place.status
        if not (status and stat.S_ISCHR(status.st_mode)):
            return False
        held = map(os.fstat, self._terminals.values())
        return any(own.st_nlink and os.path.samestat(own, status) for own in held)

    def terminal_of(self, caller: Caller) -> Place:
        """What /dev/tty means to the caller."""
        device = int(caller.file("stat").rpartition(b")")[2].split()[4])
        if os.major(device) in _TERMINAL_MAJORS:
            for held in self._terminals.values():
                if os.fstat(held).st_rdev == device:
                    return Place(None, "", held)
        raise failure(errno.ENXIO)

    def note_denied_write(self, place: Place, error: int) -> None:
        # Python tries to cache what it compiles, and goes on when it cannot.
        quiet = "/__pycache__" in place.path or under(place.path, ["/dev", "/proc"])
        if not quiet and (error == errno.EROFS or not self.is_writable(place)):
            self._denied["writable"][place.path] = None

    def explain_held_back(self) -> None:
        if paths := self.held_back.differing():
            self._say(
                f"Git could not change {', '.join(paths[:_MAX_NAMED])}: hooks keep their reviewed "
                "content and show as changed. Do not commit that. Propose the new content with "
                "sandbox_control (prepare_git_hook), or `git add` them to switch back."
            )

    def explain_failure(self) -> None:
        """Name the denied paths. Only call it after a failure: many tools try a write and go on."""
        for field, paths in self._denied.items():
            if paths:
                named = ", ".join(list(paths)[:_MAX_NAMED])
                self._say(
                    f"The sandbox denied access to {named}; sudo, chown and chmod will not help. "
                    f"If the work needs it, propose sandbox_control (prepare_open, {field})."
                )
        if self._denied_sockets:
            self._say(
                f"The sandbox denied the socket {', '.join([*self._denied_sockets][:_MAX_NAMED])}: "
                "sudo will not help. If the work needs it, propose sandbox_control (prepare_open, "
                "readable)."
            )

    def _object(self, reason: str) -> None:
        self._say(
            f"Denied: {reason}. The user's own Git would run that outside the sandbox, so "
            "propose it with sandbox_control (prepare_git_hook or prepare_git_setting)."
        )

    def _say(self, text: str) -> None:
        if (
            (self.git or self.rules.guards_sockets)
            and text not in self._said
            and len(self._said) < 20
        ):
            self._said.add(text)
            line = "".join(letter if letter.isprintable() else "?" for letter in text)
            try:
                os.write(2, f"{DENIAL}{line}\n".encode())
            except OSError:  # Nobody reads it any more.
                return
