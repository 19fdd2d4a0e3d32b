"""The program in front of every command: ``python -IS _start.py OPTIONS -- COMMAND``."""

import os
import sys

if __name__ == "__main__":
    # Under its own name the runner loads without omd_sandbox, attrs or the core.
    sys.path.append(os.path.dirname(__file__))
    from _runner.main import main  # type: ignore[import-not-found]

    main(sys.argv[1:])
