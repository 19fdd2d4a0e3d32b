"""Run by a ``.pth`` file at each start of the archive's Python, OMD's own children included."""

import fcntl
import os
import sys

from ._layout import DISTRIBUTION, root_of, running_version

if version := running_version():
    # Held for the life of the process: an update removes no version that is in use.
    fcntl.flock(os.open(f"{version}/{DISTRIBUTION}", os.O_RDONLY), fcntl.LOCK_SH)
    # The sandbox keeps the import path unwritable, and so Node, the links and other versions.
    root = root_of(version)
    sys.path += [f"{root}/plugins", root] if root else [version]
