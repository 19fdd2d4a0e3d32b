"""Where the user's state lives."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path


class Home:
    """``$DSH_HOME`` and OMD's places in it. Naming a path creates nothing."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.state = self.root / "omd"
        self.ledger = self.state / "ledger.db"
        self.blobs = self.state / "blobs"
        self.cache = self.state / "cache"
        self.locks = self.state / "locks"
        self.log = self.state / "omd.log"
        self.config = self.state / "config.yml"
        self.choices = self.state / "choices.json"
        self.original_config = self.root / "omd.json"

    @classmethod
    def from_environment(cls, environ: Mapping[str, str]) -> "Home":
        return cls(Path(environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser())

    def create(self) -> None:
        """Make OMD's folder, private to the user."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.state.mkdir(mode=0o700, exist_ok=True)


def installation_stamp(home: Home, files: Iterable[str] = ()) -> str:
    """Text that changes with the installed packages, the settings or one of ``files``.

    It costs a few ``stat`` calls, so a cache keyed on it saves loading every plugin.
    """
    # The script's own folder depends on how omd was started, and holds no plugins.
    folders = [entry for entry in sys.path if entry != os.path.dirname(sys.executable)]
    parts = [sys.prefix]
    for path in (*folders, str(home.config), str(home.choices), *files):
        try:
            status = os.stat(path)
        except OSError:
            continue
        parts.append(f"{path}:{status.st_mtime_ns}:{status.st_size}")
    return "\n".join(parts)
