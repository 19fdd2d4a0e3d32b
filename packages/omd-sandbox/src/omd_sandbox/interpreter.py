"""The Python that a project's code expects. It may be the agent's work, so run it confined."""

import os
import shutil
import sys
from pathlib import Path

from omd_core import OmdError, Session


def project_python(session: Session) -> Path:
    """``OMD_PYTHON``, the nearest ``.venv`` or ``venv``, ``python3`` on PATH, then our own."""
    environ, root = session.app.environ, session.workspace.root
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(environ)))
    if named := environ.get("OMD_PYTHON"):
        if found := shutil.which(os.path.expanduser(named), path=path):
            return Path(found).absolute()
        raise OmdError(f"OMD_PYTHON is {named}, which is not a program.")
    folders = [f for f in (session.cwd, *session.cwd.parents) if f.is_relative_to(root)]
    own = (folder / name / "bin/python" for folder in folders for name in (".venv", "venv"))
    found = next(filter(None, map(shutil.which, map(str, own))), None)
    return Path(found or shutil.which("python3", path=path) or sys.executable)
