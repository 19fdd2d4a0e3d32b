"""The ``omd`` program."""

import os
import sys


def main() -> None:
    try:
        _drop_workspace_from_import_path(os.getcwd())
    except FileNotFoundError:
        sys.exit("omd: The current folder no longer exists. Change to another.")
    from ._cli.root import run

    sys.exit(run(sys.argv[1:]))


def _drop_workspace_from_import_path(folder: str) -> None:
    """A habit such as ``PYTHONPATH=.`` must not let the agent's files into this process."""
    if sys.flags.isolated:
        return
    here = os.path.join(folder, "")
    named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    reachable = {os.path.realpath(entry) for entry in ["", *named]}
    reachable = {entry for entry in reachable if os.path.join(entry, "").startswith(here)}
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) not in reachable]


if __name__ == "__main__":
    main()
