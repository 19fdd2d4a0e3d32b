"""``python -m omd_discovery._download NAME FOLDER``: fetch a pinned model from the model hub.

A process of its own keeps the hub's client out of a session's memory.
"""

import shutil
import sys
from pathlib import Path

from omd_contracts.files import file_digest
from omd_core import OmdError, file_lock, redact

from ._model import PINS, Pin


def download(pin: Pin, folder: Path) -> None:
    """No file reaches its place before its digest is checked."""
    from huggingface_hub import hf_hub_download

    staging = folder / ".download"
    with file_lock(folder / ".lock", wait=3600):
        for name, expected in pin.files.items():
            target = folder / name
            if target.is_file() and file_digest(target) == expected:
                continue
            fetched = Path(
                hf_hub_download(
                    pin.repository, name, revision=pin.revision, local_dir=staging, token=False
                )
            )
            if file_digest(fetched) != expected:
                shutil.rmtree(staging)
                raise OmdError(f"The hub's {name} does not match its pinned digest.")
            target.parent.mkdir(exist_ok=True)
            fetched.replace(target)
        shutil.rmtree(staging, ignore_errors=True)


if __name__ == "__main__":
    try:
        download(PINS[sys.argv[1]], Path(sys.argv[2]))
    except Exception as error:
        print(redact(" ".join(str(error.__cause__ or error).split())))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
