"""Releases made by the product's builder, served on loopback and installed by install.sh.

Their Python is a small stand-in that borrows this environment. ``./check -s portable_test``
runs the same tests on real archives: ``OMD_PORTABLE_REAL`` then holds a key and the release of 1.9.
"""

import os
import shutil
import site
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import cached_property, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from omd_portable._build.seal import HEALTH, read_key, seal
from omd_portable._formats import Distribution
from omd_portable._manifest import verify
from omd_testing import Machine

REAL = os.environ.get("OMD_PORTABLE_REAL")
TOOLS = """sh bash uname ls mkdir mktemp rm cp ln mv cat tar gzip curl sha256sum readlink git bwrap
    env awk grep sort touch unshare mount df tail"""


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def copyfile(self, source, outputfile):
        if self.server.cut and self.path.endswith(".tar.gz"):
            outputfile.write(source.read(os.fstat(source.fileno()).st_size // 2))
        else:
            super().copyfile(source, outputfile)


@contextmanager
def serving(folder, *, cut=False):
    """The folder's URL. With ``cut``, the connection drops half way through an archive."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
        server.cut = cut
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def small_tree(tree):
    python = tree / "python"
    packages = python / f"lib/python3.{sys.version_info.minor}/site-packages"
    real = Path(sys.executable).resolve()
    files = {
        python / "pyvenv.cfg": f"home = {real.parent}\ninclude-system-site-packages = false\n",
        packages / "borrow.pth": f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n",
        tree / "node/bin/node": "#!/bin/sh\n",
        tree / "downloads/npm/sample-1/package.json": "{}",
        tree / "ballast": os.urandom(200_000).hex(),
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
    (python / "bin").mkdir()
    shutil.copy(real, python / "bin/python3")
    return tree


class Publisher:
    serving = staticmethod(serving)
    small_tree = staticmethod(small_tree)

    def __init__(self, folder):
        self.old, self._tree = Path(REAL or folder, "old"), folder / "oh-my-dsh"
        self.key = read_key(Path(REAL, "key.pem")) if REAL else Ed25519PrivateKey.generate()
        if not REAL:
            seal(small_tree(self._tree), self.old, "1.9", self.key, level=1, health=())

    @cached_property
    def archive(self):
        """The same files as version 1.10."""
        folder, health = self._tree.parent, HEALTH if REAL else ()
        if REAL:
            subprocess.run(["tar", "-xzf", *self.old.glob("*.tar.gz"), "-C", folder], check=True)
        return seal(self._tree, folder / "new", "1.10", self.key, level=1, health=health)

    @property
    def new(self):
        return self.archive.parent


class User(Machine):
    """A machine with no Python or Node on PATH, whose ``omd`` is the portable one."""

    def __init__(self, folder, model=None):
        super().__init__(folder, model)
        tools = self.workspace / "tools"  # The sandbox hides the rest of the temporary folder.
        tools.mkdir()
        for found in filter(None, map(shutil.which, TOOLS.split())):
            (tools / Path(found).name).symlink_to(found)
        self.env["PATH"] = str(tools)
        self.root = self.user / ".local/share/oh-my-dsh"
        self.argv = [str(self.user / ".local/bin/omd")]

    def shell(self, *argv, **options):
        return subprocess.run(
            argv, env=self.env, cwd=self.workspace, capture_output=True, text=True, **options
        )

    def copy_installation(self, source):
        shutil.rmtree(self.root, ignore_errors=True)
        # Hard links make a real archive's copy quick.
        shutil.copytree(source, self.root, symlinks=True, copy_function=os.link)
        link = Path(self.argv[0])
        if not link.is_symlink():
            link.parent.mkdir(parents=True)
            link.symlink_to(self.root / "current/bin/omd")

    def versions(self):
        """Current and previous, once each is found whole and the command runs."""
        folders = [self.root / role for role in ("current", "previous")]
        assert all(verify(folder.resolve()) for folder in folders if folder.exists())
        assert self.run("--version").out.startswith("omd ")
        return tuple(Distribution.of(f).version if f.exists() else None for f in folders)

    def leftovers(self):
        kept = {(self.root / name).resolve() for name in ("current", "previous", "active")}
        found = (self.root.glob(f"{name}/*") for name in ("versions", "pairs", "staging"))
        return {path for paths in found for path in paths} - kept


@pytest.fixture(scope="session")
def publisher(tmp_path_factory):
    return Publisher(tmp_path_factory.mktemp("publisher"))


@pytest.fixture(scope="session")
def installed(publisher, tmp_path_factory):
    user = User(tmp_path_factory.mktemp("installed"))
    with serving(publisher.old) as url:
        script = user.shell("curl", "-fsS", f"{url}/install.sh").stdout
        done = user.shell("sh", "-s", url, input=script)
    assert done.returncode == 0, done.stderr
    return user


@pytest.fixture
def newcomer(tmp_path, model):
    return User(tmp_path, model)


@pytest.fixture
def user(newcomer, installed):
    """Has version 1.9."""
    newcomer.copy_installation(installed.root)
    return newcomer


@pytest.fixture
def release(publisher, tmp_path):
    """A copy of the release of 1.10 to spoil. Its archive is a link: replace it, never edit it."""
    folder = tmp_path / "release"
    shutil.copytree(publisher.new, folder, ignore=shutil.ignore_patterns("*.tar.gz"))
    (folder / publisher.archive.name).symlink_to(publisher.archive)
    return folder
