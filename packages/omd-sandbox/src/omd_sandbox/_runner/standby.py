"""Lets the runner confine a process before its command is known.

On descriptor 7 the runner writes one byte when it is ready. To each ``?`` it answers with another,
or exits if its rules would now come out differently. After a ``!`` it reads to the end: the number
of words and the words, each followed by a zero byte.
"""

import os

from . import TEMP_PREFIX
from .rules import Rules, under

OPTION = "--standby"
# The harness has this channel to every process that asks for one, and names it in this variable.
_CHANNEL, VARIABLE = 7, "DSH_SUBPROCESS_CONTROL"


class Standby:
    """Make it before the rules, so that no change falls between the two unseen."""

    def __init__(self, options: list[str]) -> None:
        self._options = options
        self._before = self._surroundings()

    def await_command(self) -> list[str]:
        """The command's words. Exits if the channel closes without a whole command."""
        try:
            with open(_CHANNEL, "r+b", buffering=0) as channel:
                channel.write(b".")
                while (asked := channel.read(1)) == b"?" and self._surroundings() == self._before:
                    channel.write(b".")
                count, *words = channel.readall().split(b"\0") if asked == b"!" else [b""]
        except OSError:
            os._exit(0)
        if count != b"%d" % (len(words) - 1):
            os._exit(0)
        return [os.fsdecode(word) for word in words[:-1]]

    def _surroundings(self) -> object:
        """Landlock's rules hold on to what is granted, such as each entry beside a hidden path."""
        rules, above = Rules(self._options), {"/"}
        for path in rules.hide:
            while path := path.rpartition("/")[0]:
                above.add(path)
        listings = {folder: _listing(folder) for folder in above if not under(folder, rules.hide)}
        granted = [_identity(path) for path in (*rules.read, *rules.sockets)]
        return vars(rules), granted, listings


def _identity(path: str) -> object:
    try:
        return os.lstat(path)[1:3]
    except OSError:
        return None


def _listing(folder: str) -> object:
    try:
        with os.scandir(folder) as entries:
            return {e.name: e.inode() for e in entries if not e.name.startswith(TEMP_PREFIX)}
    except OSError:
        return None
