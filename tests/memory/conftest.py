import runpy
from pathlib import Path

globals().update(
    (name, value)
    for name, value in runpy.run_path(Path(__file__).with_name("support.py")).items()
    if name in ("server", "agentmemory_folder", "installed")
)
