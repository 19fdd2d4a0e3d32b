"""The second half of ``install.sh``, run by the Python that it has just unpacked."""

import os
import sys
from pathlib import Path

from omd_core import OmdError, visible

from ._formats import Distribution
from ._health import check_health
from ._installation import Installation


def install(unpacked: Path, root: Path, location: str) -> None:
    installation = Installation(root.resolve())
    version = Distribution.of(unpacked).version
    with installation.changing():
        check_health(unpacked, os.environ)
        installation.remember(location)
        installation.adopt(unpacked)  # This moves the running Python: nothing imports after it.
    print(f"Installed oh-my-dsh {version} in {root}")


if __name__ == "__main__":
    try:
        install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except (OmdError, OSError) as error:
        sys.exit(f"install.sh: {visible(str(error))}")
